package ignition

import "encoding/json"

// WithSpecOf gives a pointer config the spec of an older one. After an upgrade, the cluster writes its
// pointers in a spec that the image from the day of the install refuses; the fields that they use are the same.
func WithSpecOf(pointer, older []byte) ([]byte, error) {
	model, err := Parse(older)
	if err != nil {
		return nil, err
	}
	current, err := Parse(pointer)
	switch {
	case err != nil:
		return nil, err
	case current.Spec == model.Spec:
		return pointer, nil
	case current.Spec[0] != model.Spec[0]: // specs 2 and 3 name those fields differently
		return older, nil
	}
	var config members
	if err := json.Unmarshal(pointer, &config); err != nil {
		return nil, err
	}
	err = change(config, "ignition", members{}, func(section members) (members, error) {
		return section, change(section, "version", "", func(string) (string, error) { return model.Spec, nil })
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(config)
}
