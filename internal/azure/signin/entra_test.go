package signin

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/upi-azure/upi/internal/event"
	"github.com/upi-azure/upi/internal/problem"
)

const (
	origin       = "https://127.0.0.1:8443"
	tenant       = "11111111-1111-4111-8111-111111111111"
	client       = "22222222-2222-4222-8222-222222222222"
	subscription = "33333333-3333-4333-8333-333333333333"
	secret       = "the-client-secret"
	runnerToken  = "the-runner-token"
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func reply(r *http.Request, status int, body string, headers ...string) *http.Response {
	resp := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: r}
	for i := 0; i < len(headers); i += 2 {
		resp.Header.Set(headers[i], headers[i+1])
	}
	return resp
}

func jwt(claims map[string]any) string {
	payload, _ := json.Marshal(claims)
	return "e30." + base64.RawURLEncoding.EncodeToString(payload) + ".c2ln"
}

// live reports whether a token of jwt's has not expired.
func live(token string) bool {
	var claims struct{ Exp int64 }
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return false
	}
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	return json.Unmarshal(payload, &claims) == nil && time.Now().Unix() < claims.Exp
}

// entra plays, in memory, a cloud's metadata and sign-in, both CI systems' issuers, and a Resource Manager that checks tokens.
type entra struct {
	t    *testing.T
	env  map[string]string
	slow time.Duration

	mu     sync.Mutex
	faults *rand.Rand
	down   bool
	tokens int
	events []event.Event
}

func newEntra(t *testing.T, settings ...string) *entra {
	e := &entra{t: t, env: map[string]string{
		"UPI_ARM_ENDPOINT": origin, "AZURE_SUBSCRIPTION_ID": subscription, "AZURE_TENANT_ID": tenant, "AZURE_CLIENT_ID": client,
		// No test may reach the sources that probe the machine.
		"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
	}}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		e.env[name] = value
	}
	return e
}

func (e *entra) open(auth string) (*Session, error) {
	return Open(e.t.Context(), Options{
		Auth: auth, Getenv: func(name string) string { return e.env[name] }, Transport: e, PollInterval: 2 * time.Second,
		Events: func(ev event.Event) {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.events = append(e.events, ev)
		},
	})
}

func (e *entra) mustOpen(auth string) *Session {
	e.t.Helper()
	s, err := e.open(auth)
	if err != nil {
		e.t.Fatal(err)
	}
	return s
}

func (e *entra) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Hostname() != "127.0.0.1" {
		e.t.Errorf("a request left the mock: %s", r.URL.Host)
		return reply(r, http.StatusForbidden, ""), nil
	}
	if strings.HasSuffix(r.URL.Path, "/token") {
		if err := Sleep(r.Context(), e.slow); err != nil {
			return nil, err
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.down {
		return reply(r, http.StatusServiceUnavailable, ""), nil
	}
	if e.faults != nil {
		switch e.faults.IntN(15) {
		case 0:
			return nil, io.ErrUnexpectedEOF
		case 1:
			return reply(r, http.StatusInternalServerError, "oops"), nil
		case 2:
			return reply(r, http.StatusTooManyRequests, "", "Retry-After", "7"), nil
		}
	}
	w := httptest.NewRecorder()
	status, body := e.answer(r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.WriteString(body)
	resp := w.Result()
	resp.Request = r
	return resp, nil
}

func (e *entra) answer(r *http.Request) (int, string) {
	query := r.URL.Query()
	assertion := jwt(map[string]any{"exp": time.Now().Add(5 * time.Minute).Unix()})
	fromRunner := r.Header.Get("Authorization") == "Bearer "+runnerToken
	switch r.Method + " " + r.URL.Path {
	case "GET /metadata/endpoints":
		return 200, `{"authentication":{"loginEndpoint":"` + origin + `","audiences":["https://arm.test/"]},"suffixes":{"storage":"core.test","keyVaultDns":"vault.test"}}`
	case "GET /" + tenant + "/v2.0/.well-known/openid-configuration":
		return 200, fmt.Sprintf(`{"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","issuer":"%[1]s/v2.0"}`, origin+"/"+tenant)
	case "POST /" + tenant + "/token":
		if r.FormValue("client_secret") != secret && !live(r.FormValue("client_assertion")) {
			return 401, `{"error":"invalid_client","error_description":"AADSTS7000215: Invalid client secret provided.\r\nTrace ID: 1"}`
		}
		return 200, e.issue(client)
	case "GET /identity":
		return 200, e.issue("the-runners-identity")
	case "GET /github":
		if fromRunner && query.Get("audience") == "api://AzureADTokenExchange" && query.Get("api-version") == "2.0" {
			return 200, `{"value":"` + assertion + `"}`
		}
	case "POST /pipelines":
		if fromRunner && query.Get("serviceConnectionId") == "connection" && query.Get("api-version") == "7.1" {
			return 200, `{"oidcToken":"` + assertion + `"}`
		}
	case "GET /subscriptions":
		if live(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
			return 200, "{}"
		}
	}
	return 401, "{}"
}

func (e *entra) issue(app string) string {
	e.tokens++
	token := jwt(map[string]any{"exp": time.Now().Add(time.Hour).Unix(), "appid": app, "oid": "object", "tid": tenant, "idtyp": "app"})
	return `{"token_type":"Bearer","expires_in":3600,"access_token":"` + token + `"}`
}

func wantProblem(t *testing.T, err error, class problem.Class, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	got, problems := problem.From(err)
	if got != class || problems[0].Remedy == "" {
		t.Errorf("class %d, remedy %q; want class %d and a remedy", got, problems[0].Remedy, class)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}
