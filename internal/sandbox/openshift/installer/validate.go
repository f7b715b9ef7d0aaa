package installer

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

var (
	clusterName = regexp.MustCompile(`^[a-z]([-a-z0-9.]{0,52}[a-z0-9])?$`)
	domainName  = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\.?$`)
	tagKey      = regexp.MustCompile(`^[a-zA-Z]([0-9A-Za-z_.-]{0,126}[0-9A-Za-z_])?$`)
	tagValue    = regexp.MustCompile(`^[0-9A-Za-z_+,./:;<=>?@-]{1,256}$`)
	reservedTag = regexp.MustCompile(`(?i)^(name$|kubernetes\.io|openshift\.io|microsoft|azure|windows)`)
)

type findings []string

func (f *findings) check(ok bool, format string, args ...any) {
	if !ok {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}

func invalid(found ...string) error {
	if len(found) == 0 {
		return nil
	}
	text := strings.Join(found, ", ")
	if len(found) > 1 {
		text = "[" + text + "]"
	}
	return fmt.Errorf(`%w: invalid "install-config.yaml" file: %s`, errBadConfig, text)
}

// validate applies the rules that every release shares. Which release knows which field is left to the real installer.
func (c *installConfig) validate() (f findings) {
	var pullSecret struct{ Auths object }
	f.check(c.APIVersion == "v1", `apiVersion: Invalid value: %q: install-config version must be "v1"`, c.APIVersion)
	f.check(clusterName.MatchString(c.Metadata.Name), "metadata.name: Invalid value: %q: must be a lowercase RFC 1123 subdomain of at most 54 characters", c.Metadata.Name)
	f.check(domainName.MatchString(c.BaseDomain), "baseDomain: Invalid value: %q: must be a lowercase RFC 1123 subdomain", c.BaseDomain)
	f.check(json.Unmarshal([]byte(c.PullSecret), &pullSecret) == nil && len(pullSecret.Auths) > 0, "pullSecret: Invalid value: auths required")
	f.check(slices.Contains([]string{"External", "Internal", "Mixed"}, c.Publish), "publish: Unsupported value: %q", c.Publish)
	f.check(c.Publish != "Mixed" || c.Operators != nil, `publish: Invalid value: "Mixed": please specify the operator publishing strategy for mixed publish strategy`)
	f.check(c.Publish == "Mixed" || c.Operators == nil, "operatorPublishingStrategy: Invalid value: operator publishing strategy is only allowed with mixed publishing strategy installs")
	f.check(slices.Contains([]string{"", "Passthrough", "Manual"}, c.CredentialsMode), `credentialsMode: Unsupported value: %q: supported values: "Manual", "Passthrough"`, c.CredentialsMode)
	f.check(*c.ControlPlane.Replicas > 0, "controlPlane.replicas: Invalid value: number of control plane replicas must be positive")
	for i, p := range c.Compute {
		f.check(*p.Replicas >= 0, "compute[%d].replicas: Invalid value: number of replicas must not be negative", i)
		f.check(p.Architecture == c.ControlPlane.Architecture, "compute[%d].architecture: Invalid value: %q: heteregeneous multi-arch is not supported; compute pool architecture must match control plane", i, p.Architecture)
	}
	for _, n := range c.Networking.MachineNetwork {
		_, err := netip.ParsePrefix(n.CIDR)
		f.check(err == nil, "networking.machineNetwork: Invalid value: %q: invalid CIDR address", n.CIDR)
	}
	c.validatePlatform(&f)
	c.Platform.Azure.validateTags(&f)
	return f
}

func (c *installConfig) validatePlatform(f *findings) {
	p := c.Platform.Azure
	f.check(p.Region != "", "platform.azure.region: Required value: region should be set to one of the supported Azure regions")
	f.check(p.BaseDomainGroup != "" || c.Publish == "Internal", "platform.azure.baseDomainResourceGroupName: Required value: baseDomainResourceGroupName is the resource group name where the azure dns zone is deployed")
	f.check(p.OutboundType != "UserDefinedRouting" || p.VirtualNetwork != "", `platform.azure.outboundType: Invalid value: "UserDefinedRouting": UserDefinedRouting is only allowed when installing to pre-existing network`)
	masters, nodes := p.subnets("control-plane"), p.subnets("node")
	if p.VirtualNetwork == "" {
		f.check(p.ControlPlaneSubnet+p.ComputeSubnet == "", "platform.azure.virtualNetwork: Required value: must provide a virtual network when supplying subnets")
		return
	}
	f.check(p.NetworkGroup != "", "platform.azure.networkResourceGroupName: Required value: must provide a network resource group when a virtual network is specified")
	f.check(len(masters) > 0, "platform.azure.controlPlaneSubnet: Required value: must provide a control plane subnet when a virtual network is specified")
	f.check(len(nodes) > 0, "platform.azure.computeSubnet: Required value: must provide a compute subnet when a virtual network is specified")
}

func (p *platform) validateTags(f *findings) {
	f.check(len(p.UserTags) == 0 || p.CloudName == "AzurePublicCloud", "platform.azure.userTags: Forbidden: userTags support is for %s only", "AzurePublicCloud")
	f.check(len(p.UserTags) <= 10, "platform.azure.userTags: Too many: %d: must have at most 10 items", len(p.UserTags))
	seen := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(p.UserTags)) {
		f.check(!seen[strings.ToLower(key)], "platform.azure.userTags: Forbidden: found duplicate tag keys: %s", key)
		f.check(tagKey.MatchString(key) && !reservedTag.MatchString(key), "platform.azure.userTags[%s]: Invalid value: key is invalid or has a restricted prefix", key)
		f.check(tagValue.MatchString(p.UserTags[key]), "platform.azure.userTags[%s]: Invalid value: %q: value is invalid or contains invalid characters", key, p.UserTags[key])
		seen[strings.ToLower(key)] = true
	}
}
