package sandbox_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/upi-azure/upi/internal/sandbox"
	"github.com/upi-azure/upi/internal/sandbox/cloud"
)

const (
	groups        = "/subscriptions/" + cloud.SubscriptionID + "/resourceGroups/"
	groupsVersion = "?api-version=2025-04-01"
)

const installConfig = `apiVersion: v1
metadata: {name: one}
baseDomain: example.com
publish: Internal
pullSecret: '{"auths":{"registry.example.com":{"auth":"ZmFrZTpmYWtl"}}}'
platform:
  azure: {region: eastus, resourceGroupName: cluster, networkResourceGroupName: net, virtualNetwork: spoke,
    controlPlaneSubnet: masters, computeSubnet: workers}
`

func start(t *testing.T, how func(sandbox.Options) (*sandbox.Sandbox, error), o sandbox.Options) *sandbox.Sandbox {
	t.Helper()
	s, err := how(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func installDir(t *testing.T, content string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "install-config.yaml"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func send(ctx context.Context, via http.RoundTripper, method, url, token, body string) (int, string, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if token == "" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	} else {
		// As the blob SDK does, which a server must not notice.
		request.Header["authorization"] = []string{"Bearer " + token}
	}
	response, err := via.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return response.StatusCode, string(reply), err
}

func putGroup(ctx context.Context, s *sandbox.Sandbox, token, name string) (int, error) {
	status, _, err := send(ctx, s.Transport, "PUT", s.URL+groups+name+groupsVersion, token, `{"location":"eastus"}`)
	return status, err
}

func signIn(t *testing.T, s *sandbox.Sandbox) string {
	t.Helper()
	form := url.Values{
		"grant_type": {"client_credentials"}, "scope": {"https://management.core.windows.net//.default"},
		"client_id": {s.Getenv("AZURE_CLIENT_ID")}, "client_secret": {s.Getenv("AZURE_CLIENT_SECRET")},
	}
	_, reply, err := send(t.Context(), s.Transport, "POST", s.URL+"/"+s.Getenv("AZURE_TENANT_ID")+"/oauth2/v2.0/token", "", form.Encode())
	_, token, found := strings.Cut(reply, `"access_token":"`)
	if err != nil || !found {
		t.Fatalf("sign-in: %v %s", err, reply)
	}
	token, _, _ = strings.Cut(token, `"`)
	return token
}

func TestBothKindsAnswerAndRecordAlike(t *testing.T) {
	for name, how := range map[string]func(sandbox.Options) (*sandbox.Sandbox, error){"loopback": sandbox.Listen, "memory": sandbox.InMemory} {
		t.Run(name, func(t *testing.T) {
			s := start(t, how, sandbox.Options{})
			if status, err := putGroup(t.Context(), s, signIn(t, s), "made"); status != http.StatusCreated {
				t.Fatalf("status %d, %v", status, err)
			}
			if _, ok := s.Cloud.Get(groups + "made"); !ok {
				t.Error("the group is not in the cloud")
			}

			other := start(t, sandbox.Listen, sandbox.Options{})
			if _, _, err := send(t.Context(), s.Transport, "GET", other.URL+"/blob?sig=secret", "", ""); err == nil || strings.Contains(err.Error(), "secret") {
				t.Errorf("a request for another origin: %v", err)
			}
			if err := s.Close(); err != nil {
				t.Fatal(err)
			}
			seen := map[string]int{}
			for _, r := range s.Requests() {
				seen[r.Method+" "+r.URL] = r.Status
			}
			if seen["GET "+other.URL+"/blob"] != http.StatusForbidden || len(seen) != 3 || len(other.Requests()) != 0 {
				t.Errorf("recorded %v, and the other sandbox %v", seen, other.Requests())
			}
			if _, err := os.Stat(s.Getenv("AZURE_AUTH_LOCATION")); !errors.Is(err, os.ErrNotExist) {
				t.Errorf("the credentials file after Close: %v", err)
			}
		})
	}
}

func TestInMemoryHonoursContexts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, sandbox.InMemory, sandbox.Options{Speed: 1})
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		began := time.Now()
		_, err := putGroup(ctx, s, s.Cloud.OwnerToken(), "slow")
		if waited := time.Since(began); !errors.Is(err, context.DeadlineExceeded) || waited != 50*time.Millisecond {
			t.Errorf("after %s: %v", waited, err)
		}

		_, err = putGroup(ctx, s, s.Cloud.OwnerToken(), "late")
		time.Sleep(time.Minute)
		if _, made := s.Cloud.Get(groups + "late"); made || err == nil {
			t.Errorf("a request whose context had ended: made %t, %v", made, err)
		}
	})
}

func TestInstallerRunsInProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, dir := start(t, sandbox.InMemory, sandbox.Options{Speed: 1}), installDir(t, installConfig)
		args := []string{"create", "manifests", "--dir", dir}
		var log strings.Builder
		if s.Installer(args, nil, io.Discard, io.Discard) == 0 {
			t.Fatal("it succeeded before the VNet existed")
		}
		if err := s.Seed(dir); err != nil {
			t.Fatal(err)
		}
		if s.Installer(args, []string{"AZURE_AUTH_LOCATION=" + filepath.Join(dir, "none.json")}, io.Discard, io.Discard) == 0 {
			t.Fatal("it succeeded without credentials")
		}
		if code := s.Installer(args, nil, &log, &log); code != 0 {
			t.Fatalf("exit %d: %s", code, &log)
		}
	})
}

func TestContributorOnlyWritesOnlyWhereEachClusterGoes(t *testing.T) {
	s := start(t, sandbox.InMemory, sandbox.Options{ContributorOnly: true})
	for _, group := range []string{"cluster", "second"} {
		if err := s.Seed(installDir(t, strings.Replace(installConfig, "Name: cluster", "Name: "+group, 1))); err != nil {
			t.Fatal(err)
		}
	}
	token := signIn(t, s)
	for group, want := range map[string]int{"cluster": 200, "second": 200, "net": 403, "new": 403} {
		if status, err := putGroup(t.Context(), s, token, group); status != want {
			t.Errorf("%s: status %d, want %d; %v", group, status, want, err)
		}
	}
}

func TestProxyRefusesAndRecords(t *testing.T) {
	s, other := start(t, sandbox.Listen, sandbox.Options{}), start(t, sandbox.Listen, sandbox.Options{})
	proxy, err := url.Parse(s.Getenv("https_proxy"))
	if err != nil {
		t.Fatal(err)
	}
	via := &http.Transport{Proxy: http.ProxyURL(proxy), DisableKeepAlives: true}
	plain := other.Getenv("http_proxy")
	if _, _, err := send(t.Context(), via, "GET", other.URL, "", ""); err == nil || !strings.Contains(err.Error(), "Forbidden") {
		t.Errorf("a tunnel: %v", err)
	}
	if status, _, err := send(t.Context(), via, "GET", plain+"/a?sig=secret", "", ""); status != http.StatusForbidden {
		t.Errorf("a plain request: %d, %v", status, err)
	}
	got := s.Requests()
	if len(got) != 2 || got[0].Method != "CONNECT" || got[0].URL != other.URL || got[1].URL != plain+"/a" || len(other.Requests()) != 0 {
		t.Errorf("recorded %v, and the target %v", got, other.Requests())
	}
}
