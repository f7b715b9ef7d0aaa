package survey

import (
	"maps"
	"slices"

	"github.com/upi-azure/upi/internal/resource"
)

// Action is what it takes to bring one resource in line.
type Action string

const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Keep    Action = "keep"
	Reuse   Action = "reuse"
)

// Writes reports whether the action changes anything.
func (a Action) Writes() bool { return a != Keep && a != Reuse }

// Makes reports whether the action ends in a new resource.
func (a Action) Makes() bool { return a == Create || a == Replace }

// Unknown stands for a value that only a deploy can give.
const Unknown = "(known after deploy)"

// Change is one resource and what would happen to it.
type Change struct {
	resource.Resource
	Action      Action
	Differences []resource.Difference
	Reason      string
}

// Compare decides from a resource's state alone. It never replaces a VM, which takes its serial log to decide.
func Compare(r resource.Resource, have resource.Doc, resolve resource.Resolve) Change {
	c := Change{Resource: r, Action: Keep}
	switch {
	case r.Tenure == resource.Borrowed:
		c.Action = Reuse
		return c
	case have == nil:
		c.Action = Create
		return c
	}
	c.Differences = resource.Diff(r.Body(resolve), have)
	if r.Type.Update == resource.UpdateTags {
		c.Differences = slices.DeleteFunc(c.Differences, func(d resource.Difference) bool { return !d.IsTag() })
	}
	failed := have.Failed() && r.Type != resource.VM && r.Tenure == resource.Owned
	if failed {
		c.Reason = "its last operation failed"
	}
	if slices.ContainsFunc(c.Differences, func(d resource.Difference) bool { return d.Field == "tags."+resource.TagSource }) {
		c.Action, c.Reason = Replace, "it was made from another VHD"
		return c
	}
	switch {
	case failed && r.Type.Update != resource.UpdateMerge && r.Type != resource.Group && r.Type != resource.PrivateZone && r.Type != resource.StorageAccount,
		len(c.Differences) > 0 && r.Type.Update == resource.UpdateReplace:
		c.Action = Replace
	case failed || len(c.Differences) > 0:
		c.Action = Update
	}
	return c
}

// known resolves a Ref from what was read.
func (s *Survey) known(ref resource.Ref) string {
	if value := ref.Read(s.Have(ref.From)); value != "" {
		return value
	}
	return Unknown
}

// Scope picks the changes that a command makes.
type Scope func(Change) bool

// Everything is the whole cluster.
func Everything(Change) bool { return true }

// Deploy is all but making workers, which must wait until the masters can serve them.
func Deploy(c Change) bool { return c.Stage != resource.StageWorkers || !c.Action.Makes() }

// Network is what gives the cluster its addresses.
func Network(c Change) bool {
	return c.Stage == resource.StageNetwork || c.Stage == resource.StageBalancers
}

// Workers is the workers, and the image that they may be the first to need.
func Workers(c Change) bool {
	return c.Stage == resource.StageWorkers || c.Stage == resource.StageStorage
}

// Ingress is the *.apps records.
func Ingress(c Change) bool { return c.Stage == resource.StageIngress }

// Changes lists what is in scope, each after its needs.
func (s *Survey) Changes(scope Scope) (changes []Change) {
	demanded := map[string]bool{}
	for _, r := range slices.Backward(s.Resources) {
		c := s.change(r)
		if r.OnDemand && !demanded[r.ID.Key()] {
			if r.Type != resource.Blob && c.Action == Create {
				continue
			}
			c.Action, c.Differences = Keep, nil
		}
		if !scope(c) || s.revivesMaster(c) {
			continue
		}
		if c.Action.Makes() {
			for _, need := range r.Needs() {
				demanded[need] = true
			}
		}
		changes = append(changes, c)
	}
	slices.Reverse(changes)
	return changes
}

func (s *Survey) change(r resource.Resource) Change {
	if s.standIns[r.ID.Key()] {
		return Change{Resource: r, Action: Reuse, Reason: "an equal one exists under another name"}
	}
	if reason := s.verdicts[r.ID.Key()].replace; reason != "" {
		return Change{Resource: r, Action: Replace, Reason: reason}
	}
	return Compare(r, s.Have(r.ID), s.known)
}

// A new master's Ignition file is long out of date, and it would not be a member of etcd.
func (s *Survey) revivesMaster(c Change) bool {
	return s.Facts.Bootstrapped && c.Stage == resource.StageMasters && c.Action.Makes()
}

// Replacing is the survey with one VM condemned for a reason that only the cluster could tell.
func (s *Survey) Replacing(vm resource.ID, reason string) *Survey {
	next := *s
	next.verdicts = maps.Clone(s.verdicts)
	next.verdicts[vm.Key()] = verdict{replace: reason}
	return &next
}
