package install

import (
	"context"
	"slices"

	"github.com/upi-azure/upi/internal/azure"
	"github.com/upi-azure/upi/internal/event"
	"github.com/upi-azure/upi/internal/resource"
	"github.com/upi-azure/upi/internal/survey"
)

// ensure brings one resource in line, whatever an earlier try or run left of it.
func (r *Run) ensure(ctx context.Context, owner resource.Owner, c survey.Change, resolve resource.Resolve, task event.Task) (doc resource.Doc, err error) {
	err = r.az.Retry(ctx, task, func(again bool) (err error) {
		doc = nil
		// A conditional create cannot overwrite anything, so it needs no look first.
		if again || c.Action != survey.Create || !c.Type.Conditional || c.Tenure != resource.Owned {
			if doc, err = r.az.Await(ctx, c.ID); err != nil {
				return err
			}
		}
		switch {
		case doc == nil && c.Tenure == resource.Amended:
			return &azure.Error{Code: "ResourceNotFound", Message: "it does not exist"}
		case doc != nil && !survey.MayWrite(owner, c.Resource, doc):
			return survey.Taken(c.Resource, doc)
		}
		doc, err = r.write(ctx, survey.Compare(c.Resource, doc, resolve), doc, resolve)
		return err
	})
	if azure.HasCode(err, "RoleAssignmentExists") {
		return nil, nil // someone else's does the job
	}
	return doc, azure.Explain(verbOf(c.Action), c.ID, err)
}

func verbOf(action survey.Action) string {
	if action == survey.Keep {
		return "finish"
	}
	return string(action)
}

func (r *Run) write(ctx context.Context, c survey.Change, have resource.Doc, resolve resource.Resolve) (resource.Doc, error) {
	want := c.Body(resolve)
	switch c.Action {
	case survey.Replace:
		if _, err := finished(ctx)(r.az.Delete(ctx, c.ID)); err != nil {
			return nil, err
		}
		fallthrough
	case survey.Create:
		return finished(ctx)(r.az.Create(ctx, c.ID, want))
	case survey.Update:
		if slices.ContainsFunc(c.Differences, resource.Difference.IsTag) {
			if err := r.az.Tag(ctx, c.ID, want.Tags()); err != nil {
				return nil, err
			}
			var err error
			if have, err = r.az.Await(ctx, c.ID); err != nil {
				return nil, err
			}
		}
		if have.Failed() && c.Tenure == resource.Owned || slices.ContainsFunc(c.Differences, func(d resource.Difference) bool { return !d.IsTag() }) {
			return finished(ctx)(r.az.Update(ctx, want, have.Without(c.Resets)))
		}
	}
	return have, nil
}

// finished waits for an operation that may not have begun.
func finished(ctx context.Context) func(*azure.Operation, error) (resource.Doc, error) {
	return func(op *azure.Operation, err error) (resource.Doc, error) {
		if err != nil {
			return nil, err
		}
		return op.Wait(ctx)
	}
}
