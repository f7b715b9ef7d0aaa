package blobs

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"

	"github.com/upi-azure/upi/internal/problem"
)

var (
	ours   = Metadata{"upi_infra_id": "demo", "upi_cluster_id": "1"}
	theirs = Metadata{"upi_infra_id": "demo", "upi_cluster_id": "2"}
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantProblem(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	_, problems := problem.From(err)
	if len(problems) != 1 || problems[0].Remedy == "" || strings.Contains(err.Error(), "sig=") {
		t.Errorf("want one problem, with a remedy and no signature: %v", err)
	}
	for _, part := range parts {
		if !strings.Contains(problems[0].Error(), part) {
			t.Errorf("%q lacks %q", problems[0], part)
		}
	}
}

func footer(size int64) []byte {
	f := make([]byte, footerSize)
	copy(f, "conectix")
	binary.BigEndian.PutUint64(f[40:], uint64(size))
	binary.BigEndian.PutUint64(f[48:], uint64(size))
	binary.BigEndian.PutUint32(f[60:], 2)
	var sum uint32
	for _, b := range f {
		sum += uint32(b)
	}
	binary.BigEndian.PutUint32(f[64:], ^sum)
	return f
}

// image is a VHD of 13 MiB with 8 KiB of data at each of these MiB, and zeros elsewhere.
func image(seed byte, at ...int) []byte {
	disk := make([]byte, 13*mib)
	for _, offset := range at {
		_, _ = rand.NewChaCha8([32]byte{seed, byte(offset)}).Read(disk[offset*mib:][:8<<10])
	}
	return append(disk, footer(int64(len(disk)))...)
}

func packed(t testing.TB, how compression, data []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch how {
	case plain:
		return data
	case gzipped:
		w, err = gzip.NewWriterLevel(&out, gzip.BestSpeed)
	case xzipped:
		w, err = xz.NewWriter(&out)
	}
	check(t, err)
	_, err = w.Write(data)
	check(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

func fileOf(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "my disk.vhd")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

// wantImage checks that vhd/disk.vhd is complete, ours, and holds exactly this.
func wantImage(t *testing.T, a *Account, want []byte) {
	t.Helper()
	info, err := a.Stat(t.Context(), "vhd", "disk.vhd")
	check(t, err)
	if !info.Complete() || !info.Has(ours) {
		t.Fatalf("the blob is %+v", info)
	}
	got := make([]byte, info.Size)
	_, err = a.Container("vhd").NewBlobClient("disk.vhd").DownloadBuffer(t.Context(), got, nil)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("the blob's %d bytes are not the image's %d", len(got), len(want))
	}
}

func wantNoImage(t *testing.T, a *Account) {
	t.Helper()
	if info, err := a.Stat(t.Context(), "vhd", "disk.vhd"); info != nil || err != nil {
		t.Errorf("left %+v, %v", info, err)
	}
}
