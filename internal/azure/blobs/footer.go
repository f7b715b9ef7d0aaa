package blobs

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
)

const (
	mib        = 1 << 20
	footerSize = 512
)

func notFixedVHD(format string, args ...any) error {
	return badImage{"this is no VHD that Azure can boot: " + fmt.Sprintf(format, args...),
		"use the image that is published for Azure, or convert yours with qemu-img convert -O vpc -o subformat=fixed,force_size"}
}

func checkLength(length int64) error {
	if length < mib || length%mib != footerSize {
		return notFixedVHD("its %d bytes are not a whole number of MiB and a 512-byte footer", length)
	}
	return nil
}

func (t *transfer) checkFooter(ctx context.Context, length int64) error {
	if err := checkLength(length); err != nil {
		return err
	}
	resp, err := t.target.DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: length - footerSize, Count: footerSize}})
	if err != nil {
		return err
	}
	body := resp.NewRetryReader(ctx, &blob.RetryReaderOptions{MaxRetries: maxReconnects})
	defer func() { _ = body.Close() }()
	var footer [footerSize]byte
	if _, err := io.ReadFull(body, footer[:]); err != nil {
		return fmt.Errorf("read the footer of %s: %w", t.name, err)
	}
	return validateFooter(footer, length-footerSize)
}

// validateFooter follows Microsoft's Virtual Hard Disk Image Format Specification.
func validateFooter(footer [footerSize]byte, diskSize int64) error {
	const sizeAt, typeAt, checksumAt, fixed = 48, 60, 64, 2
	checksum := binary.BigEndian.Uint32(footer[checksumAt:])
	clear(footer[checksumAt : checksumAt+4])
	var sum uint32
	for _, b := range footer {
		sum += uint32(b)
	}
	switch size := binary.BigEndian.Uint64(footer[sizeAt:]); {
	case string(footer[:8]) != "conectix":
		return notFixedVHD("it ends in no VHD footer")
	case checksum != ^sum:
		return notFixedVHD("its footer has a wrong checksum")
	case binary.BigEndian.Uint32(footer[typeAt:]) != fixed:
		return notFixedVHD("its footer says that it is not of fixed size")
	case size != uint64(diskSize):
		return notFixedVHD("its footer gives a size of %d bytes, but it holds %d", size, diskSize)
	}
	return nil
}
