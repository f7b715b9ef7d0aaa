package blobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/upi-azure/upi/internal/azure/signin"
)

const (
	// maxReconnects bounds the tries in a row that bring no byte.
	maxReconnects = 10
	stallTimeout  = 2 * time.Minute
)

// get requests a range of the source. A server may answer with all of it instead.
func (s *source) get(ctx context.Context, byteRange string) (*http.Response, error) {
	req, err := runtime.NewRequest(ctx, http.MethodGet, s.Location)
	if err != nil {
		return nil, s.errUnreadable(errors.New("the URL is not valid"))
	}
	runtime.SkipBodyDownload(req)
	req.Raw().Header.Set("Range", byteRange)
	// The digest is of the file as stored, which Go would unpack if the server called it gzip-encoded.
	req.Raw().Header.Set("Accept-Encoding", "identity")
	// An anonymous request is otherwise served by a version of the blob service too old for open-ended ranges.
	req.Raw().Header.Set("x-ms-version", serviceVersion)
	resp, err := s.session.AnonymousPipeline().Do(req)
	if err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, s.errUnreadable(err)
	}
	if !runtime.HasStatusCode(resp, http.StatusOK, http.StatusPartialContent) {
		_ = resp.Body.Close()
		return nil, s.errUnreadable(errors.New(strings.TrimSpace(fmt.Sprintf("the server answered %d %s", resp.StatusCode, resp.Header.Get("x-ms-error-code")))))
	}
	return resp, nil
}

// download reads a URL to its end, and goes on from where it was when the connection breaks or stalls.
type download struct {
	ctx    context.Context
	source *source
	offset int64

	body   io.ReadCloser
	hangUp context.CancelFunc
	// repeated counts the bytes still to be dropped, of a server that ignored the range.
	repeated int64
}

func (d *download) Read(p []byte) (int, error) {
	for failures := 1; ; failures++ {
		if d.offset == d.source.size {
			return 0, io.EOF
		}
		if d.body == nil {
			if err := d.connect(); err != nil {
				return 0, err
			}
		}
		n, err := d.receive(p)
		d.offset += int64(n)
		if err == nil || errors.Is(err, io.EOF) && d.source.size < 0 {
			return n, err
		}
		_ = d.Close()
		switch {
		case d.ctx.Err() != nil:
			return n, context.Cause(d.ctx)
		case d.offset == d.source.size:
			return n, io.EOF
		case failures == maxReconnects || !d.canGoOn():
			return n, d.source.errUnreadable(fmt.Errorf("the download broke off after %d bytes: %w", d.offset, err))
		}
		d.source.session.Task(d.ctx).Retry(fmt.Sprintf("the download broke off after %d bytes; going on from there", d.offset))
		if err := signin.Sleep(d.ctx, d.source.session.Backoff(failures)); err != nil || n > 0 {
			return n, err
		}
	}
}

// canGoOn reports whether a different file behind the same URL would be noticed.
func (d *download) canGoOn() bool {
	return d.offset == 0 || d.source.validator != "" || d.source.SHA256 != "" || d.source.UncompressedSHA256 != ""
}

func (d *download) connect() error {
	ctx, hangUp := context.WithCancel(signin.WithTryTimeout(d.ctx, 0))
	resp, err := d.source.get(ctx, fmt.Sprintf("bytes=%d-", d.offset))
	if err != nil {
		hangUp()
		return err
	}
	d.body, d.hangUp, d.repeated = resp.Body, hangUp, 0
	if resp.StatusCode == http.StatusOK {
		d.repeated = d.offset
	}
	if validatorOf(resp) != d.source.validator {
		_ = d.Close()
		return d.source.errChanged()
	}
	return nil
}

func (d *download) receive(p []byte) (int, error) {
	stalled := time.AfterFunc(stallTimeout, d.hangUp)
	defer stalled.Stop()
	for d.repeated > 0 {
		n, err := d.body.Read(p[:min(int64(len(p)), d.repeated)])
		if d.repeated -= int64(n); err != nil {
			return 0, err
		}
		stalled.Reset(stallTimeout)
	}
	return d.body.Read(p)
}

func (d *download) Close() error {
	if d.body == nil {
		return nil
	}
	body := d.body
	d.body = nil
	d.hangUp()
	return body.Close()
}
