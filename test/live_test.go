//go:build live

package test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// TestLive installs and destroys a real cluster, from the configs in UPI_LIVE_CONFIG, with your sign-in and installer.
func TestLive(t *testing.T) {
	source := os.Getenv("UPI_LIVE_CONFIG")
	if source == "" || os.Getenv("CI") != "" {
		t.Fatal("this test costs money and never runs in CI; to run it, set UPI_LIVE_CONFIG to a folder with an install-config.yaml")
	}
	if _, err := os.Stat(filepath.Join(source, ".upi")); err == nil {
		t.Fatal("that folder belongs to a prepared cluster, which this test would destroy; name one that holds only configs")
	}
	// Not t.TempDir: after a failed destroy, this is what finishes the job.
	dir, err := os.MkdirTemp("", "upi-live-")
	if err == nil {
		err = os.CopyFS(dir, os.DirFS(source))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("the install directory is %s", dir)
	upi := func(args ...string) []byte {
		var out bytes.Buffer
		cmd := exec.Command(program(t, "upi"), append(args, "--dir", dir, "--store", "", "--verbose")...)
		cmd.Stdout, cmd.Stderr = io.MultiWriter(&out, os.Stdout), os.Stderr
		if err := cmd.Run(); err != nil {
			t.Fatalf("upi %v: %v", args, err)
		}
		return out.Bytes()
	}
	upi("check")
	defer func() {
		upi("destroy", "--yes")
		var left struct{ Resources []json.RawMessage }
		if err := json.Unmarshal(upi("destroy", "--dry-run", "--output", "json"), &left); err != nil || len(left.Resources) > 0 {
			t.Errorf("left behind: %s (%v)", left.Resources, err)
		}
	}()
	upi("install")
	upi("plan", "--exit-code")
	upi("deploy")
	upi("diagnose")
}
