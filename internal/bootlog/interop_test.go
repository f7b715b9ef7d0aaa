//go:build interop

package bootlog

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/upi-azure/upi/internal/testenv"
)

// ignite runs the real Ignition's fetch stage on a pointer, and returns its log once it ends or has met that many errors.
// Each line is given an uptime half a minute after the last, as if the machine had been at it for long.
func ignite(t *testing.T, replace string, errors int) []byte {
	dir := t.TempDir()
	pointer := filepath.Join(dir, "pointer.ign")
	if err := os.WriteFile(pointer, []byte(`{"ignition":{"version":"3.2.0","config":{"replace":{`+replace+`}}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithTimeout(t.Context(), 20*time.Second)
	defer stop()
	cmd := exec.CommandContext(ctx, testenv.Tool(t, "ignition"), "--platform", "file", "--stage", "fetch", "--root", dir, "--log-to-stdout",
		"--config-cache", filepath.Join(dir, "cache"), "--state-file", filepath.Join(dir, "state"), "--neednet", filepath.Join(dir, "neednet"))
	cmd.Env = []string{"IGNITION_CONFIG_FILE=" + pointer}
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var serial []byte
	for lines, uptime := bufio.NewScanner(out), 5; errors > 0 && lines.Scan(); uptime += 30 {
		serial = fmt.Appendf(serial, "[%5d.000000] ignition[1]: %s\r\n", uptime, lines.Text())
		if strings.Contains(lines.Text(), "GET error") {
			errors--
		}
	}
	stop()
	_ = cmd.Wait() // failure is what is being tested
	return serial
}

// serve gives each status in turn, and the last one from then on.
func serve(t *testing.T, body string, statuses ...int) string {
	var served atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(statuses[min(int(served.Add(1)), len(statuses))-1])
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return source(server.URL)
}

func source(server string) string {
	return fmt.Sprintf(`"source":"%s/c/bootstrap.ign?sp=r&sig=c2lnbmF0dXJl"`, server)
}

func hangsUp(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(server.Close)
	return source(server.URL)
}

func serveTLS(t *testing.T, notAfter time.Time) string {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{NotBefore: notAfter.Add(-24 * time.Hour), NotAfter: notAfter, IPAddresses: []net.IP{{127, 0, 0, 1}}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return source(server.URL)
}

func TestInteropIgnitionsOwnWords(t *testing.T) {
	const good = `{"ignition":{"version":"3.2.0"}}`
	for name, c := range map[string]struct {
		role    Role
		replace string
		want    Cause
		loads   bool
	}{
		"good":          {Bootstrap, serve(t, good, 200), "", true},
		"good at last":  {Master, serve(t, good, 500, 503, 200), "", true},
		"refused":       {Bootstrap, serve(t, "", 403), SASRefused, false},
		"missing":       {Bootstrap, serve(t, "", 404), BlobMissing, false},
		"hash":          {Bootstrap, serve(t, good, 200) + `,"verification":{"hash":"sha512-` + strings.Repeat("0", 128) + `"}`, WrongHash, false},
		"spec 2":        {Bootstrap, serve(t, `{"ignition":{"version":"2.2.0"}}`, 200), WrongSpec, false},
		"not a config":  {Bootstrap, serve(t, "<html>", 200), IgnitionFailed, false},
		"unreachable":   {Bootstrap, hangsUp(t), BlobUnreachable, false},
		"only waiting":  {Master, hangsUp(t), "", false},
		"expired":       {Master, serveTLS(t, time.Now().Add(-time.Hour)), ExpiredCertificates, false},
		"another's TLS": {Master, serveTLS(t, time.Now().Add(time.Hour)), UntrustedServer, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			serial := ignite(t, c.replace, 3)
			got, _ := Diagnose(serial, Context{VM: "demo", Role: c.role})
			if got.Cause != c.want || NeverLoaded(serial) == c.loads || strings.Contains(got.Problem.Error(), "c2lnbmF0dXJl") {
				t.Errorf("got %q, never loaded %v: %v\n%s", got.Cause, NeverLoaded(serial), got.Problem, serial)
			}
		})
	}
}
