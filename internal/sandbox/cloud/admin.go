package cloud

import (
	"slices"
	"strings"
)

// The admin calls in this file skip sign-in, roles, locks, policy, latency, faults and the request
// record, and finish at once. The providers' validation and defaults apply. IDs ignore case.

// Get returns a copy of a resource as GET gives it. Parts of a resource (a subnet, a rule, a
// pool, a frontend, a NIC's IP configuration) can be read by their own IDs.
func (c *Cloud) Get(id string) (Doc, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	doc := c.read(id)
	return doc, doc != nil
}

// List returns the resources of a full type, such as "Microsoft.Network/privateDnsZones/virtualNetworkLinks",
// at or under scope, sorted by ID. An empty scope is the tenant; an empty type is every type.
// Groups are "Microsoft.Resources/resourceGroups".
func (c *Cloud) List(scope, resourceType string) []Doc {
	c.mu.Lock()
	defer c.mu.Unlock()
	types := []string{resourceType}
	if resourceType == "" {
		types = []string{subnetType}
		for _, k := range c.kinds {
			if !k.implicit {
				types = append(types, k.typ)
			}
		}
	}
	docs := []Doc{}
	for _, typ := range types {
		docs = append(docs, c.viewAll(scope, typ)...)
	}
	slices.SortFunc(docs, func(a, b Doc) int { return strings.Compare(fold(a.Str("id")), fold(b.Str("id"))) })
	return docs
}

func (c *Cloud) viewAll(scope, typ string) []Doc {
	k, p := c.kindOf(path{typ: typ})
	if k == nil {
		return nil
	}
	var docs []Doc
	for _, e := range c.ofType(k.typ, scope) {
		if p == nil {
			docs = append(docs, c.view(e))
		} else {
			docs = append(docs, p.in(c.view(e))...)
		}
	}
	return docs
}

// Resources returns every resource as GET gives it, sorted by ID: groups, subnets, containers,
// record sets and role assignments included.
func (c *Cloud) Resources() []Doc { return c.List("", "") }

// Put creates or replaces a resource and returns it. A group may be in any subscription, and
// a type that is not simulated is kept as it is given.
// A VM made this way has Succeeded at once; the Guest boots it if it has custom data.
func (c *Cloud) Put(id string, body Doc) (Doc, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	doc, err := c.adminPut(id, body)
	return doc, err.orNil()
}

func (c *Cloud) adminPut(id string, body Doc) (Doc, *Error) {
	at := parsePath(id)
	if at.subscription == "" || at.typ == "" || at.name == "" || at.tail != "" {
		return nil, refuse(400, "InvalidResourceId", "'%s' is not the ID of a resource.", id)
	}
	if k, _ := c.kindOf(at); k == nil {
		c.kinds[fold(at.typ)] = plainKind(at.typ)
	}
	if _, err := c.put(&request{who: admin, at: at}, at, body.Clone()); err != nil {
		return nil, err
	}
	c.subscriptions[fold(at.subscription)] = true
	return c.read(at.id), nil
}

// Update reads a resource, lets change edit it and writes it back, all in one step.
// change must not call the Cloud.
func (c *Cloud) Update(id string, change func(Doc)) (Doc, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	doc := c.read(id)
	if doc == nil {
		return nil, c.notFound(parsePath(id))
	}
	change(doc)
	doc, err := c.adminPut(id, doc)
	return doc, err.orNil()
}

// Delete removes a resource, or a group with its members. A missing one is no error.
func (c *Cloud) Delete(id string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, _ := c.find(id); e == nil {
		return nil
	}
	at := parsePath(id)
	_, err := c.delete(&request{who: admin, at: at}, at)
	return err.orNil()
}
