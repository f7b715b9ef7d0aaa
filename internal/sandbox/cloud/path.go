package cloud

import (
	"maps"
	"slices"
	"strings"
)

const groupType = "Microsoft.Resources/resourceGroups"

// path is a Resource Manager URL path, taken apart.
type path struct {
	id           string // without the tail
	subscription string
	group        string
	namespace    string
	typ          string // full, as spelt; empty for a subscription
	name         string
	parent       string // the parent resource, or else the scope
	nested       bool   // parent is a resource of the same provider
	tail         string // a final segment without a name: a collection or an action
}

func parsePath(text string) path {
	var p path
	rest := strings.FieldsFunc(text, func(r rune) bool { return r == '/' })
	inProvider := false
	for ; len(rest) >= 2; rest = rest[2:] {
		word, name := rest[0], rest[1]
		switch {
		case p.id == "" && same(word, "subscriptions"):
			word, p.subscription, p.name = "subscriptions", name, name
		case p.typ == "" && same(word, "resourceGroups"):
			word, p.group, p.name, p.typ, p.parent = "resourceGroups", name, name, groupType, p.id
		case same(word, "providers"):
			word, p.namespace, p.typ, p.name, p.parent, p.nested = "providers", name, name, "", p.id, false
			inProvider = true
		case inProvider:
			p.typ, p.name, inProvider = p.typ+"/"+word, name, false
		default:
			p.typ, p.name, p.parent, p.nested = p.typ+"/"+word, name, p.id, true
		}
		p.id += "/" + word + "/" + name
	}
	if len(rest) == 1 {
		p.tail = rest[0]
	}
	return p
}

// route is the folded type and tail, by which requests are told apart.
func (p path) route() string {
	if p.tail == "" {
		return fold(p.typ)
	}
	return fold(p.typ + ":" + p.tail)
}

// owner is the resource or scope that a collection or an action belongs to.
func (p path) owner() string {
	if p.name == "" {
		return p.parent
	}
	return p.id
}

// member is the path of some member of the collection at p.
func (p path) member() path { return parsePath(p.id + "/" + p.tail + "/any") }

// inNetworkProvider leaves out DNS, which shares the namespace and nothing else.
func (p path) inNetworkProvider() bool {
	return same(p.namespace, "Microsoft.Network") && !strings.Contains(fold(p.route()), "dnszones")
}

func (p path) subscriptionID() string { return "/subscriptions/" + p.subscription }
func (p path) groupID() string        { return p.subscriptionID() + "/resourceGroups/" + p.group }

func fold(s string) string  { return strings.ToLower(s) }
func same(a, b string) bool { return strings.EqualFold(a, b) }

// within reports whether id is scope or lies under it.
func within(id, scope string) bool {
	scope = strings.TrimSuffix(scope, "/")
	return len(id) >= len(scope) && (len(id) == len(scope) || id[len(scope)] == '/') && same(id[:len(scope)], scope)
}

func lastSegment(id string) string { return id[strings.LastIndexByte(id, '/')+1:] }

func oneOf(s string, choices ...string) bool {
	return slices.ContainsFunc(choices, func(choice string) bool { return same(s, choice) })
}

func sortedKeys[M ~map[string]V, V any](m M) []string { return slices.Sorted(maps.Keys(m)) }

// named returns the document with that name, or nil.
func named(docs []Doc, name string) Doc {
	for _, doc := range docs {
		if doc.is("name", name) {
			return doc
		}
	}
	return nil
}
