package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/upi-azure/upi/internal/sandbox/cloud"
)

// record keeps every finished request and, given a folder, writes it there at once so that it can be followed.
type record struct {
	mu       sync.Mutex
	requests []cloud.Request
	file     *os.File
	err      error // the first failed write
}

func (r *record) open(dir string) (err error) {
	if dir == "" {
		return nil
	}
	if err = os.MkdirAll(dir, 0o700); err == nil {
		r.file, err = os.OpenFile(filepath.Join(dir, "requests.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot start the record: %w", err)
	}
	return nil
}

func (r *record) add(request cloud.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, request)
	if r.file != nil && r.err == nil {
		lines := json.NewEncoder(r.file)
		lines.SetEscapeHTML(false)
		r.err = lines.Encode(request)
	}
}

func (r *record) all() []cloud.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// close adds what the cloud holds in the end.
func (r *record) close(c *cloud.Cloud) error {
	r.mu.Lock()
	file, err := r.file, r.err
	r.file = nil
	r.mu.Unlock()
	if file == nil {
		return nil
	}
	dir := filepath.Dir(file.Name())
	return errors.Join(err, file.Close(),
		writeArray(filepath.Join(dir, "resources.json"), c.Resources()),
		writeArray(filepath.Join(dir, "blobs.json"), c.Blobs()))
}

func writeArray[T any](path string, items []T) error {
	data, err := json.MarshalIndent(append([]T{}, items...), "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o600)
}

// recorded serves a request that the cloud does not see, and so does not record itself.
func (s *Sandbox) recorded(handler http.Handler, url string, w http.ResponseWriter, r *http.Request) {
	start, reply := s.Cloud.Clock().Now(), &statusWriter{ResponseWriter: w}
	handler.ServeHTTP(reply, r)
	s.record.add(cloud.Request{
		Start: start.Seconds(), End: s.Cloud.Clock().Now().Seconds(), Method: r.Method, URL: url, Status: cmp.Or(reply.status, http.StatusOK),
	})
}

// refuse records a request for another host, without the credentials or query that its URL may carry, and says why it went nowhere.
func (s *Sandbox) refuse(r *http.Request) error {
	target := url.URL{Scheme: r.URL.Scheme, Host: r.URL.Host, Path: r.URL.Path}
	if r.Method == http.MethodConnect {
		target.Scheme = "https"
	}
	now := s.Cloud.Clock().Now().Seconds()
	s.record.add(cloud.Request{Start: now, End: now, Method: r.Method, URL: target.String(), Status: http.StatusForbidden})
	return fmt.Errorf("upi-sandbox lets no request out, and refused one for %s", target.Host)
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController flush.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
