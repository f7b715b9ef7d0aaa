package ignition

import (
	"encoding/json"
	"fmt"
	"slices"
)

// These units pull the release and run the temporary control plane. A drop-in for one that a release lacks does nothing.
var consoleUnits = []string{"node-image-pull.service", "release-image.service", "bootkube.service"}

var consoleDropIn = map[string]string{
	"name":     "90-upi-console.conf",
	"contents": "[Service]\nStandardOutput=journal+console\nStandardError=journal+console\n",
}

// WithConsoleLogs has the bootstrap machine's own units write to the serial console as well as the journal.
// Otherwise a failing image pull could be seen only over SSH, which a private cluster does not have.
func WithConsoleLogs(bootstrap []byte) ([]byte, error) {
	var config members
	if err := json.Unmarshal(bootstrap, &config); err != nil {
		return nil, fmt.Errorf("not an Ignition config: %w", err)
	}
	err := change(config, "systemd", members{}, func(systemd members) (members, error) {
		return systemd, change(systemd, "units", nil, withDropIns)
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(config)
}

func withDropIns(units []members) ([]members, error) {
	for _, name := range consoleUnits {
		quoted := json.RawMessage(`"` + name + `"`)
		i := slices.IndexFunc(units, func(unit members) bool { return string(unit["name"]) == string(quoted) })
		if i < 0 {
			i, units = len(units), append(units, members{"name": quoted})
		}
		err := change(units[i], "dropins", nil, func(dropIns []map[string]string) ([]map[string]string, error) {
			return append(dropIns, consoleDropIn), nil
		})
		if err != nil {
			return nil, err
		}
	}
	return units, nil
}
