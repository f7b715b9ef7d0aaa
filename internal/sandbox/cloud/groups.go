package cloud

import (
	"slices"
	"time"
)

func groupKinds() []*kind {
	return []*kind{{
		typ: groupType, name: groupName, tracked: true,
		create: synchronous(3), delete: accepting(18, deleting).resultOnly().paced(15, 15, 15),
		busy: func(e *entry, _ change) *Error { return groupBeingDeleted(e) },
	}}
}

func groupBeingDeleted(group *entry) *Error {
	return refuse(409, "ResourceGroupBeingDeleted", "The resource group '%s' is in deprovisioning state and cannot perform this operation.", group.name)
}

func deletionBlocked(group *entry, causes []*Error) *Error {
	return refuse(409, "ResourceGroupDeletionBlocked", "Deletion of resource group '%s' failed as some resources could not be deleted.", group.name).because(causes...)
}

// sweep hands each member that may be deleted now to take, and returns why the others may not.
func (c *Cloud) sweep(parent *entry, take func(*entry)) (refusals []*Error) {
	for _, e := range parent.members() {
		if err := c.guard(admin, e); err != nil {
			refusals = slices.Concat(refusals, []*Error{err}, c.sweep(e, take))
		} else {
			take(e)
		}
	}
	return refusals
}

// emptyGroup goes round a group's members until they are gone or stuck.
func (c *Cloud) emptyGroup(group *entry, op *operation) {
	if group.op != op {
		return
	}
	if len(group.children) == 0 {
		op.finish(nil)
		c.remove(group)
		return
	}
	moving := false
	refusals := c.sweep(group, func(e *entry) {
		moving = true
		if e.state != deleting && !time.Now().Before(e.reserved) {
			c.beginDelete(&request{who: admin}, e)
		}
	})
	if !moving {
		c.cancel(group, deletionBlocked(group, refusals))
		group.settle()
		return
	}
	c.later(5*time.Second, func() { c.emptyGroup(group, op) })
}

func (c *Cloud) removeGroupNow(group *entry) *Error {
	for len(group.children) > 0 {
		before := len(c.entries)
		if refusals := c.sweep(group, c.remove); len(c.entries) == before {
			return deletionBlocked(group, refusals)
		}
	}
	c.remove(group)
	return nil
}
