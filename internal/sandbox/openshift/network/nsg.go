package network

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/upi-azure/upi/internal/sandbox/cloud"
)

// peer is one end of a connection: an address in the virtual network, or else a service tag.
type peer struct {
	address netip.Addr
	tag     string
}

func (p peer) in(prefix string) bool {
	if block, err := netip.ParsePrefix(prefix); err == nil {
		return block.Bits() == 0 || block.Contains(p.address)
	}
	return prefix == "*" || prefix == p.address.String() || strings.EqualFold(prefix, cmp.Or(p.tag, "VirtualNetwork"))
}

// permits asks the security groups of the host's subnet and NIC. Azure's default rules allow all that is asked here.
func (h Host) permits(direction string, from, to peer, port int) bool {
	for _, id := range []string{h.subnet.Str("networkSecurityGroup.id"), h.nic.Str("properties.networkSecurityGroup.id")} {
		var decisive cloud.Doc
		for _, entry := range h.get(id).Docs("properties.securityRules") {
			rule := entry.Doc("properties")
			if applies(rule, direction, from, to, port) && (decisive == nil || rule.Int("priority") < decisive.Int("priority")) {
				decisive = rule
			}
		}
		if is(decisive, "access", "Deny") {
			return false
		}
	}
	return true
}

func applies(rule cloud.Doc, direction string, from, to peer, port int) bool {
	values := func(one, many string) []string { return append(rule.Strs(many), rule.Str(one)) }
	return is(rule, "direction", direction) && is(rule, "protocol", "Tcp", "*") &&
		slices.ContainsFunc(values("sourceAddressPrefix", "sourceAddressPrefixes"), from.in) &&
		slices.ContainsFunc(values("destinationAddressPrefix", "destinationAddressPrefixes"), to.in) &&
		slices.ContainsFunc(values("destinationPortRange", "destinationPortRanges"), func(ports string) bool { return covers(ports, port) })
}

func covers(ports string, port int) bool {
	from, to, _ := strings.Cut(ports, "-")
	low, _ := strconv.Atoi(from)
	high, _ := strconv.Atoi(cmp.Or(to, from))
	return ports == "*" || low <= port && port <= high
}
