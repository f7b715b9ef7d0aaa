package cloud

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// conditions judges the If- headers.
func (b *blobRequest) conditions() *Error {
	match, noneMatch := b.header.Get("If-Match"), b.header.Get("If-None-Match")
	matches := func(tag string) bool {
		return b.blob != nil && (tag == "*" || strings.Trim(tag, `"`) == strings.Trim(b.blob.etag, `"`))
	}
	modifiedSince := func(header string) (given, modified bool) {
		t, err := http.ParseTime(b.header.Get(header))
		return err == nil && b.blob != nil, b.blob != nil && b.blob.modified.Truncate(time.Second).After(t)
	}
	wantsNewer, newer := modifiedSince("If-Modified-Since")
	wantsSame, changed := modifiedSince("If-Unmodified-Since")
	notMet := refuse(412, "ConditionNotMet", "The condition specified using HTTP conditional header(s) is not met.")
	switch {
	case match != "" && !matches(match), wantsSame && changed:
		return notMet
	case !matches(noneMatch) && (!wantsNewer || newer):
		return nil
	case b.method == "GET" || b.method == "HEAD":
		notMet.Status = 304
	case noneMatch == "*":
		return refuse(409, "BlobAlreadyExists", "The specified blob already exists.")
	}
	return notMet
}

// writable checks what every change to a blob has to pass.
func (b *blobRequest) writable(mustExist bool) *Error {
	if b.blob == nil && mustExist {
		return blobNotFound()
	}
	if b.blob != nil && b.blob.copy.status == copyPending && b.method != "DELETE" {
		return refuse(409, "PendingCopyOperation", "There is currently a pending copy operation.")
	}
	if given := b.header.Get("Content-MD5"); given != "" && given != digest(b.body) {
		return refuse(400, "Md5Mismatch", "The MD5 value specified in the request did not match with the MD5 value calculated by the server.")
	}
	return cmp.Or(b.conditions(), b.checkLease(), checkMetadata(b.metadata()))
}

func digest(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (b *blob) answer(status int) *reply {
	out := &reply{status: status}
	out.set("ETag", b.etag)
	out.set("Last-Modified", httpDate(b.modified))
	return out
}

func invalidBlobType() *Error {
	return refuse(409, "InvalidBlobType", "The blob type is invalid for this operation.")
}

// replace stores new content under the request's name. A lease outlives that.
func (b *blobRequest) replace(kind string, data content) (*reply, *Error) {
	fresh := newBlob(kind, data)
	fresh.metadata, fresh.headers = b.metadata(), b.blobHeaders()
	if old := b.blob; old != nil {
		if old.kind != kind {
			return nil, invalidBlobType()
		}
		fresh.lease, fresh.created = old.lease, old.created
	}
	b.container.blobs[b.name.Name], b.blob = fresh, fresh
	return fresh.answer(201), nil
}

func (b *blobRequest) blobHeaders() http.Header {
	headers := http.Header{"Content-Type": {"application/octet-stream"}}
	for _, name := range []string{"Content-Type", "Content-Encoding", "Content-Language", "Content-Disposition", "Content-MD5", "Cache-Control"} {
		if value := b.header.Get("X-Ms-Blob-" + name); value != "" {
			headers.Set(name, value)
		}
	}
	return headers
}

func (b *blobRequest) putBlob() (*reply, *Error) {
	if err := b.writable(false); err != nil {
		return nil, err
	}
	switch kind := b.header.Get("X-Ms-Blob-Type"); {
	case b.header.Get("X-Ms-Copy-Source") != "" && kind == "":
		return b.copyBlob()
	case b.header.Get("X-Ms-Copy-Source") != "":
		return nil, refuse(400, "UnsupportedHeader", "Put Blob From URL is not simulated.")
	case kind == blockBlob:
		out, err := b.replace(kind, contentOf(b.body))
		if err == nil {
			b.blob.headers.Set("Content-MD5", digest(b.body))
			out.set("Content-MD5", digest(b.body))
		}
		return out, err
	case kind == pageBlob:
		size, err := b.pageBlobSize()
		if err != nil {
			return nil, err
		}
		return b.replace(kind, content{size: size})
	}
	return nil, refuse(400, "MissingRequiredHeader", "The header x-ms-blob-type must be BlockBlob or PageBlob.")
}

func (b *blobRequest) putBlock() (*reply, *Error) {
	id := b.query.Get("blockid")
	if _, err := base64.StdEncoding.DecodeString(id); err != nil || id == "" {
		return nil, refuse(400, "InvalidQueryParameterValue", "The block ID must be Base64.")
	}
	if err := b.writable(false); err != nil {
		return nil, err
	}
	target := cmp.Or(b.container.blobs[b.name.Name], &blob{})
	if target.kind == pageBlob {
		return nil, invalidBlobType()
	}
	if target.blocks == nil {
		target.blocks = map[string]content{}
	}
	b.container.blobs[b.name.Name], target.blocks[id] = target, sparse(b.body)
	return &reply{status: 201}, nil
}

func (b *blobRequest) putBlockList() (*reply, *Error) {
	var list struct {
		IDs []string `xml:",any"`
	}
	if xml.Unmarshal(b.body, &list) != nil {
		return nil, refuse(400, "InvalidXmlDocument", "XML specified is not syntactically valid.")
	}
	if err := b.writable(false); err != nil {
		return nil, err
	}
	staged, kept := cmp.Or(b.container.blobs[b.name.Name], &blob{}).blocks, map[string]content{}
	var data content
	for _, id := range list.IDs {
		block, found := staged[id]
		if !found {
			return nil, refuse(400, "InvalidBlockList", "The specified block list is invalid.")
		}
		data.overlay(data.size, block)
		data.size, kept[id] = data.size+block.size, block
	}
	out, err := b.replace(blockBlob, data)
	if err == nil {
		b.blob.blocks = kept // a repeated commit finds them again
	}
	return out, err
}

func (b *blobRequest) updateBlob() (*reply, *Error) {
	if err := b.writable(true); err != nil {
		return nil, err
	}
	switch size, err := b.pageBlobSize(); {
	case b.query.Get("comp") == "metadata":
		b.blob.metadata = b.metadata()
	case b.header.Get("X-Ms-Blob-Content-Length") == "":
		b.blob.headers = b.blobHeaders()
	case b.blob.kind != pageBlob:
		return nil, invalidBlobType()
	case err != nil:
		return nil, err
	default:
		b.blob.content = b.blob.slice(0, size)
	}
	b.blob.touch()
	return b.blob.answer(200), nil
}

func (b *blobRequest) deleteBlob() (*reply, *Error) {
	if err := b.writable(true); err != nil {
		return nil, err
	}
	delete(b.container.blobs, b.name.Name)
	return &reply{status: 202}, nil
}

// byteRange reads "bytes=first-last" as a half-open range. Without a last, it runs to size.
func byteRange(text string, size int64) (start, end int64, valid bool) {
	first, last, _ := strings.Cut(strings.TrimPrefix(text, "bytes="), "-")
	start, startErr := strconv.ParseInt(first, 10, 62)
	end, endErr := strconv.ParseInt(cmp.Or(last, strconv.FormatInt(size-1, 10)), 10, 62)
	return start, end + 1, startErr == nil && endErr == nil && start <= end && start < size
}

func (b *blobRequest) askedRange() string {
	return cmp.Or(b.header.Get("X-Ms-Range"), b.header.Get("Range"))
}

// readRange returns the part of the blob that a read asks for.
func (b *blobRequest) readRange() (start, end int64, err *Error) {
	if b.blob == nil {
		return 0, 0, blobNotFound()
	}
	if err := b.conditions(); err != nil || b.askedRange() == "" {
		return 0, b.blob.size, err
	}
	start, end, valid := byteRange(b.askedRange(), b.blob.size)
	if !valid {
		return 0, 0, refuse(416, "InvalidRange", "The range specified is invalid for the current size of the resource.")
	}
	return start, min(end, b.blob.size), nil
}

func (b *blobRequest) getBlob() (*reply, *Error) {
	start, end, err := b.readRange()
	if err == nil && b.header.Get("X-Ms-Lease-Id") != "" {
		err = b.checkLease()
	}
	if err != nil {
		return nil, err
	}
	out := b.blob.answer(200)
	for name := range b.blob.headers {
		out.set(name, b.blob.headers.Get(name))
	}
	if b.askedRange() != "" {
		out.status = 206
		out.set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", start, end-1, b.blob.size))
		out.header.Del("Content-MD5")
	}
	out.set("Content-Length", strconv.FormatInt(end-start, 10))
	out.set("Accept-Ranges", "bytes")
	out.set("X-Ms-Blob-Type", b.blob.kind)
	out.set("X-Ms-Creation-Time", httpDate(b.blob.created))
	out.set("X-Ms-Lease-State", b.blob.lease.state())
	out.set("X-Ms-Lease-Status", b.blob.lease.status())
	out.setMetadata(b.blob.metadata)
	b.blob.describeCopy(out)
	out.stream = b.blob.slice(start, end).reader()
	return out, nil
}
