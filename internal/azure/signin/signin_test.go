package signin

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/upi-azure/upi/internal/problem"
)

var (
	withSecret  = []string{"AZURE_CLIENT_SECRET=" + secret}
	inGitHub    = []string{"ACTIONS_ID_TOKEN_REQUEST_URL=" + origin + "/github?api-version=2.0", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=" + runnerToken}
	inPipelines = []string{"SYSTEM_OIDCREQUESTURI=" + origin + "/pipelines", "SYSTEM_ACCESSTOKEN=" + runnerToken, "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID=connection"}
)

// armCaller is a new Resource Manager client, as a function that makes one request.
func armCaller(t *testing.T, s *Session) func() {
	c, err := arm.NewClient("test", "v1.0.0", s.Credential, &arm.ClientOptions{ClientOptions: s.ClientOptions()})
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		req, _ := runtime.NewRequest(t.Context(), http.MethodGet, c.Endpoint()+"/subscriptions")
		if resp, err := c.Pipeline().Do(req); err != nil || resp.StatusCode != http.StatusOK {
			t.Errorf("at %s: %v, %v", time.Now(), resp, err)
		}
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// onMachineWithIdentity gives the chain a managed identity, served by the mock. MSAL reads the real environment.
func onMachineWithIdentity(t *testing.T) []string {
	t.Setenv("IDENTITY_ENDPOINT", origin+"/identity")
	t.Setenv("IDENTITY_HEADER", "header")
	return []string{"IDENTITY_ENDPOINT=" + origin + "/identity", "AZURE_TOKEN_CREDENTIALS=prod"}
}

func TestOpenSaysWhoAndWhere(t *testing.T) {
	s := newEntra(t, withSecret...).mustOpen("")
	if want := "service principal " + client + ", from environment"; s.Principal.String() != want || s.Subscription != subscription {
		t.Errorf("got %q in %s, want %q", s.Principal, s.Subscription, want)
	}
	if p := s.Principal; p.ObjectID != "object" || p.Tenant != tenant || p.Type() != "ServicePrincipal" {
		t.Errorf("principal %+v", p)
	}
	if c := s.Cloud; c.BlobSuffix != "blob.core.test" || c.KeyVaultSuffix != "vault.test" || c.Audience != "https://arm.test/" {
		t.Errorf("cloud %+v", c)
	}
}

func TestFederatedSignInOutlastsItsAssertions(t *testing.T) {
	for name, settings := range map[string][]string{"github": inGitHub, "azure-pipelines": inPipelines} {
		t.Run(name, func(t *testing.T) {
			settings := append(onMachineWithIdentity(t), settings...)
			synctest.Test(t, func(t *testing.T) {
				e := newEntra(t, settings...)
				e.faults = mathrand.New(mathrand.NewPCG(1, 1))
				s := e.mustOpen("")
				if s.Principal.Source != name || s.Principal.ClientID != client {
					t.Fatalf("signed in as %s", s.Principal)
				}
				call := armCaller(t, s)
				for end := time.Now().Add(90 * time.Minute); time.Now().Before(end); time.Sleep(20 * time.Second) {
					call()
				}
				if e.tokens != 2 {
					t.Errorf("%d tokens in 90 minutes, want 2", e.tokens)
				}
				for _, ev := range e.events {
					if strings.Contains(ev.Message, runnerToken) || strings.Contains(ev.Message, "e30.") {
						t.Errorf("a token in %q", ev.Message)
					}
				}
			})
		})
	}
}

func TestManagedIdentityServesWhenNothingIsAheadOfIt(t *testing.T) {
	s := newEntra(t, onMachineWithIdentity(t)...).mustOpen("")
	if s.Principal.Source != "managed-identity" || s.Principal.Name != "the-runners-identity" {
		t.Errorf("signed in as %s", s.Principal)
	}
}

func TestABrokenSourceDoesNotFallThroughToAnotherIdentity(t *testing.T) {
	for name, c := range map[string]struct {
		settings []string
		class    problem.Class
		want     string
	}{
		"wrong secret":         {[]string{"AZURE_CLIENT_SECRET=wrong-secret"}, problem.Failed, "AADSTS7000215: Invalid client secret provided. (check"},
		"wrong runner token":   {[]string{inGitHub[0], "ACTIONS_ID_TOKEN_REQUEST_TOKEN=wrong-secret"}, problem.Failed, "id-token: write"},
		"unmapped token":       {[]string{inPipelines[0], inPipelines[2]}, problem.BadInput, "$(System.AccessToken)"},
		"missing token file":   {[]string{"AZURE_FEDERATED_TOKEN_FILE=" + filepath.Join(t.TempDir(), "none")}, problem.Failed, "AZURE_FEDERATED_TOKEN_FILE"},
		"missing certificate":  {[]string{"AZURE_CLIENT_CERTIFICATE_PATH=" + filepath.Join(t.TempDir(), "none.pem")}, problem.Failed, "none.pem"},
		"unknown chain filter": {[]string{"AZURE_TOKEN_CREDENTIALS=Nonsense"}, problem.BadInput, "AZURE_TOKEN_CREDENTIALS"},
		"plain endpoint":       {[]string{"UPI_ARM_ENDPOINT=http://127.0.0.1"}, problem.BadInput, "UPI_ARM_ENDPOINT"},
		"wrong endpoint":       {[]string{"UPI_ARM_ENDPOINT=" + origin + "/elsewhere"}, problem.Failed, "cannot read the endpoints"},
	} {
		t.Run(name, func(t *testing.T) {
			settings := append(onMachineWithIdentity(t), c.settings...)
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				_, err := newEntra(t, settings...).open("")
				wantProblem(t, err, c.class, c.want)
				if strings.Contains(err.Error(), "wrong-secret") || time.Since(start) != 0 {
					t.Errorf("after %s: %v", time.Since(start), err)
				}
			})
		})
	}
}

func TestAuthPinsOneSource(t *testing.T) {
	dir := t.TempDir()
	file := write(t, filepath.Join(dir, "sp.json"), fmt.Sprintf(`{"tenantId":%q,"clientId":%q,"clientSecret":%q}`, tenant, client, secret))
	token := write(t, filepath.Join(dir, "token"), jwt(map[string]any{"exp": time.Now().Add(time.Hour).Unix()})+"\n")
	e := newEntra(t, append(inGitHub, "AZURE_CLIENT_SECRET=wrong", "AZURE_AUTH_LOCATION="+file, "AZURE_FEDERATED_TOKEN_FILE="+token)...)
	for _, auth := range []string{"github", "installer-file", "workload-identity"} {
		if got := e.mustOpen(auth).Principal.Source; got != auth {
			t.Errorf("--auth %s signed in from %s", auth, got)
		}
	}
	_, err := e.open("azure-pipelines")
	wantProblem(t, err, problem.BadInput, "--auth azure-pipelines", "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID is not set")
	_, err = e.open("password")
	wantProblem(t, err, problem.BadInput, "installer-file")
}

func TestTheInstallersFileIsTheLastResort(t *testing.T) {
	home := t.TempDir()
	e := newEntra(t, "HOME="+home, "AZURE_SUBSCRIPTION_ID=")
	_, err := e.open("")
	wantProblem(t, err, problem.Failed, "found no credential", "osServicePrincipal.json", "az login")

	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	bundle := write(t, filepath.Join(home, "sp.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	write(t, filepath.Join(home, ".azure", "osServicePrincipal.json"),
		fmt.Sprintf(`{"subscriptionId":%q,"tenantId":%q,"clientId":%q,"clientSecret":"loses","clientCertificate":%q}`, subscription, tenant, client, bundle))
	if s := e.mustOpen(""); s.Principal.Source != "installer-file" || s.Subscription != subscription {
		t.Errorf("signed in as %s", s.Principal)
	}
}

func TestTheAzureCLIIsAskedForTheSubscriptionsTenant(t *testing.T) {
	if _, err := os.Stat("/bin/sh"); err != nil {
		t.Skip("the stand-in for az is a shell script")
	}
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	e := newEntra(t, "AZURE_TOKEN_CREDENTIALS=dev")
	_, err := e.open("")
	wantProblem(t, err, problem.Failed, "found no credential", "cli: ", "powershell: ")

	script := fmt.Sprintf(`#!/bin/sh
case "$*" in *"--subscription %s"*) echo '{"accessToken":%q,"expires_on":4102444800}' ;; *) exit 1 ;; esac
`, subscription, jwt(map[string]any{"upn": "admin@example.com", "scp": "user_impersonation"}))
	if err := os.WriteFile(filepath.Join(bin, "az"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	if s := e.mustOpen(""); s.Principal.Source != "cli" || s.Principal.Type() != "User" {
		t.Errorf("signed in as %s", s.Principal)
	}
}

func TestSubscriptionOrder(t *testing.T) {
	id := func(digit string) string { return strings.Repeat(digit, 8) + subscription[8:] }
	home := t.TempDir()
	e := newEntra(t, append(withSecret, "HOME="+home, "AZURE_SUBSCRIPTION_ID=")...)
	want := func(option, want string) {
		t.Helper()
		if got, err := findSubscription(option, func(name string) string { return e.env[name] }); err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	_, err := e.open("")
	wantProblem(t, err, problem.BadInput, "no subscription is named")
	write(t, filepath.Join(home, ".azure", "azureProfile.json"), "\ufeff"+`{"subscriptions":[{"id":"other"},{"id":"`+id("4")+`","isDefault":true}]}`)
	want("", id("4"))
	file := write(t, filepath.Join(home, ".azure", "osServicePrincipal.json"), `{"clientSecret": hunter2}`)
	_, err = e.open("")
	if wantProblem(t, err, problem.BadInput, file); strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%v quotes the file", err)
	}
	write(t, file, `{"subscriptionId":"`+id("5")+`"}`)
	want("", id("5"))
	e.env["AZURE_SUBSCRIPTION_ID"] = id("6")
	want("", id("6"))
	want(id("A"), id("a"))
	e.env["AZURE_SUBSCRIPTION_ID"] = "Production/../x"
	_, err = e.open("")
	wantProblem(t, err, problem.BadInput, "AZURE_SUBSCRIPTION_ID")
}

func TestSignInSurvivesOneFaultInFive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(300) {
			e := newEntra(t, withSecret...)
			e.faults = mathrand.New(mathrand.NewPCG(seed, 0))
			armCaller(t, e.mustOpen(""))()
		}
	})
}

func TestManyCallersShareOneSlowFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEntra(t, withSecret...)
		e.slow = 10 * time.Second
		s := e.mustOpen("")
		time.Sleep(2 * time.Hour)
		var wg sync.WaitGroup
		for range 8 {
			call := armCaller(t, s)
			for range 16 {
				wg.Go(call)
			}
		}
		storage := policy.TokenRequestOptions{Scopes: []string{"https://storage.test/.default"}}
		wg.Go(func() {
			if _, err := s.Credential.GetToken(t.Context(), storage); err != nil {
				t.Error(err)
			}
		})
		synctest.Wait()
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := s.Credential.GetToken(impatient, storage); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a waiting caller got %v", err)
		}
		wg.Wait()
		if e.tokens != 3 {
			t.Errorf("%d tokens, want the first and one for each scope", e.tokens)
		}
	})
}

func TestAnOutageIsRiddenOutOnTheOldToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEntra(t, withSecret...)
		s := e.mustOpen("")
		scope := policy.TokenRequestOptions{Scopes: []string{s.Cloud.scope()}}
		e.down = true
		time.Sleep(55*time.Minute + time.Second)
		if token, err := s.Credential.GetToken(t.Context(), scope); err != nil || !live(token.Token) {
			t.Errorf("with five minutes left: %v", err)
		}
		time.Sleep(5 * time.Minute)
		_, err := s.Credential.GetToken(t.Context(), scope)
		wantProblem(t, err, problem.Failed, "503", "again later")
		e.down = false
		armCaller(t, s)()
	})
}

func TestOnlyAMetadataServiceCountsAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for status, want := range map[int]bool{http.StatusBadRequest: true, http.StatusBadGateway: false, 0: false} {
			f := finder{session: &Session{Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
				if status == 0 {
					return nil, Sleep(r.Context(), time.Hour)
				}
				return reply(r, status, ""), nil
			})}}
			start := time.Now()
			if got := f.isMetadataService(t.Context(), "127.0.0.1"); got != want || time.Since(start) > time.Second {
				t.Errorf("status %d: %v after %s", status, got, time.Since(start))
			}
		}
	})
}

func TestPrincipalOf(t *testing.T) {
	for want, token := range map[string]string{
		"user admin@example.com":      jwt(map[string]any{"upn": "admin@example.com", "scp": "user_impersonation", "appid": "the-cli"}),
		"user live.com#a@example.com": jwt(map[string]any{"unique_name": "live.com#a@example.com", "idtyp": "user"}),
		"service principal id-ci":     jwt(map[string]any{"appid": client, "xms_mirid": "/subscriptions/s/userAssignedIdentities/id-ci"}),
		"an unnamed principal":        "opaque",
	} {
		if got := principalOf(token, "cli").Label(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
