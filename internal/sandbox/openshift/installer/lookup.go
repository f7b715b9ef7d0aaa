package installer

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// size is what the installer reads about a VM size.
type size struct {
	Name         string
	ResourceType string
	LocationInfo []struct{ Zones []string }
	Capabilities []struct{ Name, Value string }
}

func (s size) zones() []string {
	if len(s.LocationInfo) == 0 {
		return nil
	}
	return slices.Sorted(slices.Values(s.LocationInfo[0].Zones))
}

func (s size) has(capability, value string) bool {
	return slices.ContainsFunc(s.Capabilities, func(c struct{ Name, Value string }) bool {
		return c.Name == capability && strings.Contains(c.Value, value)
	})
}

// sizes lists the region's VM sizes by lower-case name.
func (s *session) sizes(region string) (map[string]size, error) {
	query := url.Values{"api-version": {"2021-07-01"}, "$filter": {"location eq '" + region + "'"}}
	next := "/subscriptions/" + url.PathEscape(s.SubscriptionID) + "/providers/Microsoft.Compute/skus?" + query.Encode()
	sizes := map[string]size{}
	for next != "" {
		var page struct {
			Value    []size
			NextLink string
		}
		if err := s.call(next, nil, &page); err != nil {
			return nil, fmt.Errorf("error fetching SKU pages: %w", err)
		}
		for _, entry := range page.Value {
			if entry.ResourceType == "virtualMachines" {
				sizes[strings.ToLower(entry.Name)] = entry
			}
		}
		next = strings.TrimPrefix(page.NextLink, s.origin)
	}
	return sizes, nil
}

// checkSubnets holds an existing network to the config: each subnet exists and starts inside a machine network.
func (s *session) checkSubnets(c *installConfig) (f findings) {
	p := c.Platform.Azure
	if p.VirtualNetwork == "" {
		return nil
	}
	for _, role := range [][2]string{{"node", "computeSubnet"}, {"control-plane", "controlPlaneSubnet"}} {
		for _, name := range p.subnets(role[0]) {
			start, err := s.subnetStart(p, name)
			if err != nil {
				f.check(false, "platform.azure.%s: Invalid value: %q: failed to retrieve subnet: %v", role[1], name, err)
				continue
			}
			inside := slices.ContainsFunc(c.Networking.MachineNetwork, func(n network) bool {
				return netip.MustParsePrefix(n.CIDR).Contains(start)
			})
			f.check(inside, "platform.azure.%s: Invalid value: %q: subnet %s address prefix is outside of the specified machine networks", role[1], name, name)
		}
	}
	return f
}

func (s *session) subnetStart(p *platform, name string) (netip.Addr, error) {
	var subnet struct {
		Properties struct {
			AddressPrefix   string
			AddressPrefixes [1]string
		}
	}
	path := fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/Microsoft.Network/virtualNetworks/%s/subnets/%s?api-version=2024-01-01",
		url.PathEscape(s.SubscriptionID), url.PathEscape(p.NetworkGroup), url.PathEscape(p.VirtualNetwork), url.PathEscape(name))
	if err := s.call(path, nil, &subnet); err != nil {
		return netip.Addr{}, err
	}
	cidr := subnet.Properties.AddressPrefix
	if cidr == "" {
		cidr = subnet.Properties.AddressPrefixes[0]
	}
	prefix, err := netip.ParsePrefix(cidr)
	return prefix.Addr(), err
}
