package blobs

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ulikunitz/xz"

	"github.com/upi-azure/upi/internal/azure/signin"
	"github.com/upi-azure/upi/internal/event"
)

// BenchmarkStream16GiB unpacks, hashes and uploads a 16 GiB disk that is an eighth full, and reports the
// most memory that the process held. The xz has the blocks and the 64 MiB dictionary of xz -9 -T0.
func BenchmarkStream16GiB(b *testing.B) {
	for name, how := range map[string]compression{"gzip": gzipped, "xz": xzipped} {
		b.Run(name, func(b *testing.B) {
			vhd := largeImage(b, how)
			var peak uint64
			for b.Loop() {
				sink := &pageSink{}
				a, err := Open(&signin.Session{Transport: sink}, "https://127.0.0.1/bench/", Access{Key: base64.StdEncoding.EncodeToString([]byte("key"))})
				check(b, err)
				peak = max(peak, peakMemory(func() { check(b, a.PutVHD(b.Context(), "vhd", "disk.vhd", vhd, ours, event.Task{})) }))
				b.ReportMetric(float64(sink.received)/1e6, "MB-sent")
			}
			b.ReportMetric(float64(peak)/1e6, "MB-peak")
			if peak > 200e6 {
				b.Errorf("held %d MB, over the limit of 200", peak/1e6)
			}
		})
	}
}

const largeSize = 16 << 30

// largeImage repeats one packed piece, which both formats allow.
func largeImage(b *testing.B, how compression) VHD {
	piece, noise := make([]byte, 256*mib), make([]byte, 4<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	copy(piece, bytes.Repeat(noise, 32*mib/len(noise)))
	var one []byte
	if how == xzipped {
		var out bytes.Buffer
		w, err := xz.WriterConfig{DictCap: 64 * mib}.NewWriter(&out)
		check(b, err)
		_, err = w.Write(piece)
		check(b, errors.Join(err, w.Close()))
		one = out.Bytes()
	} else {
		one = packed(b, how, piece)
	}
	sum := sha256.New()
	for range largeSize / len(piece) {
		sum.Write(piece)
	}
	sum.Write(footer(largeSize))
	file := append(bytes.Repeat(one, largeSize/len(piece)), packed(b, how, footer(largeSize))...)
	return VHD{Location: fileOf(b, file), SHA256: digest(file), UncompressedSHA256: hex.EncodeToString(sum.Sum(nil))}
}

// peakMemory samples what the runtime has from the system and has not given back.
func peakMemory(work func()) (peak uint64) {
	debug.FreeOSMemory()
	done := make(chan struct{})
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for tick := time.Tick(10 * time.Millisecond); ; {
			var m runtime.MemStats
			runtime.ReadMemStats(&m)
			peak = max(peak, m.Sys-m.HeapReleased)
			select {
			case <-tick:
			case <-done:
				return
			}
		}
	})
	defer sampler.Wait()
	defer close(done)
	work()
	return peak
}

// pageSink is a page blob that keeps its metadata and size, and drops its pages.
type pageSink struct {
	mu       sync.Mutex
	header   http.Header
	received int64
}

func (p *pageSink) RoundTrip(r *http.Request) (*http.Response, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: http.NoBody, Request: r}
	switch operation := r.Method + " " + r.URL.Query().Get("comp"); {
	case operation == "PUT ":
		p.header, resp.StatusCode = http.Header{}, http.StatusCreated
	case p.header == nil:
		resp.StatusCode, resp.Header = http.StatusNotFound, http.Header{"X-Ms-Error-Code": {"BlobNotFound"}}
	case operation == "PUT page":
		n, _ := io.Copy(io.Discard, r.Body)
		p.received, resp.StatusCode = p.received+n, http.StatusCreated
	case operation == "HEAD ":
		resp.Header = p.header.Clone()
	case operation == "GET ":
		resp.Body = io.NopCloser(bytes.NewReader(footer(largeSize)))
	}
	for name, values := range r.Header {
		if name == "x-ms-blob-content-length" {
			p.header.Set("Content-Length", values[0])
		} else if strings.HasPrefix(name, "x-ms-meta-") {
			p.header.Set(name, values[0])
		}
	}
	return resp, nil
}
