package ignition

import (
	"strings"
	"testing"
)

func TestConsoleLogsAddToWhatIsThere(t *testing.T) {
	for _, systemd := range []string{``, `,"systemd":null`, `,"systemd":{"units":[{"name":"bootkube.service","contents":"[Unit]","dropins":[{"name":"theirs.conf","contents":"[Unit]"}]}]}`} {
		changed := must(WithConsoleLogs([]byte(`{"ignition":{"version":"3.2.0"},"passwd":{"users":[{"name":"core"}]}` + systemd + `}`)))
		text := string(changed)
		if _, err := Parse(changed); err != nil || strings.Count(text, "90-upi-console.conf") != 3 || strings.Count(text, "bootkube.service") != 1 ||
			!strings.Contains(text, `"name":"core"`) || strings.Contains(systemd, "theirs") != strings.Contains(text, "theirs.conf") {
			t.Errorf("%v: %s", err, text)
		}
	}
}

func TestANewerPointerGetsTheImagesSpec(t *testing.T) {
	const pointer = `{"ignition":{"config":{"merge":[{"source":"https://api-int.example.com:22623/config/worker"}]},"version":"3.5.0"}}`
	if got := string(must(WithSpecOf([]byte(pointer), []byte(`{"ignition":{"version":"3.2.0"}}`)))); got != strings.Replace(pointer, "3.5.0", "3.2.0", 1) {
		t.Error(got)
	}
}
