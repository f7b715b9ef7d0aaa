package blobs

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/upi-azure/upi/internal/sandbox"
	"github.com/upi-azure/upi/internal/sandbox/cloud"
)

const (
	putPage        = "PUT page"
	putPageFromURL = "PUT page from URL"
	copyBlob       = "PUT from URL"
)

func TestStreamSendsOnlyWhatIsNotZero(t *testing.T) {
	disk := image(1, 0, 9)
	for name, how := range map[string]compression{"plain": plain, "gzip": gzipped, "xz": xzipped} {
		file := packed(t, how, disk)
		for _, from := range []string{"file", "URL"} {
			t.Run(name+" "+from, func(t *testing.T) {
				inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
					vhd := VHD{Location: mirrorURL, SHA256: strings.ToUpper(digest(file)), UncompressedSHA256: digest(disk)}
					if w.serve(file, "1"); from == "file" {
						vhd.Location = fileOf(t, file)
					}
					var sent atomic.Int64
					w.intercept = func(_ string, r *http.Request) (*http.Response, error) {
						sent.Add(r.ContentLength)
						return nil, nil
					}
					check(t, w.putVHD(t.Context(), vhd))
					wantImage(t, w.account, disk)
					if last := w.events[len(w.events)-1]; sent.Load() != 16<<10+footerSize || last.Bytes != int64(len(file)) || last.TotalBytes != last.Bytes {
						t.Errorf("sent %d bytes, and last reported %+v", sent.Load(), last)
					}
					clear(w.calls)
					check(t, w.putVHD(t.Context(), vhd))
					if len(w.calls) != 1 || w.count("HEAD") != 1 {
						t.Errorf("a finished image took %v", w.calls)
					}
				})
			})
		}
	}
}

func TestAzureCopiesPagesInParallel(t *testing.T) {
	inWorld(t, sandbox.Options{Speed: 1}, func(t *testing.T, w *world) {
		var running, most atomic.Int32
		w.intercept = func(operation string, r *http.Request) (*http.Response, error) {
			if operation != putPageFromURL {
				return nil, nil
			}
			if running.Add(1) >= parallelCopies {
				most.Store(running.Load())
			}
			defer running.Add(-1)
			return w.pass(r)
		}
		start := time.Now()
		check(t, w.putVHD(t.Context(), VHD{Location: w.Cloud.VHDURL("rhcos.vhd")}))
		t.Logf("%d ranges in %s of simulated time", w.count(putPageFromURL), time.Since(start))
		if info, _ := w.account.Stat(t.Context(), "vhd", "disk.vhd"); most.Load() != parallelCopies || !info.Complete() || w.count(putPage) != 0 {
			t.Errorf("%d at once, giving %+v", most.Load(), info)
		}
	})
}

func TestRoutesFromABlob(t *testing.T) {
	disk := image(1, 0, 9)
	type refusals map[string]string
	for name, c := range map[string]struct {
		refuse refusals
		digest string
		route  string
		calls  int
	}{
		"pages":                 {nil, "", putPageFromURL, 3},
		"no page list":          {refusals{"GET pagelist": "ResourceNotFound"}, "", putPageFromURL, 4},
		"pages unsupported":     {refusals{putPageFromURL: "FeatureNotSupported"}, "", copyBlob, 1},
		"no copy at all":        {refusals{putPageFromURL: "FeatureNotSupported", copyBlob: "CannotVerifyCopySource"}, "", putPage, 3},
		"unreadable from Azure": {refusals{putPageFromURL: "CannotVerifyCopySource"}, "", putPage, 3},
		"a digest to check":     {nil, digest(disk), putPage, 3},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
				source := w.asBlob(disk)
				w.refuse(c.refuse)
				check(t, w.putVHD(t.Context(), VHD{Location: source, SHA256: c.digest}))
				if wantImage(t, w.account, disk); w.calls[c.route] != c.calls {
					t.Errorf("want %d of %s, got %v", c.calls, c.route, w.calls)
				}
			})
		})
	}
}

func (w *world) refuse(codes map[string]string) {
	w.intercept = func(operation string, r *http.Request) (*http.Response, error) {
		if code := codes[operation]; code != "" {
			return refusal(r, http.StatusConflict, code), nil
		}
		return nil, nil
	}
}

func TestAPendingCopyIsAwaitedOrAborted(t *testing.T) {
	for _, then := range []string{"rerun", "another image", "delete"} {
		t.Run(then, func(t *testing.T) {
			inWorld(t, sandbox.Options{Speed: 1}, func(t *testing.T, w *world) {
				vhd := VHD{Location: w.Cloud.VHDURL("rhcos.vhd")}
				w.refuse(map[string]string{putPageFromURL: "FeatureNotSupported"})
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				if err := w.putVHD(ctx, vhd); err == nil {
					t.Fatal("the copy was not pending")
				}
				switch then {
				case "rerun":
					check(t, w.putVHD(t.Context(), vhd))
					if info, _ := w.account.Stat(t.Context(), "vhd", "disk.vhd"); !info.Complete() || w.count(copyBlob) != 1 {
						t.Errorf("the copy was restarted, or gave %+v", info)
					}
				case "another image":
					check(t, w.putVHD(t.Context(), VHD{Location: fileOf(t, image(1, 0))}))
					wantImage(t, w.account, image(1, 0))
				case "delete":
					check(t, w.account.Delete(t.Context(), "vhd", "disk.vhd", ours))
					wantNoImage(t, w.account)
				}
			})
		})
	}
}

func TestResume(t *testing.T) {
	first, second := image(1, 0, 4, 8), image(2, 1, 9)
	for name, c := range map[string]struct {
		publish func(w *world, disk []byte) string
		write   string
		resumes bool
	}{
		"blob": {(*world).asBlob, putPageFromURL, true},
		"gzip": {func(w *world, disk []byte) string {
			w.serve(packed(w.t, gzipped, disk), digest(disk))
			return mirrorURL
		}, putPage, true},
		"no ETag": {func(w *world, disk []byte) string { w.serve(disk, ""); return mirrorURL }, putPage, false},
	} {
		t.Run(name+" sends the rest", func(t *testing.T) {
			inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
				vhd := VHD{Location: c.publish(w, first)}
				w.interrupt(vhd, c.write, 3)
				check(t, w.putVHD(t.Context(), vhd))
				if wantImage(t, w.account, first); w.calls[c.write] != map[bool]int{true: 1, false: 4}[c.resumes] {
					t.Errorf("the second run sent %v", w.calls)
				}
			})
		})
		t.Run(name+" never mixes", func(t *testing.T) {
			inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
				w.interrupt(VHD{Location: c.publish(w, first)}, c.write, 3)
				check(t, w.putVHD(t.Context(), VHD{Location: c.publish(w, second)}))
				wantImage(t, w.account, second)
			})
		})
	}
}

func TestABadImageLeavesNoBlob(t *testing.T) {
	disk := image(1, 0, 9)
	zipped, body := packed(t, gzipped, disk), disk[:len(disk)-footerSize]
	flipped := func(data []byte, at int) []byte {
		data = slices.Clone(data)
		data[len(data)+at] ^= 1
		return data
	}
	dynamic := slices.Clone(disk)
	tail := dynamic[len(body):]
	tail[63]++
	binary.BigEndian.PutUint32(tail[64:], binary.BigEndian.Uint32(tail[64:])-1)
	for name, c := range map[string]struct {
		file []byte
		vhd  VHD
		want string
	}{
		"file digest":     {zipped, VHD{SHA256: digest(disk)}, "digest of the file"},
		"disk digest":     {zipped, VHD{UncompressedSHA256: digest(zipped)}, "digest of the unpacked disk"},
		"cut-off gzip":    {zipped[:len(zipped)-4], VHD{}, "cannot unpack"},
		"damaged xz":      {flipped(packed(t, xzipped, disk), -200), VHD{}, "cannot unpack"},
		"empty":           {nil, VHD{}, "whole number of MiB"},
		"raw disk":        {body, VHD{}, "whole number of MiB"},
		"packed web page": {packed(t, gzipped, []byte("<html>")), VHD{}, "whole number of MiB"},
		"no footer":       {flipped(disk, -footerSize), VHD{}, "no VHD footer"},
		"footer checksum": {flipped(disk, -1), VHD{}, "wrong checksum"},
		"dynamic":         {dynamic, VHD{}, "not of fixed size"},
		"wrong size":      {slices.Concat(body, footer(mib)), VHD{}, "gives a size of 1048576"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
				c.vhd.Location = fileOf(t, c.file)
				wantProblem(t, w.putVHD(t.Context(), c.vhd), c.vhd.Location, c.want)
				wantNoImage(t, w.account)
			})
		})
	}
}

// brokenAfter cuts every download of the mirror short, with an error or by falling silent.
func (w *world) brokenAfter(n int64, silently bool, meanwhile func()) {
	w.intercept = func(_ string, r *http.Request) (*http.Response, error) {
		if r.URL.Port() != "9443" || !strings.HasSuffix(r.Header.Get("Range"), "-") {
			return nil, nil
		}
		resp, err := w.pass(r)
		end := iotest.ErrReader(io.ErrUnexpectedEOF)
		if silently {
			pipe, writer := io.Pipe()
			context.AfterFunc(r.Context(), func() { _ = writer.CloseWithError(context.Canceled) })
			end = pipe
		}
		resp.Body = io.NopCloser(io.MultiReader(io.LimitReader(resp.Body, n), end))
		meanwhile()
		return resp, err
	}
}

func TestABrokenDownloadGoesOn(t *testing.T) {
	disk := image(1, 0, 9)
	for _, silently := range []bool{false, true} {
		t.Run(fmt.Sprint("silently ", silently), func(t *testing.T) {
			inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
				w.serve(disk, "1")
				w.brokenAfter(mib-7, silently, func() {})
				check(t, w.putVHD(t.Context(), VHD{Location: mirrorURL}))
				wantImage(t, w.account, disk)
			})
		})
	}
	t.Run("from a server that knows no ranges or sizes", func(t *testing.T) {
		inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
			w.mirror = func(reply http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(reply, bytes.NewReader(disk)) }
			w.brokenAfter(5*mib, false, func() {})
			wantProblem(t, w.putVHD(t.Context(), VHD{Location: mirrorURL}), "broke off")
			w.brokenAfter(5*mib, false, func() { w.intercept = nil })
			check(t, w.putVHD(t.Context(), VHD{Location: mirrorURL, SHA256: digest(disk)}))
			wantImage(t, w.account, disk)
		})
	})
}

func TestSourceTrouble(t *testing.T) {
	disk := image(1, 0, 9)
	inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
		wantProblem(t, w.putVHD(t.Context(), VHD{Location: t.TempDir()}), "cannot read the VHD", "check the path")
		w.mirror = http.NotFound
		wantProblem(t, w.putVHD(t.Context(), VHD{Location: mirrorURL}), "https://127.0.0.1:9443/disk: ", "404")
		wantNoImage(t, w.account)

		w.serve(packed(t, gzipped, disk), "1")
		w.brokenAfter(0, false, func() {})
		wantProblem(t, w.putVHD(t.Context(), VHD{Location: mirrorURL}), "broke off after 0 bytes")
		w.brokenAfter(1000, false, func() { w.serve(packed(t, gzipped, image(2, 1)), "2") })
		wantProblem(t, w.putVHD(t.Context(), VHD{Location: mirrorURL}), "changed while")
	})
}

func TestABlobSourceThatChangesIsNoticed(t *testing.T) {
	inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
		source := w.asBlob(image(1, 0, 9))
		w.intercept = func(operation string, _ *http.Request) (*http.Response, error) {
			if operation == "GET pagelist" {
				w.intercept = nil
				w.asBlob(image(2, 0, 9))
			}
			return nil, nil
		}
		wantProblem(t, w.putVHD(t.Context(), VHD{Location: source}), "changed while")
	})
}

func TestAForeignBlobIsNeverATarget(t *testing.T) {
	inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
		check(t, w.account.Upload(t.Context(), "vhd", "disk.vhd", []byte("theirs"), theirs))
		wantProblem(t, w.putVHD(t.Context(), VHD{Location: fileOf(t, []byte("no image"))}), "left as it is")
		if got, _ := w.Cloud.GetBlob(cloud.BlobName{Account: "demo", Container: "vhd", Name: "disk.vhd"}); string(got) != "theirs" {
			t.Errorf("the blob holds %q", got)
		}
	})
}

func TestImagesOnABadDay(t *testing.T) {
	disk := image(1, 0, 4, 9)
	for seed := range int64(10) {
		inWorld(t, sandbox.Options{Conditions: cloud.Conditions{Flaky: true}, FlakySeed: seed}, func(t *testing.T, w *world) {
			check(t, w.putVHD(t.Context(), VHD{Location: w.asBlob(disk)}))
			wantImage(t, w.account, disk)
		})
	}
}
