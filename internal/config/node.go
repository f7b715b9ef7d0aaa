package config

import (
	"slices"
	"strconv"
	"strings"

	"github.com/upi-azure/upi/internal/problem"
)

type nodeKind int

const (
	absent  nodeKind = iota // not written, null, or rejected
	text                    // a string
	literal                 // a number or a boolean; before conform, any unquoted scalar
	list
	mapping
)

// node is a YAML value with aliases expanded. Asking for a child that is not there gives an
// absent node that still has a place, so reading needs no nil checks.
type node struct {
	kind     nodeKind
	key      string // in its parent mapping
	value    string
	children []*node
	anchored bool
	at       problem.Place
}

func textNode(value string) *node { return &node{kind: text, value: value} }
func numberNode(value int) *node  { return &node{kind: literal, value: strconv.Itoa(value)} }

func (n *node) present() bool { return n.kind != absent }
func (n *node) filled() bool  { return n.value != "" || len(n.children) > 0 }
func (n *node) isTrue() bool  { return n.value == "true" }
func (n *node) isFalse() bool { return n.value == "false" }

// number is 0 for an absent node. conform has checked the range.
func (n *node) number() int {
	value, _ := strconv.Atoi(n.value)
	return value
}

func (n *node) numberOr(fallback int) int {
	if !n.present() {
		return fallback
	}
	return n.number()
}

// get follows a path such as "compute[0].platform.azure".
func (n *node) get(path string) *node {
	for step := range strings.SplitSeq(path, ".") {
		key, index, indexed := strings.Cut(step, "[")
		n = n.child(key)
		if i, err := strconv.Atoi(strings.TrimSuffix(index, "]")); indexed && err == nil {
			n = n.item(i)
		}
	}
	return n
}

func (n *node) child(key string) *node {
	for _, child := range n.children {
		if child.key == key {
			return child
		}
	}
	return &node{key: key, at: fieldOf(n.at, key, n.at.Line)}
}

func (n *node) item(i int) *node {
	if n.kind == list && i >= 0 && i < len(n.children) {
		return n.children[i]
	}
	return &node{at: itemOf(n.at, i, n.at.Line)}
}

// set puts a value at a path of keys, making the mappings on the way.
func (n *node) set(path string, value *node) {
	key, rest, deeper := strings.Cut(path, ".")
	if deeper {
		parent := n.child(key)
		parent.set(rest, value)
		value = parent
	}
	n.remove(key)
	value.key = key
	n.kind, n.children = mapping, append(n.children, value)
}

func (n *node) remove(path string) {
	if key, rest, deeper := strings.Cut(path, "."); deeper {
		n.child(key).remove(rest)
		return
	}
	n.children = slices.DeleteFunc(n.children, func(child *node) bool { return child.key == path })
}

func (n *node) clone() *node {
	twin := *n
	twin.children = make([]*node, len(n.children))
	for i, child := range n.children {
		twin.children[i] = child.clone()
	}
	return &twin
}

func fieldOf(parent problem.Place, key string, line int) problem.Place {
	if parent.Field != "" {
		key = parent.Field + "." + key
	}
	return problem.Place{File: parent.File, Line: line, Field: key}
}

func itemOf(parent problem.Place, index, line int) problem.Place {
	return problem.Place{File: parent.File, Line: line, Field: parent.Field + "[" + strconv.Itoa(index) + "]"}
}
