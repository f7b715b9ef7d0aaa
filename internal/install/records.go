package install

import (
	"github.com/upi-azure/upi/internal/blueprint"
	"github.com/upi-azure/upi/internal/resource"
)

// printAPIRecords gives those who run their own DNS the addresses the moment that they are known.
func (a *applier) printAPIRecords(ready resource.ID) {
	s := a.survey
	switch {
	case !s.Cluster.DNS.External:
	case ready == s.InternalLB:
		a.askForRecords(s.Blueprint, "where the cluster's machines resolve them; the masters wait for these", a.address(ready), "api", "api-int")
	case ready == s.PublicLBAddress && s.Cluster.PublicAPI:
		a.askForRecords(s.Blueprint, "in your public DNS", a.address(ready), "api")
	}
}

func (r *Run) askForRecords(b *blueprint.Blueprint, where, address string, hosts ...string) {
	r.Events.Notef("Create these DNS records %s:", where)
	for _, host := range hosts {
		r.Events.Notef("  %s.%s. 60 IN A %s", host, b.Cluster.Domain(), address)
	}
}
