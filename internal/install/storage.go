package install

import (
	"context"
	"time"

	"github.com/upi-azure/upi/internal/azure"
	"github.com/upi-azure/upi/internal/azure/blobs"
	"github.com/upi-azure/upi/internal/blueprint"
	"github.com/upi-azure/upi/internal/event"
	"github.com/upi-azure/upi/internal/problem"
	"github.com/upi-azure/upi/internal/resource"
	"github.com/upi-azure/upi/internal/survey"
)

// Azure gives up on a VM after 40 minutes, and a replacement gets a new URL.
const pointerLifetime = time.Hour

// storageGate holds the account once it is open. It is a channel because opening waits on Azure.
type storageGate chan *blobs.Account

func newStorageGate() storageGate {
	gate := make(storageGate, 1)
	gate <- nil
	return gate
}

func (a *applier) account(ctx context.Context) (account *blobs.Account, err error) {
	if account = <-a.storage; account == nil {
		account, err = a.openAccount(ctx, a.survey.Blueprint, a.have(a.survey.Account))
	}
	a.storage <- account
	return account, err
}

// openAccount goes by the account as Azure returned it, since policy may have turned shared keys off unasked.
func (r *Run) openAccount(ctx context.Context, b *blueprint.Blueprint, account resource.Doc) (*blobs.Account, error) {
	var access blobs.Access
	var err error
	if b.SharedKeys() && account.Text("properties.allowSharedKeyAccess") != "false" {
		err = r.az.Retry(ctx, r.session.Task(ctx), func(bool) (err error) {
			access.Key, err = r.az.StorageKey(ctx, b.Account)
			return err
		})
	} else {
		access.FreshGrant, err = r.grantBlobRole(ctx, b)
	}
	if err != nil {
		return nil, azure.Explain("get access to", b.Account, err)
	}
	endpoint := resource.Ref{Output: resource.OutputBlobEndpoint}.Read(account)
	if endpoint == "" {
		return nil, problem.New(problem.At(b.Account.Label()), "it cannot be read, or has no blob service", "run `upi check`")
	}
	return blobs.Open(r.session, endpoint, access)
}

// grantBlobRole reports whether the caller holds the role through upi, in which case it may be too new to work.
func (r *Run) grantBlobRole(ctx context.Context, b *blueprint.Blueprint) (bool, error) {
	role := b.BlobRole(r.caller())
	granted, err := r.az.Get(ctx, role.ID)
	if granted != nil || err != nil && !azure.IsForbidden(err) {
		return granted != nil, err
	}
	grantee, err := survey.BlobRoleFor(ctx, r.az, b.Account, r.caller())
	if err != nil || grantee.ID == "" {
		return false, err
	}
	r.Events.Notef("Shared keys are off on %s, so the caller is granted Storage Blob Data Contributor there", b.Account.Name())
	_, err = r.ensure(ctx, b.Owner, survey.Change{Resource: role, Action: survey.Create}, nil, r.session.Task(ctx))
	return true, err
}

func (a *applier) putBlob(ctx context.Context, id resource.ID, task event.Task) error {
	account, err := a.account(ctx)
	if err != nil {
		return err
	}
	container, owner := id.Parent().Name(), a.survey.Owner.Metadata()
	if id == a.survey.VHDBlob {
		return account.PutVHD(ctx, container, id.Name(), a.in.vhd(), owner, task)
	}
	return account.Upload(ctx, container, id.Name(), a.in.bootstrap, owner)
}

func (a *applier) bootstrapPointer(ctx context.Context) ([]byte, error) {
	blob := a.survey.IgnitionBlob
	config, err := a.in.ignition()
	if err != nil {
		return nil, err
	}
	account, err := a.account(ctx)
	if err != nil {
		return nil, err
	}
	url, err := account.ReadURL(ctx, blob.Parent().Name(), blob.Name(), pointerLifetime)
	if err != nil {
		return nil, err
	}
	return config.Pointer(url, a.in.Cluster)
}

func (r *Run) deleteIgnitionBlob(ctx context.Context, b *blueprint.Blueprint) error {
	blob := b.IgnitionBlob
	container, err := r.az.Get(ctx, blob.Parent())
	if err != nil || !b.Owner.Owns(container) {
		return azure.Explain("read", blob.Parent(), err)
	}
	doc, err := r.az.Get(ctx, b.Account)
	if err != nil {
		return azure.Explain("read", b.Account, err)
	}
	account, err := r.openAccount(ctx, b, doc)
	if err != nil {
		return err
	}
	task := r.Events.Task(blob.Label(), string(blob))
	if info, err := account.Stat(ctx, blob.Parent().Name(), blob.Name()); err != nil || info == nil {
		return err
	}
	task.Start("deleting")
	if err := account.Delete(ctx, blob.Parent().Name(), blob.Name(), b.Owner.Metadata()); err != nil {
		task.Fail(err)
		return err
	}
	task.Done("deleted")
	r.warnIfRetained(ctx, blob)
	return nil
}

func (r *Run) warnIfRetained(ctx context.Context, blob resource.ID) {
	at, remedy := problem.At(blob.Top().Label()), "it holds the cluster's keys: purge that copy from the container "+blob.Parent().Name()+", or restrict who may read it"
	switch service, err := r.az.Get(ctx, blob.Parent().Parent()); {
	case err != nil:
		r.Events.Warn(problem.Warning(at, "whether versioning or soft delete retains bootstrap.ign could not be read: "+err.Error(), remedy))
	case service.Text("properties.isVersioningEnabled") == "true":
		r.Events.Warn(problem.Warning(at, "versioning retains a copy of bootstrap.ign", remedy))
	case service.Text("properties.deleteRetentionPolicy.enabled") == "true":
		r.Events.Warn(problem.Warning(at, "soft delete retains bootstrap.ign for "+service.Text("properties.deleteRetentionPolicy.days")+" days", remedy))
	}
}
