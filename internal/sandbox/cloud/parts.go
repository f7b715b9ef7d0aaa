package cloud

import "slices"

// subnetsKeptSince is the first API version in which a VNet PUT without subnets keeps them.
const subnetsKeptSince = "2023-09-01"

// nameParts gives each part its ID and type, and every list of parts a value.
func (w *write) nameParts() {
	for _, p := range w.kind.parts {
		field := "properties." + p.list
		if w.kind.typ == vnetType && w.apiVersion() >= subnetsKeptSince {
			w.inherit(field)
		}
		w.doc.Set(field, p.in(w.doc))
		seen := map[string]bool{}
		for _, item := range p.in(w.doc) {
			name := item.Str("name")
			w.check(networkName.check(name))
			w.need(!seen[fold(name)], "DuplicateResourceName", "Resource %s has two child resources with the same name (%s).", w.at.id, name)
			seen[fold(name)] = true
			item["id"], item["type"] = w.at.id+"/"+p.list+"/"+name, w.kind.typ+"/"+p.list
			item.remove("etag", "properties.provisioningState")
			if item.Doc("properties") == nil {
				item["properties"] = obj{}
			}
		}
	}
}

// writePart rewrites a parent with one part replaced or, if body is nil, left out.
func (c *Cloud) writePart(r *request, at path, p *part, body Doc) (*reply, *Error) {
	e := c.entry(at.parent)
	if e == nil {
		return nil, c.notFound(at)
	}
	if p.create == 0 && r.who != admin {
		return nil, refuse(405, "MethodNotAllowed", "%s can be changed only through their parent.", p.list)
	}
	parent, err := c.parentFor(r, e.kind, e.path)
	if err != nil {
		return nil, err
	}
	w := c.newWrite(r, e.kind, e.path, parent, e.doc.Clone())
	w.part = at.id
	items := p.in(w.doc)
	i := slices.IndexFunc(items, func(item Doc) bool { return item.is("name", at.name) })
	protocol, existing := e.kind.create, e
	protocol.takes = p.create
	switch {
	case body == nil && i < 0:
		return &reply{status: 204}, nil
	case body == nil:
		items, protocol = slices.Delete(items, i, i+1), e.kind.delete
		protocol.takes, protocol.state = p.delete, updating
	case i < 0:
		body["name"] = at.name
		items, existing = append(items, body), nil
	default:
		body["name"] = items[i]["name"]
		items[i] = body
	}
	w.doc.Set("properties."+p.list, items)
	w.check(r.precondition(e.kind, existing))
	w.check(r.whileBusy(e, editing))
	return w.commit(protocol, at.id, i < 0)
}

// lost returns the parts in a list that this write takes away.
func (w *write) lost(list string) []Doc {
	kept := w.doc.Docs("properties." + list)
	return slices.DeleteFunc(w.before.Docs("properties."+list), func(item Doc) bool { return named(kept, item.Str("name")) != nil })
}
