package openshift

import (
	"fmt"
	"strings"

	"github.com/upi-azure/upi/internal/sandbox/cloud"
	"github.com/upi-azure/upi/internal/sandbox/openshift/kubeapi"
)

const (
	machineNamespace = "openshift-machine-api/"
	machineLabel     = "machine.openshift.io/cluster-api-"
)

// runMachineAPI adds Machines to every MachineSet that has too few. It does not scale down, and like the real
// controller it does not replace a Machine that has failed.
func (c *cluster) runMachineAPI() {
	for c.enabled("MachineAPI") {
		changed, machineChanged := c.store.Changed(machineSets, ""), c.store.Changed(machines, "")
		for _, set := range c.store.List(machineSets, everything) {
			c.fill(set)
		}
		c.wake()
		select {
		case <-changed:
		case <-machineChanged:
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *cluster) fill(set cloud.Doc) {
	name := set.Str("metadata.name")
	have := c.store.Keys(machines, func(m cloud.Doc) bool { return kubeapi.Labels(m)[machineLabel+"machineset"] == name })
	for range set.Int("spec.replicas") - len(have) {
		machine := object(machineNamespace+name+"-"+randomSuffix(), set.Doc("spec.template").Clone())
		machine.Set("metadata.ownerReferences", []cloud.Doc{{"apiVersion": machineSets.APIVersion, "kind": machineSets.Name, "name": name, "controller": true}})
		machine.Set("status.phase", "Provisioned")
		c.store.Put(machines, machine)
		if err := c.provision(machine); err != nil {
			c.failMachine(machine.Str("metadata.name"), fmt.Sprintf("failed to reconcile machine %q: %v", machine.Str("metadata.name"), err))
		}
	}
}

func (c *cluster) failMachine(name, message string) {
	c.store.Update(machines, machineNamespace+name, func(machine cloud.Doc) {
		machine.Set("status", cloud.Doc{"phase": "Failed", "errorReason": "InvalidConfiguration", "errorMessage": message})
	})
}

func (c *cluster) linkMachine(v *vm) {
	key := machineNamespace + v.name
	if c.store.Get(machines, key) == nil {
		return
	}
	c.store.Update(machines, key, func(machine cloud.Doc) {
		machine.Set("spec.providerID", "azure://"+v.machine.ID)
		machine.Set("status", cloud.Doc{"phase": "Running", "nodeRef": cloud.Doc{"kind": "Node", "name": v.name}})
	})
	c.store.Update(nodes, v.name, func(node cloud.Doc) { node.Set("metadata.annotations", cloud.Doc{"machine.openshift.io/machine": key}) })
}

// machineObstacle holds up the install for MachineSets whose Machines do not run, and for machine objects that
// describe masters which someone else made.
func (c *cluster) machineObstacle() obstacle {
	if c.manifest("ControlPlaneMachineSet", "cluster").Str("spec.state") == "Active" {
		return obstacle{"NoReadyMachines", "an active control plane machine set was left in the manifests, and it has no ready control plane machines of its own"}
	}
	wanted := 0
	for _, set := range c.store.List(machineSets, everything) {
		wanted += set.Int("spec.replicas")
	}
	var running int
	var failures []string
	for _, machine := range c.store.List(machines, func(m cloud.Doc) bool { return kubeapi.Labels(m).Has(machineLabel + "machineset") }) {
		if machine.Str("status.phase") == "Running" {
			running++
		} else if message := machine.Str("status.errorMessage"); message != "" {
			failures = append(failures, "; "+message)
		}
	}
	if wanted < 2 || running >= 2 {
		return obstacle{}
	}
	return obstacle{"Initializing", fmt.Sprintf("minimum worker replica count (2) not yet met: current running replicas %d%s", running, strings.Join(failures, ""))}
}
