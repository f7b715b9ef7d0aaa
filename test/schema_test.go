package test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/upi-azure/upi/internal/sandbox/schema"
	"github.com/upi-azure/upi/internal/testenv"
)

var loadTypes = sync.OnceValues(func() (*schema.Types, error) {
	return schema.Load(filepath.Join(testenv.Root(), "..", "shared", "data", "azure-schemas"))
})

// microsoftTypes is nil outside CI if the type data is absent.
func microsoftTypes(t testing.TB) *schema.Types {
	t.Helper()
	types, err := loadTypes()
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	}
	if err != nil {
		return nil
	}
	return types
}

// The SDK sends a gallery API version that is newer than the published type data.
var knownGalleryVersion = strings.NewReplacer("2026-03-03", "2025-12-03").Replace

// checkBodies holds every request body so far to Microsoft's type data.
func (w world) checkBodies() (checked int) {
	w.Helper()
	types := microsoftTypes(w.T)
	for _, r := range w.Requests() {
		if types == nil || r.Body == nil {
			continue
		}
		checked++
		for _, finding := range types.Request(r.Method, knownGalleryVersion(r.URL), []byte(knownGalleryVersion(string(r.Body)))) {
			w.Errorf("%s %s: %s", r.Method, r.URL, finding)
		}
	}
	return checked
}
