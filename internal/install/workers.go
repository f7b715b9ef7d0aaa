package install

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/upi-azure/upi/internal/azure"
	"github.com/upi-azure/upi/internal/blueprint"
	"github.com/upi-azure/upi/internal/config"
	"github.com/upi-azure/upi/internal/kube"
	"github.com/upi-azure/upi/internal/problem"
	"github.com/upi-azure/upi/internal/resource"
	"github.com/upi-azure/upi/internal/survey"
	"github.com/upi-azure/upi/internal/workdir"
)

const missedJoinWindow = "it did not register within the time in which its request can be approved"

// Workers makes worker VMs until there are count of them, or else as many as configured, and sees them become nodes.
func (r *Run) Workers(ctx context.Context, count *int) (Outcome, error) {
	in, err := r.loadPrepared()
	if err != nil {
		return Outcome{}, err
	}
	if in.MachineSets {
		if count != nil {
			return Outcome{}, problem.BadInput.Err(problem.At("--count"), "this cluster makes its own workers, from MachineSets", "scale those: oc scale machineset --namespace openshift-machine-api NAME --replicas N")
		}
		return Outcome{Summary: "The cluster makes its own workers, from its MachineSets.", Next: "upi finish"}, nil
	}
	s, err := r.checked(ctx, in, func(in *inputs) blueprint.Input {
		wanted := r.blueprintInput(in)
		if count != nil {
			wanted.Workers = *count
		}
		return wanted
	}, survey.Workers)
	if err != nil {
		return Outcome{}, err
	}
	if s.Have(s.InternalLB) == nil {
		return Outcome{}, notDeployed(s.InternalLB)
	}
	cluster, err := r.cluster(in.record)
	if err != nil {
		return Outcome{}, err
	}
	defer cluster.Close()
	names, err := r.joinWorkers(ctx, in, s, cluster)
	out := Outcome{Summary: fmt.Sprintf("Nodes that are Ready: %s.", summarise(names)), Next: "upi finish"}
	if s.Facts.RouterAddress != "" {
		out.Next = "upi status"
	}
	return out, err
}

func (r *Run) joinWorkers(ctx context.Context, in *inputs, s *survey.Survey, cluster *kube.Client) (names []string, err error) {
	if err := cluster.WaitConfigServer(ctx, 0); err != nil {
		return nil, err
	}
	a := r.newApplier(in, s)
	if a.workerIgnition, err = cluster.WorkerIgnition(ctx); a.workerIgnition == nil && err == nil {
		a.workerIgnition, err = r.dir.Read(workdir.WorkerIgnition)
	}
	if err != nil {
		return nil, err
	}
	changes, err := r.withLatecomers(ctx, s, cluster)
	if err != nil {
		return nil, err
	}
	names = nodesToAwait(s)
	joining, together := errgroup.WithContext(ctx)
	joining.Go(func() error { return a.apply(together, changes) })
	joining.Go(func() error {
		return r.withDiagnosis(together, in, cluster.ApproveNodes(together, names, func(ctx context.Context) ([]kube.Machine, error) { return r.machines(ctx, s.Blueprint) }, 0))
	})
	return names, joining.Wait()
}

// nodesToAwait is the workers or, in a cluster without any, the masters.
func nodesToAwait(s *survey.Survey) (names []string) {
	hasWorkers := slices.ContainsFunc(s.Machines, blueprint.Machine.IsWorker)
	for _, m := range s.Machines {
		if m.IsWorker() || !hasWorkers && m.Role == blueprint.RoleMaster && s.Have(m.VM) != nil {
			names = append(names, m.VM.Name())
		}
	}
	return names
}

// withLatecomers is the workers' changes, with those replaced that can no longer join.
func (r *Run) withLatecomers(ctx context.Context, s *survey.Survey, cluster *kube.Client) ([]survey.Change, error) {
	changes := s.Changes(survey.Workers)
	old := slices.DeleteFunc(slices.Clone(s.VMs), func(vm survey.VM) bool {
		return !vm.IsWorker() || vm.Created().IsZero() || time.Since(vm.Created()) <= kube.JoinWindow
	})
	if len(old) == 0 {
		return changes, nil
	}
	nodes, err := cluster.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	for _, vm := range old {
		if !slices.ContainsFunc(nodes, func(node kube.Node) bool { return strings.EqualFold(node.Name, vm.Name()) }) {
			s = s.Replacing(vm.ID(), missedJoinWindow)
		}
	}
	return s.Changes(survey.Workers), nil
}

// machines is the VMs whose requests may be approved.
func (r *Run) machines(ctx context.Context, b *blueprint.Blueprint) (machines []kube.Machine, err error) {
	vms, err := survey.ListVMs(ctx, r.az, b.Group, b.Owner)
	if err != nil {
		return nil, err
	}
	nics, err := r.az.List(ctx, b.Group, resource.NIC)
	if err != nil {
		return nil, azure.Explain("list the NICs of", b.Group, err)
	}
	for _, vm := range vms {
		m := kube.Machine{Name: vm.Text("properties.osProfile.computerName"), Created: vm.Created(), Role: kube.Role(vm.Role)}
		if vm.IsWorker() {
			m.Role = kube.Worker
		}
		for _, nic := range nics {
			if vm.ID().Is(resource.ID(nic.Text("properties.virtualMachine.id"))) {
				m.DNSSuffix = nic.Text("properties.dnsSettings.internalDomainNameSuffix")
				for _, ip := range nic.List("properties.ipConfigurations") {
					m.IPs = append(m.IPs, ip.Text("properties.privateIPAddress"))
				}
			}
		}
		if vm.Role != blueprint.RoleBootstrap {
			machines = append(machines, m)
		}
	}
	return machines, nil
}

// RemoveWorker drains one worker and deletes it.
func (r *Run) RemoveWorker(ctx context.Context, name string) (Outcome, error) {
	in, err := r.loadAsIs()
	if err != nil {
		return Outcome{}, err
	}
	if err := r.signIn(ctx, in.Cloud, in.record); err != nil {
		return Outcome{}, err
	}
	b, name := r.outline(in), strings.ToLower(name)
	slot, err := r.findWorker(ctx, b, name)
	if err != nil {
		return Outcome{}, err
	}
	cluster, err := r.cluster(in.record)
	if err != nil {
		return Outcome{}, err
	}
	defer cluster.Close()
	if err := cluster.Drain(ctx, name, 0); err != nil {
		return Outcome{}, err
	}
	if err := r.removeMachine(ctx, b, slot); err != nil {
		return Outcome{}, err
	}
	return Outcome{Summary: name + " is drained and deleted.", Next: "upi status"}, cluster.DeleteNode(ctx, name)
}

// findWorker goes by the NICs, which outlive their VMs, so that an interrupted removal can be finished.
func (r *Run) findWorker(ctx context.Context, b *blueprint.Blueprint, name string) (blueprint.Slot, error) {
	nics, err := r.az.List(ctx, b.Group, resource.NIC)
	if err != nil {
		return blueprint.Slot{}, azure.Explain("list the NICs of", b.Group, err)
	}
	var names []string
	for _, nic := range nics {
		if slot, ok := blueprint.SlotOf(nic); ok && slot.IsWorker() && b.Owner.Owns(nic) {
			vm := resource.ID(nic.Text("properties.virtualMachine.id")).Name()
			if vm == "" {
				vm = b.Cluster.NameOf(config.NameVM, slot.Role, slot.Index)
			}
			if strings.EqualFold(vm, name) {
				return slot, nil
			}
			names = append(names, vm)
		}
	}
	return blueprint.Slot{}, problem.BadInput.Err(problem.At("--remove"), name+" is not a worker that upi made for this cluster", "its workers are: "+summarise(names))
}

func summarise(names []string) string {
	const shown = 5
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
