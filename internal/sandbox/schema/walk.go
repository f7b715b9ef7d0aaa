package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// walker follows a JSON value through one file's types. It follows the value because the types form cycles.
type walker struct {
	file        []node
	partial     bool // required fields may be left out
	expressions bool // a string in brackets stands for any value
	findings    []Finding
}

func (w *walker) report(fault Fault, path, format string, args ...any) {
	w.findings = append(w.findings, Finding{fault, path, fmt.Sprintf(format, args...)})
}

func (w *walker) value(path string, at ref, value any) {
	if text, ok := value.(string); ok && w.expressions && isExpression(text) {
		return
	}
	switch n := w.file[at]; n.Kind {
	case "ObjectType":
		if fields, ok := as[map[string]any](w, path, value, "an object"); ok {
			w.object(path, n.Name, n.Properties, n.AdditionalProperties, fields)
		}
	case "DiscriminatedObjectType":
		if fields, ok := as[map[string]any](w, path, value, "an object"); ok {
			w.variant(path, n, fields)
		}
	case "ArrayType":
		if items, ok := as[[]any](w, path, value, "an array"); ok {
			w.within(path, "length", int64(len(items)), n.MinLength, n.MaxLength)
			for i, item := range items {
				w.value(fmt.Sprintf("%s[%d]", path, i), n.ItemType, item)
			}
		}
	case "UnionType":
		w.enum(path, n, value)
	case "StringLiteralType":
		w.oneOf(path, value, []string{n.Value})
	case "StringType":
		w.text(path, n, value)
	case "IntegerType":
		w.integer(path, n, value)
	case "BooleanType":
		as[bool](w, path, value, "true or false")
	case "AnyType":
	default:
		w.report(UnknownType, path, "the data uses %s, which this checker does not know", n.Kind)
	}
}

func as[T any](w *walker, path string, value any, want string) (T, bool) {
	typed, ok := value.(T)
	if !ok {
		w.report(WrongType, path, "want %s", want)
	}
	return typed, ok
}

func (w *walker) object(path, name string, properties map[string]property, others *ref, fields map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if properties[key].Flags&(flagRequired|flagReadOnly) == flagRequired && fields[key] == nil && !w.partial {
			w.report(Missing, join(path, key), "%s requires it", name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		p, known := properties[key]
		switch {
		case !known && others == nil:
			w.report(UnknownField, join(path, key), "%s has no such field", name)
		case fields[key] == nil:
		case !known:
			w.value(join(path, key), *others, fields[key])
		case p.Flags&flagReadOnly != 0:
			w.report(ReadOnly, join(path, key), "Azure sets it")
		default:
			w.value(join(path, key), p.Type, fields[key])
		}
	}
}

func (w *walker) variant(path string, n node, fields map[string]any) {
	tag, _ := fields[n.Discriminator].(string)
	at, ok := n.Elements.variants[tag]
	if !ok {
		w.report(BadValue, join(path, n.Discriminator), "%q is no kind of %s", tag, n.Name)
		return
	}
	properties := map[string]property{}
	maps.Copy(properties, n.BaseProperties)
	maps.Copy(properties, w.file[at].Properties)
	w.object(path, n.Name, properties, nil, fields)
}

// enum treats open enums as closed, since a value outside one is nearly always a typo. The list of VM sizes is stale, though.
func (w *walker) enum(path string, n node, value any) {
	if strings.HasSuffix(path, ".vmSize") {
		as[string](w, path, value, "a string")
		return
	}
	var allowed []string
	for _, member := range n.Elements.members {
		if w.file[member].Kind == "StringLiteralType" {
			allowed = append(allowed, w.file[member].Value)
		}
	}
	w.oneOf(path, value, allowed)
}

func (w *walker) oneOf(path string, value any, allowed []string) {
	text, ok := as[string](w, path, value, "a string")
	if ok && !slices.ContainsFunc(allowed, func(each string) bool { return strings.EqualFold(each, text) }) {
		w.report(BadValue, path, "%q is none of %s", text, strings.Join(allowed, ", "))
	}
}

// text never quotes the value, which may be a secret.
func (w *walker) text(path string, n node, value any) {
	text, ok := as[string](w, path, value, "a string")
	if !ok {
		return
	}
	w.within(path, "length", int64(utf8.RuneCountInString(text)), n.MinLength, n.MaxLength)
	// Patterns that look ahead or behind are beyond Go's regexp, and go unchecked.
	if pattern, err := regexp.Compile(n.Pattern); err == nil && !pattern.MatchString(text) {
		w.report(BadValue, path, "does not match %s", n.Pattern)
	}
}

func (w *walker) integer(path string, n node, value any) {
	number, _ := value.(json.Number)
	whole, err := number.Int64()
	if err != nil {
		w.report(WrongType, path, "want a whole number")
		return
	}
	w.within(path, "value", whole, n.MinValue, n.MaxValue)
}

func (w *walker) within(path, what string, got int64, least, most *int64) {
	if least != nil && got < *least {
		w.report(BadValue, path, "%s %d is under %d", what, got, *least)
	}
	if most != nil && got > *most {
		w.report(BadValue, path, "%s %d is over %d", what, got, *most)
	}
}

// isExpression follows ARM's rule that a doubled opening bracket makes the string literal.
func isExpression(text string) bool {
	return strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "[[") && strings.HasSuffix(text, "]")
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}
