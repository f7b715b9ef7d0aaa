package preflight

import (
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/upi-azure/upi/internal/problem"
	"github.com/upi-azure/upi/internal/resource"
)

// flow is inbound TCP that the cluster depends on.
type flow struct {
	port int
	// from is nil for the internet.
	from []netip.Prefix
}

// checkPorts plays the cluster's traffic against the NSG that a borrowed subnet already has.
func (s *subject) checkPorts(ctx context.Context, n subnet) (problem.List, error) {
	var f findings
	id := resource.ID(n.doc.Text("properties.networkSecurityGroup.id"))
	var nsg resource.Doc
	if id != "" {
		var err error
		if nsg, err = s.Azure.Get(ctx, id); err != nil {
			return nil, err
		}
	}
	for _, fl := range s.flowsInto(n) {
		rule := decidingRule(nsg, fl, n.ranges)
		remedy := "have the network's owner allow TCP " + strconv.Itoa(fl.port)
		switch {
		case strings.EqualFold(rule.Text("properties.access"), "Deny") && fl.from != nil:
			f.fail(n.at, remedy, "the rule %s of the NSG %s blocks port %d from the cluster's own machines to the subnet %s", rule.Text("name"), id.Name(), fl.port, n.id.Name())
		// A Standard load balancer lets nothing in from outside until some NSG allows it. Users may mean that.
		case fl.from == nil && !strings.EqualFold(rule.Text("properties.access"), "Allow"):
			f.warn(n.at, remedy+" from the clients' addresses", "no NSG rule of the subnet %s lets port %d in from outside, though the cluster publishes it", n.id.Name(), fl.port)
		}
	}
	return f.List, nil
}

func (s *subject) flowsInto(n subnet) (flows []flow) {
	c := s.Cluster
	var nodes []netip.Prefix
	for _, id := range s.Subnets() {
		nodes = append(nodes, prefixes(append(s.Have(id).Texts("properties.addressPrefixes"), s.Have(id).Text("properties.addressPrefix")))...)
	}
	add := func(public bool, ports ...int) {
		for _, port := range ports {
			for _, source := range nodes {
				flows = append(flows, flow{port, []netip.Prefix{source}})
			}
			if public {
				flows = append(flows, flow{port: port})
			}
		}
	}
	if n.id == s.MasterSubnet {
		add(c.PublicAPI, 6443)
		add(false, 22623)
	}
	if c.Compact && n.id == s.MasterSubnet || !c.Compact && slices.Contains(s.WorkerSubnets, n.id) {
		add(c.PublicIngress, 80, 443)
	}
	return flows
}

// decidingRule is the first of the NSG's own rules to match, or nil where Azure's defaults decide.
func decidingRule(nsg resource.Doc, fl flow, to []netip.Prefix) (first resource.Doc) {
	lowest := 1 << 16
	for _, rule := range nsg.List("properties.securityRules") {
		p := rule.Object("properties")
		priority, _ := strconv.Atoi(p.Text("priority"))
		both := func(one, many string) []string { return append(p.Texts(many), p.Text(one)) }
		if priority < lowest && strings.EqualFold(p.Text("direction"), "Inbound") && (p.Text("protocol") == "*" || strings.EqualFold(p.Text("protocol"), "Tcp")) &&
			hasPort(both("destinationPortRange", "destinationPortRanges"), fl.port) &&
			hasAddress(both("sourceAddressPrefix", "sourceAddressPrefixes"), fl.from) &&
			hasAddress(both("destinationAddressPrefix", "destinationAddressPrefixes"), to) {
			first, lowest = rule, priority
		}
	}
	return first
}

func hasPort(ranges []string, port int) bool {
	return slices.ContainsFunc(ranges, func(r string) bool {
		from, to, isRange := strings.Cut(r, "-")
		if !isRange {
			to = from
		}
		low, _ := strconv.Atoi(from)
		high, _ := strconv.Atoi(to)
		return r == "*" || low <= port && port <= high
	})
}

func hasAddress(written []string, wanted []netip.Prefix) bool {
	ranges := prefixes(written)
	switch {
	case slices.Contains(written, "*"):
		return true
	case wanted == nil:
		return slices.Contains(written, "Internet") || slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return !r.Addr().IsPrivate() })
	}
	return slices.Contains(written, "VirtualNetwork") || slices.ContainsFunc(wanted, func(w netip.Prefix) bool { return covers(ranges, w) })
}
