package config

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// conform holds a node to its shape and rewrites it in canonical form: keys and choices in their
// proper case, scalars typed, empty fields gone. What it rejects becomes absent.
func (f *findings) conform(n *node, s *shape) {
	if s.kind == tagsShape && n.kind == mapping {
		f.conformTags(n)
		return
	}
	if s.kind == jsonShape && n.kind == mapping {
		encoded, _ := json.Marshal(n.plain()) // maps, slices and strings always encode
		n.kind, n.value, n.children = text, string(encoded), nil
	}
	if s.kind == opaqueShape {
		f.checkAllText(n)
		return
	}
	if n.kind == text || n.kind == literal {
		if n.value = strings.TrimSpace(n.value); n.value == "" {
			n.kind = absent
		}
		f.checkText(n, s.secret)
	}
	switch {
	case !n.present():
	case s.kind == objectShape && n.kind == mapping:
		f.conformObject(n, s)
	case s.kind == objectShape || s.kind == tagsShape:
		f.reject(n, "must be a mapping", "write its fields below it, indented, as \"key: value\" and without a dash")
	case s.kind == listShape:
		f.conformList(n, s)
	case n.kind == list || n.kind == mapping:
		f.reject(n, "must be a single value, not a list or a mapping", "write the value after the colon, and check the indentation of the lines below")
	case s.kind == boolShape:
		f.conformBool(n)
	case s.kind == numberShape:
		f.conformNumber(n, s)
	default:
		f.conformText(n, s)
	}
}

func (f *findings) reject(n *node, cause, remedy string) {
	f.fail(n.at, cause, remedy)
	n.kind, n.value, n.children = absent, "", nil
}

func (f *findings) conformObject(n *node, s *shape) {
	for _, child := range n.children {
		key, known := s.fieldNamed(child.key)
		if !known {
			child.at = fieldOf(n.at, keyLabel(child.key), child.at.Line)
			f.unknownKey(n, child, s)
			continue
		}
		child.key, child.at = key, fieldOf(n.at, key, child.at.Line)
		f.conform(child, s.fields[key])
	}
	n.children = slices.DeleteFunc(n.children, func(child *node) bool { return !child.present() })
}

func (s *shape) fieldNamed(written string) (key string, known bool) {
	for key := range s.fields {
		if strings.EqualFold(key, written) {
			return key, true
		}
	}
	return "", false
}

func (f *findings) conformList(n *node, s *shape) {
	if n.kind != list {
		if n.kind == mapping || s.item.kind != textShape {
			f.reject(n, "must be a list", "start each entry with \"- \"")
			return
		}
		n.kind, n.value, n.children = list, "", []*node{{kind: text, value: n.value, at: n.at}}
	}
	for i, item := range n.children {
		item.at = itemOf(n.at, i, item.at.Line)
		if item.kind == literal && strings.Contains(item.value, " - ") {
			f.reject(item, "runs into the entry below it", "line up the dashes of the list; if this is one value, put it in quotes")
		}
		if f.conform(item, s.item); !item.present() {
			f.fail(item.at, "is an empty entry", "fill it in, or remove its dash")
		}
	}
}

func (f *findings) conformTags(n *node) {
	for _, tag := range n.children {
		tag.at = fieldOf(n.at, keyLabel(tag.key), tag.at.Line)
		if tag.kind == list || tag.kind == mapping {
			f.reject(tag, "must be text, not a list or a mapping", "put the value in quotes")
		}
		tag.kind = text
		f.checkText(&node{value: tag.key, at: tag.at}, false)
		f.checkText(tag, false)
	}
}

func (f *findings) conformBool(n *node) {
	switch strings.ToLower(n.value) {
	case "true", "yes", "y", "on":
		n.kind, n.value = literal, "true"
	case "false", "no", "n", "off":
		n.kind, n.value = literal, "false"
	default:
		f.reject(n, show(n.value)+" is neither true nor false", "write true or false")
	}
}

// conformNumber reads decimal only: to the installer's parser, 0120 would be 80.
func (f *findings) conformNumber(n *node, s *shape) {
	value, err := strconv.Atoi(strings.TrimSuffix(n.value, ".0"))
	if err != nil || value < s.min || value > s.max {
		f.reject(n, fmt.Sprintf("%s is not a whole number from %d to %d", show(n.value), s.min, s.max), "write digits only, within that range")
		return
	}
	n.kind, n.value = literal, strconv.Itoa(value)
}

func (f *findings) conformText(n *node, s *shape) {
	n.kind = text
	if len(s.choices) == 0 {
		return
	}
	for _, choice := range s.choices {
		if strings.EqualFold(choice, n.value) {
			n.value = choice
			return
		}
	}
	f.reject(n, show(n.value)+" is not a value that it takes", "write "+anyOf(s.choices))
}

// The placeholders of shells, envsubst, GitHub Actions, Azure Pipelines and Red Hat's samples.
var placeholder = regexp.MustCompile(`\$\{\{[^}]*\}\}|\$\{[A-Za-z_][^}]*\}|^\$[A-Za-z_]\w*$|\$\([A-Za-z_][\w.]*\)|^<[a-zA-Z][\w -]*>$`)

// checkText rejects what a template or an editor left behind.
func (f *findings) checkText(n *node, secret bool) {
	found := placeholder.FindString(n.value)
	switch {
	case found != "" && secret && found != n.value:
		f.reject(n, "holds a placeholder that was not filled in", fillPlaceholder)
	case found != "":
		f.reject(n, show(found)+" is a placeholder that was not filled in", fillPlaceholder)
	case strings.ContainsRune(n.value, '\ufffd') && !secret:
		f.reject(n, "holds a character that is not UTF-8", "save the file as UTF-8")
	case strings.IndexAny(n.value, "“”‘’„") == 0:
		f.reject(n, "is in typographic quotes, which YAML takes as part of the value", "use straight quotes")
	}
}

func (f *findings) checkAllText(n *node) {
	f.checkText(n, true)
	for _, child := range n.children {
		f.checkAllText(child)
	}
}

// plain is a node as encoding/json takes it, with every scalar a string.
func (n *node) plain() any {
	switch n.kind {
	case mapping:
		values := map[string]any{}
		for _, child := range n.children {
			values[child.key] = child.plain()
		}
		return values
	case list:
		values := make([]any, len(n.children))
		for i, child := range n.children {
			values[i] = child.plain()
		}
		return values
	default:
		return n.value
	}
}
