// Package testenv finds what tests need from outside the project.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Root is the top of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Data is a path among the real inputs kept beside the checkout. Without them the test is skipped, except in CI.
func Data(t testing.TB, path string) string {
	t.Helper()
	dir := filepath.Join(Root(), "..", "shared", "data")
	if _, err := os.Stat(dir); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("CI needs the real inputs: %v", err)
		}
		t.Skipf("no real inputs at %s", dir)
	}
	return filepath.Join(dir, filepath.FromSlash(path))
}

// Tool is the path of a real program that an interop test needs.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v; run this test with make interop, which installs it", err)
	}
	return path
}
