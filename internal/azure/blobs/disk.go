package blobs

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"runtime/debug"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/ulikunitz/xz"

	"github.com/upi-azure/upi/internal/problem"
)

// disk reads a source unpacked, and checks its digests on the way.
type disk struct {
	source *source
	file   *sourceReader
	// packed is the file after its digest and progress have been taken.
	packed, unpacked       io.Reader
	packedSum, unpackedSum hash.Hash
}

// sourceReader remembers a failure to read, which must not be taken for a damaged archive.
type sourceReader struct {
	io.ReadCloser
	err error
}

func (r *sourceReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != nil && err != io.EOF {
		r.err = err
	}
	return n, err
}

func openDisk(ctx context.Context, s *source, bar io.Writer) (*disk, error) {
	file, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	d := &disk{source: s, file: &sourceReader{ReadCloser: file}, packedSum: sha256.New(), unpackedSum: sha256.New()}
	d.packed = bufio.NewReaderSize(hashed(io.TeeReader(d.file, bar), d.packedSum, s.SHA256), 256<<10)
	unpacked := d.packed
	switch s.compression {
	case gzipped:
		unpacked, err = gzip.NewReader(d.packed)
	case xzipped:
		unpacked, err = xz.NewReader(d.packed)
		unpacked = &collecting{Reader: unpacked}
	}
	if err != nil {
		d.close()
		return nil, d.explain(err)
	}
	d.unpacked = hashed(unpacked, d.unpackedSum, s.UncompressedSHA256)
	return d, nil
}

// collecting frees memory as it reads. The xz decoder allocates a new dictionary, of up to 64 MiB,
// for each block, and left to its own pace the collector lets five of them pile up.
type collecting struct {
	io.Reader
	sinceLast int
}

func (c *collecting) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.sinceLast += n; c.sinceLast >= 32*mib {
		c.sinceLast = 0
		debug.FreeOSMemory()
	}
	return n, err
}

// hashed spares the work where there is no digest to compare with.
func hashed(r io.Reader, sum hash.Hash, want string) io.Reader {
	if want == "" {
		return r
	}
	return io.TeeReader(r, sum)
}

// next fills the buffer, except at the end of the disk. Unlike io.ReadFull, it tells that end from a cut-off archive.
func (d *disk) next(buffer []byte) (data []byte, last bool, err error) {
	for n := 0; n < len(buffer); {
		read, err := d.unpacked.Read(buffer[n:])
		n += read
		if err == io.EOF && d.file.err == nil {
			return buffer[:n], true, nil
		}
		if err != nil {
			return nil, false, d.explain(err)
		}
	}
	return buffer, false, nil
}

// verify is called at the end of the disk.
func (d *disk) verify() error {
	if _, err := io.Copy(io.Discard, d.packed); err != nil {
		return d.explain(err)
	}
	if err := compare("the file", d.packedSum, d.source.SHA256); err != nil {
		return err
	}
	return compare("the unpacked disk", d.unpackedSum, d.source.UncompressedSHA256)
}

const damagedRemedy = "the file is damaged or is another release's: fetch it again from its publisher, and check any mirror or proxy on the way"

func compare(what string, sum hash.Hash, want string) error {
	if got := hex.EncodeToString(sum.Sum(nil)); want != "" && !strings.EqualFold(got, want) {
		return badImage{fmt.Sprintf("the SHA-256 digest of %s is %s, not %s", what, got, want), damagedRemedy}
	}
	return nil
}

func (d *disk) explain(err error) error {
	if d.file.err == nil {
		return badImage{"cannot unpack the VHD: " + err.Error(), damagedRemedy}
	}
	if _, ok := errors.AsType[problem.Problem](d.file.err); ok {
		return d.file.err
	}
	return d.source.errUnreadable(d.file.err)
}

func (d *disk) close() { _ = d.file.Close() }
