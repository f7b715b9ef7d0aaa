package signin

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"

	"github.com/upi-azure/upi/internal/event"
	"github.com/upi-azure/upi/internal/problem"
)

func put(ctx context.Context, s *Session, target string) (*http.Response, error) {
	req, err := runtime.NewRequest(ctx, http.MethodPut, target)
	if err == nil {
		err = req.SetBody(streaming.NopCloser(strings.NewReader("body")), "text/plain")
	}
	if err != nil {
		return nil, err
	}
	return s.AnonymousPipeline().Do(req)
}

func TestRetryBounds(t *testing.T) {
	status := func(code int, headers ...string) transportFunc {
		return func(r *http.Request) (*http.Response, error) { return reply(r, code, "", headers...), nil }
	}
	failure := func(err error) transportFunc {
		return func(*http.Request) (*http.Response, error) { return nil, err }
	}
	for name, c := range map[string]struct {
		answer      transportFunc
		tries       int
		least, most time.Duration
	}{
		"lasting fault":     {status(500), 13, 90 * time.Second, 3 * time.Minute},
		"refusal":           {status(403), 1, 0, 0},
		"throttled":         {status(429, "Retry-After", "17"), 71, 19 * time.Minute, 20 * time.Minute},
		"long Retry-After":  {status(429, "Retry-After", "900"), 2, 15 * time.Minute, 15 * time.Minute},
		"endless wait":      {status(503, "Retry-After", "86400"), 1, 0, 0},
		"wait in ms":        {status(503, "retry-after-ms", "250", "Retry-After", "9"), 13, 3 * time.Second, 3 * time.Second},
		"wait until a date": {status(503, "Retry-After", "Sat, 01 Jan 2000 00:05:00 GMT"), 13, 6 * time.Minute, 8 * time.Minute},
		"unknown host":      {failure(&net.DNSError{IsNotFound: true}), 5, 5 * time.Second, 10 * time.Second},
		"hung server":       {func(r *http.Request) (*http.Response, error) { return nil, Sleep(r.Context(), time.Hour) }, 10, 20 * time.Minute, 23 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tries, start := 0, time.Now()
				s := &Session{PollInterval: 2 * time.Second, Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
					tries++
					return c.answer(r)
				})}
				_, _ = put(t.Context(), s, origin)
				if took := time.Since(start); tries != c.tries || took < c.least || took > c.most {
					t.Errorf("%d tries in %s", tries, took)
				}
			})
		})
	}
}

func TestThousandsOfRequestsSurviveOneFaultInFive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random, faults, retries := rand.New(rand.NewPCG(1, 2)), 0, 0
		s := &Session{PollInterval: 2 * time.Second, Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
			if body, _ := io.ReadAll(r.Body); string(body) != "body" {
				t.Errorf("a try carried %q", body)
			}
			if random.IntN(5) > 0 {
				return reply(r, 200, ""), nil
			}
			faults++
			return reply(r, 503, `{"error":{"code":"ServerBusy"}}`), nil
		})}
		ctx := WithTask(t.Context(), event.Sink(func(e event.Event) {
			if e.Type == event.TypeRetry && e.Subject == "vm a" && strings.Contains(e.Message, "503 Service Unavailable (ServerBusy)") {
				retries++
			}
		}).Task("vm a", ""))
		for range 10000 {
			if resp, err := put(ctx, s, origin); err != nil || resp.StatusCode != 200 {
				t.Fatal(resp, err)
			}
		}
		if retries != faults {
			t.Errorf("%d retry events for %d faults", retries, faults)
		}
	})
}

func TestSignaturesReachNoEventOrError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen strings.Builder
		broken := false
		s := &Session{PollInterval: time.Second, Events: func(e event.Event) { seen.WriteString(e.Message + "\n") },
			Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
				if broken {
					return nil, io.ErrUnexpectedEOF
				}
				return reply(r, 201, "", "x-ms-correlation-request-id", "abc"), nil
			})}
		const target = "https://SECRET:SECRET@127.0.0.1/a?api-version=1&sig=SECRET&h=SECRET"
		_, _ = put(t.Context(), s, target)
		if want := "PUT https://127.0.0.1/a?api-version=1: 201 Created in 0s, correlation ID abc\n"; seen.String() != want {
			t.Errorf("logged %q", seen.String())
		}
		broken = true
		_, err := put(t.Context(), s, target)
		wire, ok := errors.AsType[*url.Error](err)
		if !ok || wire.URL != "https://127.0.0.1/a" || strings.Contains(seen.String()+err.Error(), "SECRET") {
			t.Errorf("%v\n%s", err, &seen)
		}
	})
}

func TestTransportTrustsTheBundle(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	try := func(bundle string) error {
		transport, err := NewTransport(func(name string) string { return map[string]string{"UPI_CA_BUNDLE": bundle}[name] })
		if err != nil {
			return err
		}
		s := &Session{Transport: transport, Events: func(e event.Event) {
			if e.Type == event.TypeRetry {
				t.Errorf("retried: %s", e.Message)
			}
		}}
		defer s.Close()
		_, err = put(t.Context(), s, server.URL)
		return err
	}
	if err := try(""); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("without the bundle: %v", err)
	}
	path := filepath.Join(t.TempDir(), "ca.pem")
	wantProblem(t, try(path), problem.BadInput, "UPI_CA_BUNDLE")
	wantProblem(t, try(write(t, path, "text")), problem.BadInput, "holds no certificate")
	if err := try(write(t, path, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))); err != nil {
		t.Error(err)
	}
}

func TestTransportPicksTheProxy(t *testing.T) {
	transport, err := NewTransport(func(name string) string {
		return map[string]string{"https_proxy": "http://127.0.0.1:3128", "NO_PROXY": ".inside.test"}[name]
	})
	if err != nil {
		t.Fatal(err)
	}
	for host, want := range map[string]bool{"arm.test": true, "a.inside.test": false} {
		proxy, _ := transport.(*http.Transport).Proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: host}})
		if (proxy != nil) != want {
			t.Errorf("%s goes through %v", host, proxy)
		}
	}
}
