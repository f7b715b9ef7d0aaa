package seed

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/upi-azure/upi/internal/sandbox/cloud"
)

const internalSuffix = "-internal"

// OwnDNS reports whether the user's DNS servers, and not Azure's, are to answer for the cluster.
func (c *Config) OwnDNS() bool { return strings.EqualFold(c.settings.DNS.Provider, "none") }

// Records maps the cluster's names to their addresses, as far as its load balancers have them yet.
func (c *Config) Records(in *cloud.Cloud) map[string]string {
	internal := c.internalBalancer(in)
	if internal == nil {
		return nil
	}
	public, _ := in.Get(strings.TrimSuffix(internal.Str("id"), internalSuffix))
	domain, api := "."+c.install.Metadata.Name+"."+c.baseDomain(), frontendAddress(in, internal, 6443)
	records := map[string]string{
		"api" + domain:     api,
		"api-int" + domain: api,
		"*.apps" + domain:  cmp.Or(frontendAddress(in, internal, 443), frontendAddress(in, public, 443)),
	}
	maps.DeleteFunc(records, func(_, address string) bool { return address == "" })
	return records
}

// internalBalancer is the one named after the infra ID. A flag can choose any ID, so the only one there is will do too.
func (c *Config) internalBalancer(in *cloud.Cloud) cloud.Doc {
	all := slices.DeleteFunc(in.List("", "Microsoft.Network/loadBalancers"), func(balancer cloud.Doc) bool {
		return !strings.HasSuffix(balancer.Str("name"), internalSuffix)
	})
	for _, balancer := range all {
		if len(all) == 1 || c.couldHaveID(strings.TrimSuffix(balancer.Str("name"), internalSuffix)) {
			return balancer
		}
	}
	return nil
}

// couldHaveID follows the installer, which cuts the cluster's name to 21 characters and adds 5 random ones.
func (c *Config) couldHaveID(id string) bool {
	if c.settings.InfraID != "" {
		return id == c.settings.InfraID
	}
	name := strings.ReplaceAll(c.install.Metadata.Name, ".", "-")
	random, ok := strings.CutPrefix(id, strings.TrimRight(name[:min(len(name), 21)], "-")+"-")
	return ok && len(random) == 5
}

func frontendAddress(in *cloud.Cloud, balancer cloud.Doc, port int) string {
	for _, rule := range balancer.Docs("properties.loadBalancingRules") {
		if rule.Int("properties.frontendPort") != port {
			continue
		}
		frontend, _ := in.Get(rule.Str("properties.frontendIPConfiguration.id"))
		if ip, public := in.Get(frontend.Str("properties.publicIPAddress.id")); public {
			return ip.Str("properties.ipAddress")
		}
		return frontend.Str("properties.privateIPAddress")
	}
	return ""
}
