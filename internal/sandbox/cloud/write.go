package cloud

import (
	"reflect"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// write is a resource on its way into the store. It keeps the first refusal,
// so that a provider's rules read as a list.
type write struct {
	*request
	c       *Cloud
	kind    *kind
	at      path
	doc     Doc
	old     *entry // nil on a create
	before  Doc    // old's document
	parent  *entry
	part    string // the ID of the one part that the request names
	links   []link
	err     *Error
	failure *Error // with which the operation will end
}

func (c *Cloud) newWrite(r *request, k *kind, at path, parent *entry, body Doc) *write {
	w := &write{request: r, c: c, kind: k, at: at, doc: body, parent: parent, old: c.entry(at.id)}
	switch {
	case w.old != nil:
		w.at, w.before = w.old.path, w.old.doc
	case parent != nil && at.nested:
		w.at = parsePath(parent.id + "/" + lastSegment(k.typ) + "/" + at.name)
	case parent != nil && !k.extension:
		w.at = parsePath(parent.id + "/providers/" + k.typ + "/" + at.name)
	}
	return w
}

func (w *write) check(err *Error) {
	if w.err == nil {
		w.err = err
	}
}

// need refuses the write with 400 unless ok.
func (w *write) need(ok bool, code, format string, args ...any) {
	if !ok {
		w.check(refuse(400, code, format, args...))
	}
}

// fixed refuses a change to fields that are set at creation.
func (w *write) fixed(fields ...string) {
	for _, field := range fields {
		was, is := w.before.At(field), w.doc.At(field)
		if text, ok := is.(string); w.old == nil || reflect.DeepEqual(was, is) || ok && w.before.is(field, text) {
			continue
		}
		err := refuse(409, "PropertyChangeNotAllowed", "Changing property '%s' is not allowed.", strings.TrimPrefix(field, "properties."))
		err.target = field
		w.check(err)
	}
}

// keep carries a value that the provider chose over from the earlier document.
func (w *write) keep(field string, first any) {
	if w.before.has(field) {
		first = w.before.At(field)
	}
	w.doc.Set(field, first)
}

func (w *write) keepGUID(field string) { w.keep(field, uuid.NewString()) }

// inherit takes fields that the request leaves out from the earlier document.
func (w *write) inherit(fields ...string) {
	for _, field := range fields {
		if !w.doc.has(field) && w.before.has(field) {
			w.doc.Set(field, w.before.At(field))
		}
	}
}

func (w *write) location() string { return w.doc.Str("location") }

// linked checks the caller's right to use another resource, and returns that if it exists.
func (w *write) linked(id, typ, verb string) (*entry, Doc) {
	if !same(parsePath(id).typ, typ) || !strings.HasPrefix(id, "/") {
		w.need(false, "LinkedInvalidPropertyId", "Property id '%s' is invalid. Expected the fully qualified ID of a %s.", id, typ)
		return nil, nil
	}
	if action := typ + "/" + verb; !w.c.may(w.who, action, id) {
		w.check(refuse(403, "LinkedAuthorizationFailed",
			"The client '%s' with object id '%s' has permission to perform action '%s/write' on scope '%s'; however, it does not have permission to perform action(s) '%s' on the linked scope(s) '%s' or the linked scope(s) are invalid.",
			ClientID, w.who, w.kind.typ, w.at.id, action, id))
	}
	return w.c.find(id)
}

// hold records a reference, which shows on its target and may keep it from being deleted.
func (w *write) hold(from, to string) { w.links = append(w.links, link{from: from, to: fold(to)}) }

var envelopeFields = []string{"id", "name", "type", "etag", "location", "tags", "properties", "sku", "kind", "zones", "plan", "identity",
	"managedBy", "managedByExtended", "extendedLocation", "systemData", "placement", "resources"}

// envelope does what Resource Manager does before a provider sees a write.
func (w *write) envelope() {
	for _, field := range sortedKeys(w.doc) {
		w.need(slices.Contains(envelopeFields, field), "InvalidRequestContent",
			"The request content was invalid and could not be deserialized: Could not find member '%s' on object of type 'ResourceDefinition'.", field)
	}
	w.check(w.kind.name.check(w.at.name))
	w.doc.remove("etag", "systemData", "properties.provisioningState")
	w.doc["id"], w.doc["name"], w.doc["type"] = w.at.id, w.at.name, w.kind.typ
	if w.doc.Doc("properties") == nil {
		w.doc["properties"] = obj{}
	}
	if len(w.doc.list("zones")) == 0 {
		w.doc.remove("zones")
	}
	if !w.kind.tracked {
		w.doc.remove("tags", "location")
	} else if w.place(); w.doc.Doc("tags") == nil {
		w.doc["tags"] = obj{}
	}
	if w.who != admin {
		w.check(w.c.enforce(w.at, w.doc))
	}
	w.check(checkTags(w.kind.typ, w.doc.Doc("tags")))
}

func (w *write) place() {
	location := regionName(w.location())
	w.doc["location"] = location
	w.need(location != "", "LocationRequired", "The location property is required for this definition.")
	w.need(w.kind.global == (location == "global") && (w.kind.global || regionOf(location) != nil), "LocationNotAvailableForResourceType",
		"The provided location '%s' is not available for resource type '%s'.", location, w.kind.typ)
	if was := w.before.Str("location"); w.old != nil && was != location {
		code := "InvalidResourceLocation"
		if w.kind.typ == groupType {
			code = "InvalidResourceGroupLocation"
		}
		w.check(refuse(409, code, "The resource '%s' already exists in location '%s'. It cannot be created in location '%s'.", w.at.name, was, location))
	}
	w.checkZones(w.doc)
}

func (w *write) checkZones(doc Doc) {
	for _, zone := range doc.list("zones") {
		zones := regionOf(w.location()).zoneList()
		text, _ := zone.(string)
		w.need(len(zones) > 0, "LocationNotSupportAvailabilityZones", "The resource '%s' does not support availability zones at location '%s'.", w.at.id, w.location())
		w.need(slices.Contains(zones, text), "InvalidAvailabilityZone", "The zone '%v' is not one of %v in location '%s'.", zone, zones, w.location())
	}
}
