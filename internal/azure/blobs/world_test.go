package blobs

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"

	"github.com/upi-azure/upi/internal/azure/signin"
	"github.com/upi-azure/upi/internal/event"
	"github.com/upi-azure/upi/internal/sandbox"
	"github.com/upi-azure/upi/internal/sandbox/cloud"
)

const (
	groupID   = "/subscriptions/" + cloud.SubscriptionID + "/resourceGroups/rg"
	accountID = groupID + "/providers/Microsoft.Storage/storageAccounts/demo"
	endpoint  = sandbox.MemoryURL + "/demo/"
	mirrorURL = "https://127.0.0.1:9443/disk?token=secret"
)

// world is a simulated storage account with the containers files and vhd, and a web server at mirrorURL.
type world struct {
	*sandbox.Sandbox
	t       *testing.T
	session *signin.Session
	account *Account
	// intercept may answer a request, or fail it, in the server's place. It gets the name of the operation.
	intercept func(operation string, r *http.Request) (*http.Response, error)
	mirror    http.HandlerFunc

	mu     sync.Mutex
	calls  map[string]int
	events []event.Event
}

func inWorld(t *testing.T, o sandbox.Options, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		sb, err := sandbox.InMemory(o)
		check(t, err)
		defer func() { check(t, sb.Close()) }()
		w := &world{Sandbox: sb, t: t, calls: map[string]int{}}
		w.put(groupID, cloud.Doc{"location": "westeurope"})
		w.configure(map[string]any{})
		w.put(accountID+"/blobServices/default/containers/files", cloud.Doc{})
		w.put(accountID+"/blobServices/default/containers/vhd", cloud.Doc{})
		w.session, err = signin.Open(t.Context(), signin.Options{Getenv: sb.Getenv, Transport: w, PollInterval: 2 * time.Second, Events: w.note})
		check(t, err)
		client, err := armstorage.NewAccountsClient(cloud.SubscriptionID, w.session.Credential, &arm.ClientOptions{ClientOptions: w.session.ClientOptions()})
		check(t, err)
		keys, err := client.ListKeys(t.Context(), "rg", "demo", nil)
		check(t, err)
		w.account = w.open(Access{Key: *keys.Keys[0].Value})
		test(t, w)
	})
}

func (w *world) put(id string, body cloud.Doc) {
	w.t.Helper()
	_, err := w.Cloud.Put(id, body)
	check(w.t, err)
}

func (w *world) configure(properties map[string]any) {
	w.put(accountID, cloud.Doc{"location": "westeurope", "kind": "StorageV2", "sku": map[string]any{"name": "Standard_LRS"}, "properties": properties})
}

func (w *world) grantDataRole() {
	w.Cloud.SetRoles(cloud.Grant{Scope: "/", Role: cloud.Owner}, cloud.Grant{Scope: accountID, Role: cloud.StorageBlobDataContributor})
}

func (w *world) open(access Access) *Account {
	a, err := Open(w.session, endpoint, access)
	check(w.t, err)
	return a
}

func (w *world) note(e event.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if strings.Contains(e.Message, "sig=") || strings.Contains(e.Message, "secret") {
		w.t.Errorf("a secret in %q", e.Message)
	}
	if !e.Verbose {
		w.events = append(w.events, e)
	}
}

func operationOf(r *http.Request) string {
	operation := strings.TrimSpace(r.Method + " " + r.URL.Query().Get("comp"))
	for name := range r.Header {
		if strings.EqualFold(name, "x-ms-copy-source") {
			operation += " from URL"
		}
	}
	return operation
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	operation := operationOf(r)
	w.mu.Lock()
	w.calls[operation]++
	w.mu.Unlock()
	if w.intercept != nil {
		if resp, err := w.intercept(operation, r); resp != nil || err != nil {
			return resp, err
		}
	}
	return w.pass(r)
}

func (w *world) pass(r *http.Request) (*http.Response, error) {
	if r.URL.Port() != "9443" {
		return w.Transport.RoundTrip(r)
	}
	reply := httptest.NewRecorder()
	w.mirror(reply, r)
	resp := reply.Result()
	resp.Request = r
	return resp, nil
}

// count returns how often an operation was sent since it was last asked about.
func (w *world) count(operation string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	n := w.calls[operation]
	delete(w.calls, operation)
	return n
}

func (w *world) serve(data []byte, etag string) {
	w.mirror = func(reply http.ResponseWriter, r *http.Request) {
		if etag != "" {
			reply.Header().Set("ETag", `"`+etag+`"`)
		}
		http.ServeContent(reply, r, "", time.Time{}, bytes.NewReader(data))
	}
}

// asBlob puts a disk into a private page blob and returns its signed URL.
func (w *world) asBlob(disk []byte) string {
	check(w.t, w.account.Delete(w.t.Context(), "files", "source.vhd", theirs))
	check(w.t, w.account.PutVHD(w.t.Context(), "files", "source.vhd", VHD{Location: fileOf(w.t, disk)}, theirs, event.Task{}))
	signed, err := w.account.ReadURL(w.t.Context(), "files", "source.vhd", 24*time.Hour)
	check(w.t, err)
	clear(w.calls)
	return signed
}

func (w *world) putVHD(ctx context.Context, vhd VHD) error {
	return w.account.PutVHD(ctx, "vhd", "disk.vhd", vhd, ours, event.Sink(w.note).Task("image", ""))
}

// interrupt stops a transfer once its first n writes of this kind are through.
func (w *world) interrupt(vhd VHD, operation string, n int) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	turns, before := make(chan struct{}, n), w.intercept
	w.intercept = func(sent string, r *http.Request) (*http.Response, error) {
		if sent != operation {
			return nil, nil
		}
		select {
		case turns <- struct{}{}:
			return nil, nil
		default:
			return nil, cmp.Or(signin.Sleep(r.Context(), time.Hour), io.EOF)
		}
	}
	err := w.putVHD(ctx, vhd)
	w.intercept = before
	info, _ := w.account.Stat(w.t.Context(), "vhd", "disk.vhd")
	if err != context.DeadlineExceeded || !info.Has(ours) || info.Complete() { //nolint:errorlint // the cause must come back bare
		w.t.Fatalf("an interrupted transfer gave %v and left %+v", err, info)
	}
	clear(w.calls)
}

func refusal(r *http.Request, status int, code string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"X-Ms-Error-Code": {code}}, Body: http.NoBody, Request: r}
}
