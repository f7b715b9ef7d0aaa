package blobs

import (
	"bytes"
	"context"
	"sort"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/pageblob"
)

const (
	pageSize = 512
	// maxWrite is the most that one call may write to a page blob.
	maxWrite = 4 * mib
)

// span is the bytes from start up to, but not including, end.
type span struct{ start, end int64 }

func (s span) length() int64 { return s.end - s.start }

// spans are in order, and none touches another.
type spans []span

// pagesOf lists the parts of a page blob that were written.
func pagesOf(ctx context.Context, client *pageblob.Client) (spans, error) {
	var all spans
	for pager := client.NewGetPageRangesPager(nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, r := range page.PageRange {
			next := span{value(r.Start), value(r.End) + 1}
			// Azure may list one stretch in several pieces.
			if last := len(all) - 1; last >= 0 && all[last].end == next.start {
				all[last].end = next.end
			} else {
				all = append(all, next)
			}
		}
	}
	return all, nil
}

func (all spans) cover(s span) bool {
	i := sort.Search(len(all), func(i int) bool { return all[i].end >= s.end })
	return i < len(all) && all[i].start <= s.start
}

// writes covers the spans with at most one call for each aligned 4 MiB, however fragmented they are.
func (all spans) writes() []span {
	var calls []span
	for _, s := range all {
		for s.length() > 0 {
			window := s.start / maxWrite
			end := min(s.end, (window+1)*maxWrite)
			if last := len(calls) - 1; last >= 0 && calls[last].start/maxWrite == window {
				calls[last].end = end
			} else {
				calls = append(calls, span{s.start, end})
			}
			s.start = end
		}
	}
	return calls
}

// trimZeros drops the empty pages at both ends of whole pages of data, and says how many bytes went at the front.
func trimZeros(data []byte) (rest []byte, skipped int64) {
	var empty [pageSize]byte
	for len(data) > 0 && bytes.Equal(data[:pageSize], empty[:]) {
		data, skipped = data[pageSize:], skipped+pageSize
	}
	for len(data) > 0 && bytes.Equal(data[len(data)-pageSize:], empty[:]) {
		data = data[:len(data)-pageSize]
	}
	return data, skipped
}
