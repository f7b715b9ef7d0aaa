package cloud

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

const (
	pageBytes    = 512
	largestWrite = 4 << 20

	copyLanes     = 64               // ranges that the service copies at a time
	rangeCopyTime = 90 * time.Second // for a whole RHCOS image on all lanes
	blobCopyTime  = 5 * time.Minute
	rhcosSize     = 16 << 30

	copyPending = "pending"
)

// pageBlobSize reads the size with which a page blob is made or resized.
func (b *blobRequest) pageBlobSize() (int64, *Error) {
	size, err := strconv.ParseInt(b.header.Get("X-Ms-Blob-Content-Length"), 10, 64)
	if err != nil || size < 0 || size > 8<<40 || size%pageBytes != 0 || len(b.body) > 0 {
		return 0, refuse(400, "InvalidHeaderValue", "A page blob's x-ms-blob-content-length must be a multiple of 512, and the body empty.")
	}
	return size, nil
}

func (b *blobRequest) putPage() (*reply, *Error) {
	if err := b.writable(true); err != nil {
		return nil, err
	}
	start, end, valid := byteRange(b.askedRange(), b.blob.size)
	clears := b.header.Get("X-Ms-Page-Write") == "clear"
	part, takes := content{size: end - start}, time.Duration(0)
	switch {
	case b.blob.kind != pageBlob:
		return nil, invalidBlobType()
	case !valid || start%pageBytes != 0 || end%pageBytes != 0 || end > b.blob.size:
		return nil, refuse(416, "InvalidPageRange", "The page range specified is invalid.")
	case clears:
	case part.size > largestWrite:
		return nil, refuse(413, "RequestBodyTooLarge", "The request body is too large and exceeds the maximum permissible limit of 4 MiB.")
	case b.header.Get("X-Ms-Copy-Source") != "":
		source, err := b.copySource()
		if err != nil {
			return nil, err
		}
		from, to, valid := byteRange(b.header.Get("X-Ms-Source-Range"), source.size)
		if !valid || to > source.size || to-from != part.size {
			return nil, refuse(416, "CannotVerifyCopySource", "The source range is invalid, or differs in length from the target range.")
		}
		part, takes = source.slice(from, to).filled(), b.queue(share(rangeCopyTime*copyLanes, part.size, source))
		b.blob.dense = b.blob.dense || source.dense
	case int64(len(b.body)) != part.size:
		return nil, refuse(416, "InvalidPageRange", "The page range and the body differ in length.")
	default:
		part = sparse(b.body)
	}
	b.blob.overlay(start, part)
	b.blob.touch()
	out := b.blob.answer(201)
	out.takes = takes
	return out, nil
}

// share returns the part that n bytes of source have in the time for a whole image.
func share(whole time.Duration, n int64, source *blob) time.Duration {
	size := int64(rhcosSize)
	if source.dense {
		size = source.size - footerSize
	}
	return time.Duration(float64(whole) * float64(n) / float64(size))
}

// queue books work on the lane that is free first, and returns the simulated time until it is done.
func (b *blobRequest) queue(work time.Duration) time.Duration {
	if b.blob.lanes == nil {
		b.blob.lanes = make([]time.Duration, copyLanes)
	}
	now, lane := b.c.clock.Now(), slices.Index(b.blob.lanes, slices.Min(b.blob.lanes))
	b.blob.lanes[lane] = max(now, b.blob.lanes[lane]) + work
	return b.blob.lanes[lane] - now
}

func (b *blobRequest) getPageRanges() (*reply, *Error) {
	start, end, err := b.readRange()
	if err != nil {
		return nil, err
	}
	if b.blob.kind != pageBlob {
		return nil, invalidBlobType()
	}
	var ranges []element
	for _, r := range b.blob.slice(start, end).ranges() {
		ranges = append(ranges, branch("PageRange", leaf("Start", start+r[0]), leaf("End", start+r[1]-1)))
	}
	out := xmlReply(200, branch("PageList", ranges...))
	out.set("ETag", b.blob.etag)
	out.set("X-Ms-Blob-Content-Length", strconv.FormatInt(b.blob.size, 10))
	return out, nil
}

// copySource finds the source of a copy in memory. Red Hat's own address stands for the public image.
func (b *blobRequest) copySource() (*blob, *Error) {
	source := strings.Replace(b.header.Get("X-Ms-Copy-Source"), "https://"+publicHost+"/", b.c.BaseURL()+"/"+publicAccount+"/", 1)
	if _, ours := b.c.blobAt(source); !ours {
		return nil, refuse(404, "CannotVerifyCopySource", "The copy source could not be reached.")
	}
	read := b.c.newRead(source)
	read.admitted = read.account != nil && (read.account == b.account || !hasFirewall(read.account))
	if token := b.header.Get("X-Ms-Copy-Source-Authorization"); token != "" {
		read.header = map[string][]string{"Authorization": {token}}
	}
	// Copy Blob within an account reads with the request's own credentials.
	trusted := read.account == b.account && !b.query.Has("comp") && !b.query.Has("sig")
	var err *Error
	if !trusted {
		err = read.admit(read.operation())
	}
	if err == nil && read.blob == nil {
		err = blobNotFound()
	}
	if err != nil {
		return nil, refuse(err.Status, "CannotVerifyCopySource", "%s", err.Message)
	}
	return read.blob, nil
}

// blobCopy is the last Copy Blob into a blob.
type blobCopy struct {
	id, status, source string
	start, end         time.Time
}

func (b *blobRequest) copyBlob() (*reply, *Error) {
	source, err := b.copySource()
	if err != nil {
		return nil, err
	}
	out, err := b.replace(source.kind, content{size: source.size})
	if err != nil {
		return nil, err
	}
	target, etag, takes := b.blob, source.etag, share(blobCopyTime, source.size, source)
	address, _, _ := strings.Cut(b.header.Get("X-Ms-Copy-Source"), "?")
	target.copy = blobCopy{uuid.NewString(), copyPending, address, time.Now(), b.c.clock.after(takes)}
	if len(target.metadata) == 0 {
		target.metadata = source.metadata
	}
	b.c.later(takes, func() {
		switch {
		case target.copy.status != copyPending:
		case source.etag != etag:
			target.copy.status, target.content = "failed", content{}
		default:
			target.copy.status, target.content = "success", source.slice(0, source.size)
		}
		target.touch()
		b.c.announce()
	})
	out.status = 202
	target.describeCopy(out)
	return out, nil
}

func (b *blobRequest) abortCopy() (*reply, *Error) {
	switch {
	case b.blob == nil:
		return nil, blobNotFound()
	case b.blob.copy.status != copyPending:
		return nil, refuse(409, "NoPendingCopyOperation", "There is currently no pending copy operation.")
	case b.blob.copy.id != b.query.Get("copyid"):
		return nil, refuse(409, "CopyIdMismatch", "The specified copy ID did not match the copy ID for the pending copy operation.")
	}
	b.blob.copy.status, b.blob.content = "aborted", content{}
	return &reply{status: 204}, nil
}

func (b *blob) describeCopy(out *reply) {
	if b.copy.id == "" {
		return
	}
	done := b.size
	if b.copy.status == copyPending {
		done = int64(float64(b.size) * min(0.99, float64(time.Since(b.copy.start))/float64(cmp.Or(b.copy.end.Sub(b.copy.start), 1))))
	}
	out.set("X-Ms-Copy-Id", b.copy.id)
	out.set("X-Ms-Copy-Status", b.copy.status)
	out.set("X-Ms-Copy-Source", b.copy.source)
	out.set("X-Ms-Copy-Progress", fmt.Sprintf("%d/%d", done, b.size))
}
