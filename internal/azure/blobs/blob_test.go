package blobs

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

func testLifeOfABlob(t *testing.T, a *Account) {
	ctx := t.Context()
	const name = "a b/ü#?%.ign"
	stat := func() *Info {
		info, err := a.Stat(ctx, "files", name)
		check(t, err)
		return info
	}
	if info, err := a.Stat(ctx, "missing", name); info != nil || err != nil || stat() != nil {
		t.Fatalf("found %v, %v", info, err)
	}
	check(t, a.Upload(ctx, "files", name, []byte("one"), ours))
	first := stat()
	check(t, a.Upload(ctx, "files", name, []byte("one"), ours))
	if !first.Has(ours) || !first.Holds([]byte("one")) || *stat().etag != *first.etag {
		t.Errorf("after two equal uploads: %+v, then %+v", first, stat())
	}
	check(t, a.Upload(ctx, "files", name, []byte("second"), ours))
	for _, other := range []Metadata{theirs, nil} {
		wantProblem(t, a.Upload(ctx, "files", name, []byte("third"), other), "left as it is")
		wantProblem(t, a.Delete(ctx, "files", name, other), "left as it is")
	}
	if second := stat(); second.Size != 6 || !second.Has(ours) || !second.Holds([]byte("second")) {
		t.Errorf("read %+v", second)
	}
	check(t, a.Delete(ctx, "files", name, ours))
	check(t, a.Delete(ctx, "files", name, ours))
	if info, err := a.Stat(ctx, "missing", name); info != nil || err != nil || stat() != nil {
		t.Errorf("left %v, %v", info, err)
	}
	wantProblem(t, a.Upload(ctx, "missing", name, nil, ours), "ContainerNotFound", "create the container")
}

func testReadURL(t *testing.T, a *Account) {
	_, err := a.ReadURL(t.Context(), "files", "bootstrap.ign", time.Hour)
	wantProblem(t, err, "BlobNotFound")
	check(t, a.Upload(t.Context(), "files", "bootstrap.ign", []byte("config"), ours))
	signed, err := a.ReadURL(t.Context(), "files", "bootstrap.ign", time.Hour)
	check(t, err)
	u, err := url.Parse(signed)
	check(t, err)
	query := u.Query()
	start, _ := time.Parse(time.RFC3339, query.Get("st"))
	end, _ := time.Parse(time.RFC3339, query.Get("se"))
	if query.Get("sp") != "r" || query.Get("spr") != "https" || query.Get("sr") != "b" || end.Sub(start) != 75*time.Minute || query.Has("skoid") != (a.key == nil) {
		t.Errorf("signed %v", query)
	}
	send := func(method, target string) string {
		req, err := http.NewRequestWithContext(t.Context(), method, target, nil)
		check(t, err)
		resp, err := a.session.Transport.RoundTrip(req)
		check(t, err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		check(t, err)
		return resp.Status[:3] + " " + string(body)
	}
	if got := send(http.MethodGet, signed); got != "200 config" {
		t.Errorf("read %q", got)
	}
	if got := send(http.MethodDelete, signed); !strings.HasPrefix(got, "403") {
		t.Errorf("deleting gave %q", got)
	}
	check(t, a.Delete(t.Context(), "files", "bootstrap.ign", ours))
}
