package resource

import "strings"

// Merge is the body that sets what want says and keeps all else that the resource has.
func Merge(t *Type, want, have Doc) Doc {
	body := have.Without(t.ReadOnly)
	for _, key := range []string{"id", "name", "type", "systemData"} {
		delete(body, key)
	}
	dropBookkeeping(map[string]any(body))
	merge("", map[string]any(DocOf(want)), map[string]any(body))
	return body
}

// Without is a copy that lacks these paths under properties.
func (d Doc) Without(paths []string) Doc {
	rest := DocOf(d)
	for _, path := range paths {
		drop(rest["properties"], strings.Split(path, "."))
	}
	return rest
}

func merge(key string, want, have any) any {
	switch want := want.(type) {
	case map[string]any:
		// A rule has fields that exclude each other, so half of an old one must not stay.
		if object, ok := have.(map[string]any); ok && key != "securityRules" {
			for key, value := range want {
				name, old := field(object, key)
				object[name] = merge(key, value, old)
			}
			return object
		}
	case []any:
		if list, ok := have.([]any); ok && holdsChildren(want) {
			for _, child := range want {
				if i := indexOfChild(list, child); i >= 0 {
					list[i] = merge(key, child, list[i])
				} else {
					list = append(list, child)
				}
			}
			return list
		}
	}
	return want
}

func drop(value any, path []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			drop(item, path)
		}
	case map[string]any:
		if len(path) == 1 {
			delete(value, path[0])
		} else {
			drop(value[path[0]], path[1:])
		}
	}
}

// dropBookkeeping removes what Azure adds to every resource and child.
func dropBookkeeping(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropBookkeeping(item)
		}
	case map[string]any:
		if _, isChild := value["properties"]; isChild {
			delete(value, "type")
		}
		for key, item := range value {
			switch key {
			case "etag", "provisioningState", "resourceGuid":
				delete(value, key)
			case "tags", "metadata":
			default:
				dropBookkeeping(item)
			}
		}
	}
}
