package cloud

import "maps"

func (c *Cloud) patch(r *request) (*reply, *Error) {
	e := c.entry(r.at.id)
	if k, p := c.kindOf(r.at); p != nil || k.extension {
		return nil, refuse(405, "MethodNotAllowed", "The resource type '%s' does not support PATCH.", r.at.typ)
	} else if e == nil {
		return nil, c.notFound(r.at)
	}
	parent, err := c.parentFor(r, e.kind, e.path)
	if err != nil {
		return nil, err
	}
	if err := r.precondition(e.kind, e); err != nil {
		return nil, err
	}
	p := protocol{takes: usualLatency}
	if e.kind.patch != nil {
		p = *e.kind.patch
	}
	w := c.newWrite(r, e.kind, e.path, parent, e.doc.Clone())
	// The network provider's PATCH reads nothing but tags.
	if e.kind.etag != weakETag && (len(r.doc.Doc("properties")) > 0 || r.doc.has("sku") || r.doc.has("identity")) {
		merge(w.doc, r.doc)
		w.envelope()
		w.check(r.whileBusy(e, editing))
		return w.commit(p, e.id, false)
	}
	if r.doc.has("tags") {
		if err := c.retag(r, e, r.doc.Doc("tags")); err != nil {
			return nil, err
		}
	}
	if p.status == 0 || e.op != nil {
		return ok(c.view(e))
	}
	return w.answer(e, p, e.id, false), nil
}

// merge applies a JSON merge patch, in which tags and metadata are replaced whole.
func merge(doc, patch Doc) {
	for name, value := range patch {
		switch {
		case value == nil:
			delete(doc, name)
		case asDoc(value) != nil && asDoc(doc[name]) != nil && name != "tags" && name != "metadata":
			merge(asDoc(doc[name]), asDoc(value))
		default:
			doc[name] = cloneValue(value)
		}
	}
}

// retag replaces a resource's tags, subject to policy, and leaves its state alone.
func (c *Cloud) retag(r *request, e *entry, tags Doc) *Error {
	if !e.kind.tracked {
		return refuse(400, "TagsNotSupported", "The resource type '%s' does not support tags.", e.kind.typ)
	}
	if err := r.whileBusy(e, editing); err != nil {
		return err
	}
	doc := e.doc.Clone()
	doc.Set("tags", tags)
	if err := c.enforce(e.path, doc); err != nil {
		return err
	}
	if err := checkTags(e.kind.typ, doc.Doc("tags")); err != nil {
		return err
	}
	e.doc = doc
	c.touch(e)
	return nil
}

// serveTags is the Tags API.
func (c *Cloud) serveTags(r *request) (*reply, *Error) {
	e := c.entry(r.at.parent)
	if e == nil {
		return nil, c.notFound(parsePath(r.at.parent))
	}
	if r.method != "GET" {
		tags, err := editTags(r, maps.Clone(e.doc.Doc("tags")))
		if err == nil {
			err = c.retag(r, e, tags)
		}
		if err != nil {
			return nil, err
		}
	}
	return ok(obj{"id": r.at.id, "name": "default", "type": "Microsoft.Resources/tags", "properties": obj{"tags": e.doc.Doc("tags").Clone()}})
}

func editTags(r *request, tags Doc) (Doc, *Error) {
	given, operation := r.doc.Doc("properties.tags"), r.doc.Str("operation")
	switch {
	case r.method != "PATCH" || same(operation, "Replace") || tags == nil:
		return given, nil
	case !oneOf(operation, "Merge", "Delete"):
		return nil, refuse(400, "InvalidRequestContent", "The tag operation '%s' is not Merge, Replace or Delete.", operation)
	}
	for name, value := range given {
		delete(tags, keyIn(tags, name))
		if same(operation, "Merge") {
			tags[name] = value
		}
	}
	return tags, nil
}
