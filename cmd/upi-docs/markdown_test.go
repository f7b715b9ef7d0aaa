package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/upi-azure/upi/internal/cli"
	"github.com/upi-azure/upi/internal/testenv"
)

func TestTheCommittedReferenceIsCurrent(t *testing.T) {
	committed, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "commands.md"))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(committed), markdown(cli.Root())); diff != "" {
		t.Errorf("run make docs:\n%s", diff)
	}
}
