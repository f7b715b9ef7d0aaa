package ignition

import (
	"encoding/json"
	"fmt"
)

// members is a JSON object whose values pass through untouched.
type members map[string]json.RawMessage

// change rewrites one member, which starts as value if it is absent.
func change[T any](object members, key string, value T, edit func(T) (T, error)) (err error) {
	if raw := object[key]; raw != nil && string(raw) != "null" {
		if err := json.Unmarshal(raw, &value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	if value, err = edit(value); err == nil {
		object[key], err = json.Marshal(value)
	}
	return err
}
