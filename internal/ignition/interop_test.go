//go:build interop

package ignition

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/upi-azure/upi/internal/config"
	"github.com/upi-azure/upi/internal/testenv"
)

func saved(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pointer.ign")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestInteropIgnitionValidateAcceptsThePointer(t *testing.T) {
	for _, spec := range []string{"3.0.0", "3.1.0", "3.2.0"} {
		data := must(must(Parse(configWith(spec, nil))).Pointer("https://example.com/bootstrap.ign?sp=r&sig=x", behindProxy()))
		out, err := exec.CommandContext(t.Context(), testenv.Tool(t, "ignition-validate"), saved(t, data)).CombinedOutput()
		if err != nil || len(out) > 0 {
			t.Errorf("spec %s: %v: %s", spec, err, out)
		}
	}
}

// fetch runs the one stage of Ignition that changes nothing on the machine, and returns the config that it ends with.
func fetch(t *testing.T, pointer []byte) (fetched, log string, err error) {
	t.Helper()
	dir := t.TempDir()
	cache := filepath.Join(dir, "cache")
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "ignition"), "--platform", "file", "--stage", "fetch", "--log-to-stdout",
		"--root", dir, "--config-cache", cache, "--state-file", filepath.Join(dir, "state"), "--neednet", filepath.Join(dir, "neednet"))
	cmd.Env = append(os.Environ(), "IGNITION_CONFIG_FILE="+saved(t, pointer))
	out, err := cmd.CombinedOutput()
	data, _ := os.ReadFile(cache)
	return string(data), string(out), err
}

func TestInteropIgnitionFollowsThePointer(t *testing.T) {
	bootstrap := configWith("3.2.0", map[string]string{"/opt/openshift/proof": "x"})
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("sig") != "a+b" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = w.Write(bootstrap)
	}))
	defer server.Close()
	url := server.URL + "/bootstrap.ign?sp=r&sig=a%2Bb"
	// The server's certificate comes second, so that trusting only the first of a bundle would fail.
	serverCA := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	cluster := &config.Cluster{TrustBundle: certificate(time.Hour) + string(serverCA)}

	fetched, log, err := fetch(t, must(must(Parse(bootstrap)).Pointer(url, cluster)))
	if err != nil || !strings.Contains(fetched, "/opt/openshift/proof") {
		t.Errorf("%v: fetched %s\n%s", err, fetched, log)
	}

	other := must(Parse(configWith("3.2.0", nil)))
	fetched, log, err = fetch(t, must(other.Pointer(url, cluster)))
	if err == nil || fetched != "" || !strings.Contains(log, "hash verification failed") {
		t.Errorf("with the hash of another file: %v: fetched %s\n%s", err, fetched, log)
	}
}
