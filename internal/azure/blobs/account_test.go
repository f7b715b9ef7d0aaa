package blobs

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/upi-azure/upi/internal/event"
	"github.com/upi-azure/upi/internal/sandbox"
	"github.com/upi-azure/upi/internal/sandbox/cloud"
)

func TestBlobsByKeyAndByToken(t *testing.T) {
	for name, test := range map[string]func(*testing.T, *Account){"life": testLifeOfABlob, "SAS": testReadURL} {
		t.Run(name+" by key", func(t *testing.T) {
			inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) { test(t, w.account) })
		})
		t.Run(name+" by token", func(t *testing.T) {
			inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
				w.configure(map[string]any{"allowSharedKeyAccess": false})
				w.grantDataRole()
				test(t, w.open(Access{}))
				wantProblem(t, w.account.Upload(t.Context(), "files", "a", nil, ours), "shared keys are off")
			})
		})
	}
}

func TestOnlyAFreshGrantIsWaitedFor(t *testing.T) {
	inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
		upload := func(access Access) (time.Duration, error) {
			start := time.Now()
			err := w.open(access).Upload(t.Context(), "files", "a", nil, ours)
			return time.Since(start).Round(time.Minute), err
		}
		for access, want := range map[Access]time.Duration{{}: 0, {FreshGrant: true}: 10 * time.Minute} {
			took, err := upload(access)
			if wantProblem(t, err, "AuthorizationPermissionMismatch", "Storage Blob Data Contributor"); took != want {
				t.Errorf("%+v gave up after %s", access, took)
			}
		}
		w.events = nil
		time.AfterFunc(8*time.Minute+time.Second, w.grantDataRole)
		if took, err := upload(Access{FreshGrant: true}); err != nil || took != 8*time.Minute {
			t.Errorf("after %s: %v", took, err)
		}
		if len(w.events) < 8 || len(w.events) > 9 || w.events[0].Type != event.TypeRetry {
			t.Errorf("want a retry a minute, got %+v", w.events)
		}
	})
}

func TestAFirewallIsWaitedForBriefly(t *testing.T) {
	inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
		w.configure(map[string]any{"publicNetworkAccess": "Disabled"})
		time.AfterFunc(90*time.Second, func() { w.configure(map[string]any{"publicNetworkAccess": "Enabled"}) })
		_, err := w.account.Stat(t.Context(), "files", "any")
		wantProblem(t, err, "AuthorizationFailure", "firewall")
		_, err = w.account.Stat(t.Context(), "files", "any")
		check(t, err)
	})
}

func TestASignatureThatReadsNothingIsNotHandedOut(t *testing.T) {
	inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
		check(t, w.account.Upload(t.Context(), "files", "a", []byte("a"), ours))
		_, err := w.open(Access{}).ReadURL(t.Context(), "files", "a", time.Hour)
		if wantProblem(t, err, "Storage Blob Data Contributor"); w.count("POST userdelegationkey") != 1 {
			t.Error("no key was fetched")
		}
		w.intercept = func(string, *http.Request) (*http.Response, error) { return nil, io.ErrUnexpectedEOF }
		_, err = w.account.ReadURL(t.Context(), "files", "a", time.Hour)
		wantProblem(t, err, "cannot reach")
	})
}

func TestABlobThatAppearsMeanwhileIsNotOverwritten(t *testing.T) {
	inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
		name := cloud.BlobName{Account: "demo", Container: "files", Name: "a"}
		w.intercept = func(operation string, _ *http.Request) (*http.Response, error) {
			if operation == "PUT" {
				return nil, w.Cloud.PutBlob(name, []byte("theirs"))
			}
			return nil, nil
		}
		wantProblem(t, w.account.Upload(t.Context(), "files", "a", []byte("ours"), ours), "left as it is")
		if got, _ := w.Cloud.GetBlob(name); string(got) != "theirs" {
			t.Errorf("the blob holds %q", got)
		}
	})
}

func TestEveryWriteSurvivesALostReply(t *testing.T) {
	inWorld(t, sandbox.Options{}, func(t *testing.T, w *world) {
		w.intercept = func(operation string, r *http.Request) (*http.Response, error) {
			w.mu.Lock()
			first := w.calls[operation]%2 == 1
			w.mu.Unlock()
			if first && r.Method != http.MethodGet && r.Method != http.MethodHead {
				_, _ = w.pass(r)
				return nil, io.ErrUnexpectedEOF
			}
			return nil, nil
		}
		testLifeOfABlob(t, w.account)
		disk := image(1, 0, 9)
		check(t, w.putVHD(t.Context(), VHD{Location: fileOf(t, packed(t, gzipped, disk))}))
		wantImage(t, w.account, disk)
	})
}

func TestAccountName(t *testing.T) {
	for endpoint, want := range map[string]string{
		"https://demo.blob.core.usgovcloudapi.net/": "demo",
		"https://demo.z12.blob.storage.azure.net/":  "demo",
		"https://127.0.0.1:10000/demo/":             "demo",
		"http://demo.blob.core.windows.net/":        "",
		"https://127.0.0.1/":                        "",
	} {
		if got := accountName(endpoint); got != want {
			t.Errorf("%s: got %q, want %q", endpoint, got, want)
		}
	}
}
