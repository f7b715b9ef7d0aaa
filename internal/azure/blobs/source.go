package blobs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"

	"github.com/upi-azure/upi/internal/azure/signin"
	"github.com/upi-azure/upi/internal/problem"
)

type compression int

const (
	plain compression = iota
	gzipped
	xzipped
)

const xzMagic = "\xfd7zXZ\x00"

// source is a VHD that has been looked at.
type source struct {
	VHD
	session     *signin.Session
	size        int64 // negative if the server does not say
	compression compression
	// blobType is empty unless the source is an Azure blob.
	blobType blob.BlobType
	// validator is the ETag or the time of the last change, if known.
	validator string
	// version is equal for two runs only if they read the same bytes.
	version string
}

// probe tells a source's kind from its first bytes and its server's reply, not from its name.
func probe(ctx context.Context, session *signin.Session, vhd VHD) (*source, error) {
	s := &source{VHD: vhd, session: session}
	look := s.lookAtFile
	if vhd.isURL() {
		look = s.lookAtURL
	}
	head, err := look(ctx)
	if err != nil {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		s.compression = gzipped
	case bytes.HasPrefix(head, []byte(xzMagic)):
		s.compression = xzipped
	}
	// On a web server, the query may be what picks the file. On a blob it is only the SAS.
	where := vhd.Location
	if s.blobType != "" {
		where = vhd.String()
	}
	s.version = digest(fmt.Appendf(nil, "%s\n%d\n%s", where, s.size, cmp.Or(s.validator, rand.Text())))
	return s, nil
}

func (s *source) lookAtFile(context.Context) ([]byte, error) {
	file, err := os.Open(s.Location)
	if err != nil {
		return nil, s.errUnreadable(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, s.errUnreadable(err)
	}
	s.size, s.validator = info.Size(), strconv.FormatInt(info.ModTime().UnixNano(), 10)
	head, err := io.ReadAll(io.LimitReader(file, int64(len(xzMagic))))
	if err != nil {
		return nil, s.errUnreadable(err)
	}
	return head, nil
}

func (s *source) lookAtURL(ctx context.Context) (head []byte, err error) {
	for range maxReconnects {
		var resp *http.Response
		if resp, err = s.get(ctx, fmt.Sprintf("bytes=0-%d", pageSize-1)); err != nil {
			return nil, err
		}
		s.size, s.validator, s.blobType = totalSize(resp), validatorOf(resp), blob.BlobType(resp.Header.Get("x-ms-blob-type"))
		head, err = io.ReadAll(io.LimitReader(resp.Body, pageSize))
		_ = resp.Body.Close()
		if err == nil {
			return head, nil
		}
	}
	return nil, s.errUnreadable(err)
}

func totalSize(resp *http.Response) int64 {
	if resp.StatusCode == http.StatusOK {
		return resp.ContentLength
	}
	_, total, _ := strings.Cut(resp.Header.Get("Content-Range"), "/")
	size, err := strconv.ParseInt(total, 10, 64)
	if err != nil {
		return -1
	}
	return size
}

func validatorOf(resp *http.Response) string {
	return cmp.Or(resp.Header.Get("ETag"), resp.Header.Get("Last-Modified"))
}

// copiable reports whether Azure can be asked to fetch the source itself.
func (s *source) copiable() bool {
	return s.blobType != "" && s.compression == plain && s.size > 0 && s.SHA256 == "" && s.UncompressedSHA256 == ""
}

// unchanged pins an Azure blob to the edition that was probed.
func (s *source) unchanged() *blob.SourceModifiedAccessConditions {
	// A request that names no service version gets the ETag without its quotes.
	return &blob.SourceModifiedAccessConditions{SourceIfMatch: new(azcore.ETag(`"` + strings.Trim(s.validator, `"`) + `"`))}
}

func (s *source) open(ctx context.Context) (io.ReadCloser, error) {
	if s.isURL() {
		return &download{ctx: ctx, source: s}, nil
	}
	file, err := os.Open(s.Location)
	if err != nil {
		return nil, s.errUnreadable(err)
	}
	return file, nil
}

func (s *source) errUnreadable(err error) error {
	remedy := "check the path"
	if s.isURL() {
		remedy = "check that this machine can download that URL (a private blob needs a SAS in it), or name a copy of the VHD that it can"
	}
	return problem.New(problem.At(s.String()), "cannot read the VHD: "+err.Error(), remedy)
}

func (s *source) errChanged() error {
	return problem.New(problem.At(s.String()), "the VHD changed while it was being copied", "run the command again; the copy starts afresh")
}
