package cloud

import (
	"encoding/json"
	"strings"
)

// Doc is a JSON object, such as a resource. Its readers take a dotted path
// ("properties.subnet.id") and give the zero value for whatever is absent.
// What they return shares memory with the Doc.
type Doc map[string]any

// obj spells a nested JSON object.
type obj = map[string]any

// At returns the value at path, or nil.
func (d Doc) At(path string) any {
	for {
		name, rest, more := strings.Cut(path, ".")
		if !more {
			return d[name]
		}
		d, path = asDoc(d[name]), rest
	}
}

// Str returns the string at path.
func (d Doc) Str(path string) string {
	s, _ := d.At(path).(string)
	return s
}

// Bool reports whether the value at path is true.
func (d Doc) Bool(path string) bool {
	b, _ := d.At(path).(bool)
	return b
}

// Int returns the number at path.
func (d Doc) Int(path string) int {
	switch n := d.At(path).(type) {
	case float64:
		return int(n)
	case int:
		return n
	}
	return 0
}

// Doc returns the object at path.
func (d Doc) Doc(path string) Doc { return asDoc(d.At(path)) }

// Docs returns the objects in the array at path.
func (d Doc) Docs(path string) []Doc {
	var docs []Doc
	for _, item := range d.list(path) {
		if doc := asDoc(item); doc != nil {
			docs = append(docs, doc)
		}
	}
	return docs
}

// Strs returns the strings in the array at path.
func (d Doc) Strs(path string) []string {
	var strs []string
	for _, item := range d.list(path) {
		if s, ok := item.(string); ok {
			strs = append(strs, s)
		}
	}
	return strs
}

// Set stores a copy of value at path, making the objects on the way.
func (d Doc) Set(path string, value any) {
	name, rest, more := strings.Cut(path, ".")
	if !more {
		d[name] = cloneValue(value)
		return
	}
	if asDoc(d[name]) == nil {
		d[name] = obj{}
	}
	asDoc(d[name]).Set(rest, value)
}

// Append adds a copy of value to the array at path.
func (d Doc) Append(path string, value any) { d.Set(path, append(d.list(path), value)) }

// Clone returns a deep copy made only of the types that encoding/json decodes to.
func (d Doc) Clone() Doc { return asDoc(cloneValue(d)) }

func (d Doc) list(path string) []any {
	items, _ := d.At(path).([]any)
	return items
}

func (d Doc) has(path string) bool { return d.At(path) != nil }

// is compares as Azure compares names and enumerations: without regard to case.
func (d Doc) is(path, want string) bool { return strings.EqualFold(d.Str(path), want) }

// fill stores each value whose path holds nothing yet.
func (d Doc) fill(defaults obj) {
	for path, value := range defaults {
		if !d.has(path) {
			d.Set(path, value)
		}
	}
}

func (d Doc) remove(paths ...string) {
	for _, path := range paths {
		if i := strings.LastIndexByte(path, '.'); i >= 0 {
			delete(d.Doc(path[:i]), path[i+1:])
		} else {
			delete(d, path)
		}
	}
}

func asDoc(value any) Doc {
	switch v := value.(type) {
	case obj:
		return v
	case Doc:
		return v
	}
	return nil
}

func cloneValue(value any) any {
	switch v := value.(type) {
	case nil, string, bool, float64:
		return v
	case int:
		return float64(v)
	case Doc:
		return cloneValue(obj(v))
	case obj:
		copied := make(obj, len(v))
		for name, item := range v {
			copied[name] = cloneValue(item)
		}
		return copied
	case []any:
		return cloneList(v)
	case []string:
		return cloneList(v)
	case []Doc:
		return cloneList(v)
	}
	var decoded any
	if data, err := json.Marshal(value); err != nil || json.Unmarshal(data, &decoded) != nil {
		panic("cloud: a Doc can hold only what JSON can")
	}
	return decoded
}

func cloneList[T any](items []T) []any {
	copied := make([]any, len(items))
	for i, item := range items {
		copied[i] = cloneValue(item)
	}
	return copied
}
