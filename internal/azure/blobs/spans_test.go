package blobs

import (
	"testing"

	"pgregory.net/rapid"
)

func TestWritesCoverAnyPagesWithinAzuresLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all spans
		var end int64
		for range rapid.IntRange(0, 20).Draw(t, "count") {
			start := end + pageSize*rapid.Int64Range(1, 20000).Draw(t, "gap")
			end = start + pageSize*rapid.Int64Range(1, 20000).Draw(t, "pages")
			all = append(all, span{start, end})
		}
		var joined spans
		calls := all.writes()
		for _, call := range calls {
			if call.length() <= 0 || call.length() > maxWrite || call.start%pageSize != 0 || call.end%pageSize != 0 {
				t.Fatalf("Azure refuses %v", call)
			}
			if last := len(joined) - 1; last >= 0 && joined[last].end == call.start {
				joined[last].end = call.end
			} else {
				joined = append(joined, call)
			}
		}
		for _, s := range all {
			if !joined.cover(s) || all.cover(span{s.start - 1, s.end}) || all.cover(span{s.start, s.end + 1}) {
				t.Fatalf("%v against %v", s, joined)
			}
		}
		if int64(len(calls)) > end/maxWrite+1 {
			t.Fatalf("%d calls for %d bytes", len(calls), end)
		}
	})
}
