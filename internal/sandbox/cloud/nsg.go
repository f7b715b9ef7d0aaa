package cloud

import (
	"fmt"
	"strconv"
	"strings"
)

func prepareNSG(w *write) {
	w.doc.remove("properties.subnets", "properties.networkInterfaces")
	w.keepGUID("properties.resourceGuid")
	w.doc.Set("properties.defaultSecurityRules", defaultRules(w.at.id))
	taken := map[string]string{}
	for _, item := range w.doc.Docs("properties.securityRules") {
		rule, name := item.Doc("properties"), item.Str("name")
		priority := rule.Int("priority")
		slot := fmt.Sprint(fold(rule.Str("direction")), priority)
		w.need(priority >= 100 && priority <= 4096, "SecurityRuleInvalidPriority", "Security rule %s has invalid priority %d. Allowed range 100-4096.", name, priority)
		w.need(taken[slot] == "", "SecurityRuleConflict", "Security rule %s conflicts with rule %s. Rules cannot have the same Priority and Direction.", name, taken[slot])
		taken[slot] = name
		w.need(oneOf(rule.Str("direction"), "Inbound", "Outbound") && oneOf(rule.Str("access"), "Allow", "Deny") &&
			oneOf(rule.Str("protocol"), "*", "Tcp", "Udp", "Icmp", "Esp", "Ah"), "SecurityRuleParametersMissing", "Security rule %s needs a valid direction, access and protocol.", name)
		w.need(len(rule.Str("description")) <= 140, "SecurityRuleDescriptionTooLong", "The description of security rule %s is longer than 140 characters.", name)
		for _, end := range []string{"source", "destination"} {
			w.checkRuleField(item, end+"PortRange", end+"PortRanges", "SecurityRuleInvalidPortRange", validPorts)
			if len(rule.list(end+"ApplicationSecurityGroups")) == 0 {
				w.checkRuleField(item, end+"AddressPrefix", end+"AddressPrefixes", "SecurityRuleInvalidAddressPrefix", validRange)
			}
		}
	}
}

// checkRuleField wants either the single field or the list, in which "*" and tags have no place.
func (w *write) checkRuleField(item Doc, single, list, code string, valid func(string) bool) {
	rule, name := item.Doc("properties"), item.Str("name")
	value, values := rule.Str(single), rule.Strs(list)
	w.need((value == "") != (len(values) == 0), "SecurityRuleParametersMissing", "Security rule %s must have exactly one of %s and %s.", name, single, list)
	w.need(value == "" || valid(value), code, "Security rule %s has an invalid %s: %s.", name, single, value)
	for _, value := range values {
		w.need(valid(value) && !isTag(value), code, "Security rule %s has an unsupported value in %s: %s.", name, list, value)
	}
	rule.fill(obj{list: []any{}})
}

func validPorts(text string) bool {
	first, last, isRange := strings.Cut(text, "-")
	low, lowErr := strconv.ParseUint(first, 10, 16)
	high, highErr := strconv.ParseUint(last, 10, 16)
	return text == "*" || lowErr == nil && (!isRange || highErr == nil && low <= high)
}

func defaultRules(nsg string) []Doc {
	rule := func(name string, priority int, direction, access, source, destination string) Doc {
		return Doc{"name": name, "id": nsg + "/defaultSecurityRules/" + name, "properties": obj{
			"provisioningState": succeeded, "priority": priority, "direction": direction, "access": access, "protocol": "*",
			"sourceAddressPrefix": source, "destinationAddressPrefix": destination, "sourcePortRange": "*", "destinationPortRange": "*"}}
	}
	return []Doc{
		rule("AllowVnetInBound", 65000, "Inbound", "Allow", "VirtualNetwork", "VirtualNetwork"),
		rule("AllowAzureLoadBalancerInBound", 65001, "Inbound", "Allow", "AzureLoadBalancer", "*"),
		rule("DenyAllInBound", 65500, "Inbound", "Deny", "*", "*"),
		rule("AllowVnetOutBound", 65000, "Outbound", "Allow", "VirtualNetwork", "VirtualNetwork"),
		rule("AllowInternetOutBound", 65001, "Outbound", "Allow", "*", "Internet"),
		rule("DenyAllOutBound", 65500, "Outbound", "Deny", "*", "*"),
	}
}
