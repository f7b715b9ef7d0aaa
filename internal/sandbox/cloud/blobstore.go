package cloud

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

const (
	blockBlob = "BlockBlob"
	pageBlob  = "PageBlob"

	publicAccount   = "rhcos"
	publicContainer = "imagebucket"
	publicHost      = publicAccount + ".blob.core.windows.net"
)

type blob struct {
	content
	kind     string // empty while it has only uncommitted blocks
	headers  http.Header
	metadata Doc
	etag     string
	created  time.Time
	modified time.Time
	blocks   map[string]content // uncommitted
	lease    lease
	copy     blobCopy
	lanes    []time.Duration // when each of the service's copiers is free again
	dense    bool            // comes from the public image, which has no range that may be left out
}

func newBlob(kind string, data content) *blob {
	b := &blob{kind: kind, content: data, created: time.Now()}
	b.touch()
	return b
}

func (b *blob) touch() {
	b.modified, b.etag = time.Now(), `"0x`+strings.ToUpper(strings.ReplaceAll(uuid.NewString(), "-", "")[:15])+`"`
}

// BlobName places a blob.
type BlobName struct {
	Account   string `json:"account"`
	Container string `json:"container"`
	Name      string `json:"name"`
}

func blobNameOf(urlPath string) BlobName {
	account, rest, _ := strings.Cut(strings.TrimPrefix(urlPath, "/"), "/")
	container, name, _ := strings.Cut(rest, "/")
	return BlobName{account, container, name}
}

// blobAt reads a URL, and reports whether it is at this cloud's origin. Nothing else is ever fetched.
func (c *Cloud) blobAt(rawURL string) (BlobName, bool) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme+"://"+u.Host != c.BaseURL() {
		return BlobName{}, false
	}
	return blobNameOf(u.Path), true
}

func (c *Cloud) blobURL(name BlobName) string {
	return c.BaseURL() + (&url.URL{Path: "/" + name.Account + "/" + name.Container + "/" + name.Name}).EscapedPath()
}

func containerID(account *entry, name string) string {
	return account.id + "/blobServices/default/containers/" + name
}

func (c *Cloud) container(name BlobName) *entry {
	if account := c.account(name.Account); account != nil {
		return c.entry(containerID(account, name.Container))
	}
	return nil
}

// blob returns a committed blob, or nil.
func (c *Cloud) blob(name BlobName) *blob {
	if name.Account == diagnosticsAccount {
		return c.diagnosticsBlob(name.Name)
	}
	if name.Account == publicAccount && name.Container == publicContainer && strings.HasSuffix(name.Name, ".vhd") {
		return c.publicVHD()
	}
	if container := c.container(name); container != nil && container.blobs[name.Name] != nil && container.blobs[name.Name].kind != "" {
		return container.blobs[name.Name]
	}
	return nil
}

// publicVHD is far smaller than RHCOS, to be cheap in real time, but takes as long to copy.
func (c *Cloud) publicVHD() *blob {
	size := int64(32 << 20)
	if c.clock.Timed() {
		size = 1 << 30
	}
	return &blob{kind: pageBlob, content: emptyVHD(size), etag: `"0x8DCE8000000000"`, created: c.clock.start, modified: c.clock.start, dense: true}
}

// VHDURL returns the URL of a public RHCOS-like image. Any file name ending in .vhd is served.
func (c *Cloud) VHDURL(file string) string {
	return c.blobURL(BlobName{publicAccount, publicContainer, file})
}

// Blobs returns the names of all blobs in the tenant, sorted.
func (c *Cloud) Blobs() []BlobName {
	c.mu.Lock()
	defer c.mu.Unlock()
	names := []BlobName{}
	for _, container := range c.byType[fold(containerType)] {
		for name, b := range container.blobs {
			if b.kind != "" {
				names = append(names, BlobName{container.up.up.name, container.name, name})
			}
		}
	}
	slices.SortFunc(names, func(a, b BlobName) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Container, b.Container), cmp.Compare(a.Name, b.Name))
	})
	return names
}

// GetBlob returns a blob's content.
func (c *Cloud) GetBlob(name BlobName) ([]byte, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b := c.blob(name); b != nil {
		return b.bytes(), true
	}
	return nil, false
}

// PutBlob writes a block blob into an existing container.
func (c *Cloud) PutBlob(name BlobName, content []byte) error {
	return c.plant(name, newBlob(blockBlob, contentOf(bytes.Clone(content))))
}

// PutVHD writes a page blob holding an empty fixed VHD into an existing container, and returns its URL.
func (c *Cloud) PutVHD(name BlobName) (string, error) {
	return c.blobURL(name), c.plant(name, newBlob(pageBlob, emptyVHD(32<<20)))
}

func (c *Cloud) plant(name BlobName, b *blob) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	container := c.container(name)
	if container == nil {
		return containerNotFound()
	}
	container.blobs[name.Name] = b
	c.announce()
	return nil
}

func containerNotFound() *Error {
	return refuse(404, "ContainerNotFound", "The specified container does not exist.")
}

func blobNotFound() *Error { return refuse(404, "BlobNotFound", "The specified blob does not exist.") }
