package install

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/upi-azure/upi/internal/azure/signin"
	"github.com/upi-azure/upi/internal/blueprint"
	"github.com/upi-azure/upi/internal/bootlog"
	"github.com/upi-azure/upi/internal/kube"
	"github.com/upi-azure/upi/internal/problem"
	"github.com/upi-azure/upi/internal/resource"
	"github.com/upi-azure/upi/internal/survey"
)

const (
	// pollsBetweenLooks makes 30 s at the default interval.
	pollsBetweenLooks = 15
	// Workers that are stuck are stuck alike, so a few of their logs tell all.
	workerLogsRead = 3
)

// stalled is a machine that will not come up.
type stalled struct{ problem.Problem }

func (s stalled) Unwrap() error { return s.Problem }

// boot is one machine's serial log and what it shows.
type boot struct {
	vm      survey.VM
	log     []byte
	finding *bootlog.Finding
	err     error
}

// confirms reports whether a second look shows the same fault. One that the machine retries counts only
// if it has failed again, since its cause may have been mended and the old lines stay.
func (b boot) confirms(earlier boot) bool {
	now, before := b.finding, earlier.finding
	return before != nil && before.Cause == now.Cause && (!now.Cause.Retried() || now.Failures != before.Failures)
}

// readBoots reads the logs of the control plane and of some workers that are not up.
func (r *Run) readBoots(ctx context.Context, vms []survey.VM, serverUpFor func(survey.VM) time.Duration) []boot {
	var boots []boot
	workers := 0
	for _, vm := range vms {
		if vm.IsWorker() && !vm.Ready() {
			workers++
		}
		deleting := strings.EqualFold(vm.Text("properties.provisioningState"), "Deleting")
		if vm.HasSerialLog() && !deleting && (!vm.IsWorker() || !vm.Ready() && workers <= workerLogsRead) {
			boots = append(boots, boot{vm: vm})
		}
	}
	var reading sync.WaitGroup
	for i := range boots {
		reading.Go(func() {
			b := &boots[i]
			about := bootlog.Context{VM: b.vm.Name(), Role: bootlog.Role(b.vm.Role), ServerUpFor: serverUpFor(b.vm)}
			if b.vm.IsWorker() {
				about.Role, about.ServerUpFor = bootlog.Worker, time.Since(b.vm.Created())
			}
			b.log, b.err = r.az.SerialLog(ctx, b.vm.ID())
			if finding, found := bootlog.Diagnose(b.log, about); found {
				b.finding = &finding
			}
		})
	}
	reading.Wait()
	return boots
}

func bootstrapUp(vms []survey.VM) (survey.VM, bool) {
	if i := slices.IndexFunc(vms, func(vm survey.VM) bool { return vm.Role == blueprint.RoleBootstrap && vm.Ready() }); i >= 0 {
		return vms[i], true
	}
	return survey.VM{}, false
}

// watchBoots reads the serial logs until ctx ends or a machine is seen twice running to be stuck for good.
// A failure to read them is not the cluster's failure, so it only tries again.
func (r *Run) watchBoots(ctx context.Context, in *inputs, nodes func() []kube.Node) error {
	outline := r.outline(in)
	var upSince time.Time
	before, warned := map[string]boot{}, map[bootlog.Cause]bool{}
	for signin.Sleep(ctx, pollsBetweenLooks*r.Poll) == nil {
		vms, _ := survey.ListVMs(ctx, r.az, outline.Group, outline.Owner)
		if _, up := bootstrapUp(vms); up && upSince.IsZero() {
			upSince = time.Now()
		}
		now := map[string]boot{}
		for _, b := range r.readBoots(ctx, vms, func(survey.VM) time.Duration { return since(upSince) }) {
			if b.finding == nil || outgrown(b, vms, nodes) {
				continue
			}
			key := b.vm.Name() + b.vm.Text("properties.vmId")
			switch now[key] = b; {
			case !b.confirms(before[key]):
			case b.finding.Problem.Severity == problem.SeverityError && (b.finding.Cause != bootlog.APIIntUnresolved || !r.mayYetResolve(ctx, outline)):
				return stalled{b.finding.Problem}
			case !warned[b.finding.Cause]:
				warned[b.finding.Cause] = true
				r.Events.Warn(b.finding.Problem)
			}
		}
		before = now
	}
	return nil
}

// mayYetResolve is true while the user creates the records, or while Azure completes a link that it has reported as made.
func (r *Run) mayYetResolve(ctx context.Context, b *blueprint.Blueprint) bool {
	if b.Cluster.DNS.External {
		return true
	}
	links, _ := r.az.List(ctx, b.PrivateZone, resource.ZoneLink) // what cannot be read is no reason to wait
	return slices.ContainsFunc(links, func(link resource.Doc) bool { return link.Text("properties.virtualNetworkLinkState") == "InProgress" })
}

// outgrown reports whether the cluster has got past an error in the log of a machine that is up.
func outgrown(b boot, vms []survey.VM, nodes func() []kube.Node) bool {
	switch {
	case !b.vm.Ready():
		return false
	case b.finding.Cause == bootlog.ImagePull && b.vm.Role == blueprint.RoleBootstrap:
		// Bootstrap serves a master from an image that it has pulled.
		return slices.ContainsFunc(vms, func(vm survey.VM) bool { return vm.Role == blueprint.RoleMaster && vm.Ready() })
	case nodes == nil:
		return b.vm.Role != blueprint.RoleBootstrap || slices.ContainsFunc(vms, survey.VM.IsWorker)
	}
	return slices.ContainsFunc(nodes(), func(node kube.Node) bool { return node.Name == b.vm.Name() || node.Ready })
}

func since(t time.Time) time.Duration {
	if t.IsZero() {
		return 0
	}
	return time.Since(t)
}

// whileWatching runs a wait, and ends it early if the serial logs show that it is in vain.
func (r *Run) whileWatching(ctx context.Context, in *inputs, cluster *kube.Client, wait func(context.Context) error) error {
	if r.az == nil {
		return wait(ctx)
	}
	waiting, stop := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	nodes := func() []kube.Node {
		all, _ := cluster.Nodes(waiting) // an API that is out of reach clears nobody
		return all
	}
	watching.Go(func() { stop(r.watchBoots(waiting, in, nodes)) })
	err := wait(waiting)
	stop(nil)
	watching.Wait()
	if cause, ok := errors.AsType[stalled](context.Cause(waiting)); ok && err != nil {
		err = cause
	}
	return r.withDiagnosis(ctx, in, err)
}

// inBackground takes a look now and then, until that reports that it is done or stop is called.
func (r *Run) inBackground(ctx context.Context, look func(context.Context) (done bool)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var looking sync.WaitGroup
	looking.Go(func() {
		for done := false; !done && signin.Sleep(ctx, pollsBetweenLooks*r.Poll) == nil; {
			done = look(ctx)
		}
	})
	return func() {
		cancel()
		looking.Wait()
	}
}
