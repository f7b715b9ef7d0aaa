package manifests

import "strings"

// object is a Kubernetes object or a part of one. A missing part is a nil object, which reads as
// empty and ignores writes, so that a field which a release lacks needs no case of its own.
type object map[string]any

func (o object) child(path ...string) object {
	for _, key := range path {
		o, _ = o[key].(map[string]any)
	}
	return o
}

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o object) set(key string, value any) {
	if o != nil {
		o[key] = value
	}
}

// replace sets a field only where it has a value already.
func (o object) replace(key, value string) {
	if o.text(key) != "" {
		o[key] = value
	}
}

// is matches by API group too: operators have their own kinds called DNS and Machine.
func (o object) is(group, kind string) bool {
	ownGroup, _, grouped := strings.Cut(o.text("apiVersion"), "/")
	if !grouped {
		ownGroup = ""
	}
	return ownGroup == group && o.text("kind") == kind
}

func (o object) name() string { return o.child("metadata").text("name") }

func (o object) isNamed(kind, namespace, name string) bool {
	return o.is("", kind) && o.child("metadata").text("namespace") == namespace && o.name() == name
}

// items is the content of a List, and empty for anything else.
func (o object) items() (items []object) {
	if !strings.HasSuffix(o.text("kind"), "List") {
		return nil
	}
	list, _ := o["items"].([]any)
	for _, each := range list {
		item, ok := each.(map[string]any)
		if !ok {
			return nil
		}
		items = append(items, item)
	}
	return items
}

const (
	configGroup  = "config.openshift.io"
	machineGroup = "machine.openshift.io"
)

func (o object) isInfrastructure() bool { return o.is(configGroup, "Infrastructure") }

func (o object) isMachineSet() bool { return o.is(machineGroup, "MachineSet") }

func (o object) isCloudConfig() bool {
	return o.isNamed("ConfigMap", "openshift-config", "cloud-provider-config")
}
