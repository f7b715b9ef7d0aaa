package blobs

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/pageblob"
	"golang.org/x/sync/errgroup"

	"github.com/upi-azure/upi/internal/azure/signin"
)

const (
	// buffers of 4 MiB are all the memory that an upload takes, and bound its parallel requests.
	buffers = 8
	// uploadTryTimeout lets that many writes share a line of 1 Mbit/s.
	uploadTryTimeout = 5 * time.Minute
)

// stream sends the source through this machine. A resumed stream reads all of the source
// again, for the digests and since archives cannot be entered midway, but sends only what is missing.
func (t *transfer) stream(ctx context.Context) error {
	// A compressed disk's size is known only at its end, so the blob grows with it and is then cut to length.
	size := int64(maxWrite)
	if t.source.compression == plain && t.source.size > 0 {
		size = t.source.size
	}
	size, written, err := t.claim(ctx, size)
	if err != nil {
		return err
	}
	u := &upload{target: t.target, size: size, written: written, free: make(chan []byte, buffers)}
	for range buffers {
		u.free <- make([]byte, maxWrite)
	}
	group, groupCtx := errgroup.WithContext(signin.WithTryTimeout(ctx, uploadTryTimeout))
	var length int64
	group.Go(func() error {
		disk, err := openDisk(groupCtx, t.source, &progress{task: t.task, total: max(t.source.size, 0)})
		if err != nil {
			return err
		}
		defer disk.close()
		length, err = u.send(groupCtx, group, disk)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return u.resize(ctx, length)
}

// upload writes a disk to a page blob.
type upload struct {
	target  *pageblob.Client
	size    int64
	written spans
	free    chan []byte
}

// send reads the disk to its end, starts its writes in group, and returns its length.
func (u *upload) send(ctx context.Context, group *errgroup.Group, disk *disk) (length int64, err error) {
	for last := false; !last; {
		// Every write hands its buffer back, also when it is cancelled.
		buffer := <-u.free
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		var data []byte
		if data, last, err = disk.next(buffer); err != nil {
			return 0, err
		}
		offset := length
		length += int64(len(data))
		if last {
			if err := cmp.Or(disk.verify(), checkLength(length)); err != nil {
				return 0, err
			}
		}
		data, skipped := trimZeros(data)
		pages := span{offset + skipped, offset + skipped + int64(len(data))}
		if len(data) == 0 || u.written.cover(pages) {
			u.free <- buffer
			continue
		}
		if pages.end > u.size {
			if err := u.resize(ctx, max(pages.end, 2*u.size)); err != nil {
				return 0, err
			}
		}
		group.Go(func() error {
			defer func() { u.free <- buffer }()
			_, err := u.target.UploadPages(ctx, streaming.NopCloser(bytes.NewReader(data)), blob.HTTPRange{Offset: pages.start, Count: pages.length()}, nil)
			return err
		})
	}
	return length, nil
}

func (u *upload) resize(ctx context.Context, size int64) error {
	if size == u.size {
		return nil
	}
	u.size = size
	_, err := u.target.Resize(ctx, size, nil)
	return err
}
