package cloud

import (
	"strings"
	"testing"
	"time"
)

const (
	pool         = balancer + "/backendAddressPools/pool"
	balancerBody = `{"location":"eastus","sku":{"name":"Standard"},"properties":{
		"frontendIPConfigurations":[{"name":"front","properties":{"subnet":{"id":"` + subnet + `"}}}],
		"backendAddressPools":[{"name":"pool"}],
		"probes":[{"name":"api","properties":{"protocol":"Https","port":6443,"requestPath":"/readyz"}}],
		"loadBalancingRules":[{"name":"api","properties":{"protocol":"Tcp","frontendPort":6443,"probe":{"id":"` + balancer + `/probes/api"},
			"frontendIPConfiguration":{"id":"` + balancer + `/frontendIPConfigurations/front"},"backendAddressPool":{"id":"` + pool + `"}}}]}}`
	linkBody = `{"location":"global","properties":{"registrationEnabled":false,"virtualNetwork":{"id":"` + vnet + `"}}}`
	ruleBody = `{"properties":{"priority":100,"direction":"Inbound","access":"Allow","protocol":"Tcp",
		"sourcePortRange":"*","destinationPortRange":"22","sourceAddressPrefix":"*","destinationAddressPrefix":"*"}}`
)

func TestNetworkRefusals(t *testing.T) {
	nic, ip := idOf(nicType, "nic"), idOf(publicIPType, "ip")
	static := func(address string) string {
		return strings.Replace(nicBody, `"subnet"`, `"privateIPAllocationMethod":"Static","privateIPAddress":"`+address+`","subnet"`, 1)
	}
	for _, c := range []struct{ code, id, body string }{
		{"InvalidResourceName", idOf(nicType, "nic-"), nicBody},
		{"InvalidResourceReference", nic, strings.Replace(nicBody, "nodes", "absent", 1)},
		{"InvalidResourceReference", nic, with(nicBody, obj{"location": "westus"})},
		{"PrivateIPAddressInUse", nic, static("10.0.0.4")},
		{"PrivateIPAddressInReservedRange", nic, static("10.0.0.3")},
		{"PrivateIPAddressNotInSubnet", nic, static("10.9.0.9")},
		{"InvalidResourceLocation", vnet, with(vnetBody, obj{"location": "West US"})},
		{"InUseSubnetCannotBeDeleted", vnet, with(vnetBody, obj{"properties.subnets": []any{}})},
		{"InUseSubnetCannotBeDeleted", vnet + "?api-version=2023-05-01", with(vnetBody, obj{"properties.subnets": nil})},
		{"", vnet, with(vnetBody, obj{"properties.subnets": nil})},
		{"NetcfgSubnetRangesOverlap", vnet + "/subnets/b", `{"properties":{"addressPrefix":"10.0.0.0/23"}}`},
		{"NetcfgSubnetRangeOutsideVnet", vnet + "/subnets/b", `{"properties":{"addressPrefix":"10.1.0.0/24"}}`},
		{"IPv4BasicSkuPublicIpCountLimitReached", ip, plainBody},
		{"LocationNotSupportAvailabilityZones", ip, with(ipBody, obj{"location": "northcentralus", "zones": []string{"1"}})},
		{"DnsRecordInUse", ip, with(ipBody, obj{"properties.dnsSettings.domainNameLabel": "taken"})},
		{"InvalidTagNameCharacters", ip, with(ipBody, obj{"tags": obj{"kubernetes.io/cluster": "owned"}})},
		{"ProbeRequestPathMustBeNull", balancer, strings.Replace(balancerBody, "Https", "Tcp", 1)},
		{"InvalidResourceReference", balancer, with(balancerBody, obj{"properties.probes": nil})},
		{"MethodNotAllowed", balancer + "/probes/more", `{}`},
		{"ParentResourceNotFound", zone + "/A/api", `{}`},
		{"ResourceGroupNotFound", strings.Replace(nic, "/rg/", "/absent/", 1), nicBody},
	} {
		t.Run(c.code, func(t *testing.T) {
			play(t, Options{}, func(r rig) {
				r.TakeName("taken")
				r.seed(balancer, balancerBody)
				r.expect(c.code, "PUT", c.id, c.body)
			})
		})
	}
}

func TestWritesUnderOneVNetConflict(t *testing.T) {
	play(t, Options{}, func(r rig) {
		first := r.call("PUT", vnet+"/subnets/a", `{"properties":{"addressPrefix":"10.0.1.0/24"}}`)
		equal(t, "state", first.Str("properties.provisioningState"), updating)
		equal(t, "Retry-After", first.header.Get("Retry-After"), "3")
		r.expect("AnotherOperationInProgress", "PUT", vnet+"/subnets/b", `{"properties":{"addressPrefix":"10.0.2.0/24"}}`)
		r.expect("RetryableError", "PUT", idOf(nicType, "nic"), strings.Replace(nicBody, "nodes", "a", 1))
		equal(t, "outcome", r.finish(first), "")
		r.expect("PreconditionFailed", "PUT", vnet, vnetBody, "If-Match", first.Str("etag"))
		r.expect("", "PUT", vnet, vnetBody, "If-Match", r.doc(vnet).Str("etag"))
		r.expect("NotFound", "GET", vnet+"/subnets/a", "")
	})
}

func TestLaterPutSupersedesAndLosesRules(t *testing.T) {
	play(t, Options{}, func(r rig) {
		nsg := idOf(nsgType, "nsg")
		r.seed(nsg, plainBody)
		r.expect("", "PUT", nsg+"/securityRules/ssh", ruleBody)
		r.expect("SecurityRuleConflict", "PUT", nsg+"/securityRules/again", ruleBody)
		first := r.call("PUT", nsg, plainBody)
		r.expect("", "PUT", nsg, with(plainBody, obj{"tags.a": "b"}))
		equal(t, "first PUT", r.finish(first), "Canceled")
		equal(t, "rules", len(r.doc(nsg).Docs("properties.securityRules")), 0)
	})
}

func TestReferencesShowAndBlockDeletes(t *testing.T) {
	play(t, Options{}, func(r rig) {
		nic, nsg := idOf(nicType, "nic"), idOf(nsgType, "nsg")
		r.seed(nsg, plainBody)
		r.expect("", "PUT", subnet, `{"properties":{"addressPrefix":"10.0.0.0/24","networkSecurityGroup":{"id":"`+strings.ToUpper(nsg)+`"}}}`)
		etag := r.seed(balancer, balancerBody).Str("etag")
		made := r.expect("", "PUT", nic, strings.Replace(nicBody, `"subnet"`, `"loadBalancerBackendAddressPools":[{"id":"`+pool+`"}],"subnet"`, 1))
		equal(t, "address", made.Docs("properties.ipConfigurations")[0].Str("properties.privateIPAddress"), "10.0.0.5")
		equal(t, "pool member", r.doc(pool).Docs("properties.backendIPConfigurations")[0].Str("id"), nic+"/ipConfigurations/ip")
		equal(t, "subnet users", len(r.doc(subnet).Docs("properties.ipConfigurations")), 2)
		equal(t, "NSG's subnet", r.doc(nsg).Docs("properties.subnets")[0].Str("id"), subnet)
		r.expect("PreconditionFailed", "PUT", balancer, balancerBody, "If-Match", etag)
		equal(t, "echoed PUT", r.expect("", "PUT", balancer, encode(r.doc(balancer))).status, 200)
		r.expect("InUseNetworkSecurityGroupCannotBeDeleted", "DELETE", nsg, "")
		r.expect("InUseSubnetCannotBeDeleted", "DELETE", vnet, "")
		for _, id := range []string{balancer, nic, vnet, nsg} {
			r.expect("", "DELETE", id, "")
		}
		equal(t, "second DELETE", r.call("DELETE", nsg, "").status, 204)
	})
}

func TestPrivateDNS(t *testing.T) {
	play(t, Options{}, func(r rig) {
		const record = `{"properties":{"TTL":60,"ARecords":[{"ipv4Address":"10.0.0.4"}]}}`
		equal(t, "status", r.call("PUT", zone, `{"location":"global"}`).status, 202)
		r.expect("ParentResourceNotFound", "PUT", zone+"/A/api", record)
		time.Sleep(30 * time.Second)
		equal(t, "private spelling", r.expect("", "PUT", zone+"/A/*.apps", record).Int("properties.ttl"), 60)
		r.expect("PreconditionFailed", "PUT", zone+"/A/*.apps", record, "If-None-Match", "*")
		r.expect("Conflict", "PUT", zone+"/CNAME/*.apps", `{"properties":{"ttl":1,"cnameRecord":{"cname":"x"}}}`)
		equal(t, "record sets", len(r.call("GET", zone+"/ALL", "").Docs("value")), 2)
		r.expect("", "PUT", zone+"/virtualNetworkLinks/link", linkBody)
		r.expect("CannotDeleteResource", "DELETE", zone, "")

		twin := strings.Replace(zone, "/rg/", "/other/", 1)
		r.seed(subscription+"/resourceGroups/other", plainBody)
		r.seed(twin, `{"location":"global"}`)
		equal(t, "accepted", r.expect("BadRequest", "PUT", twin+"/virtualNetworkLinks/link", linkBody).status, 202)
		equal(t, "left behind", r.doc(twin+"/virtualNetworkLinks/link").Str("properties.provisioningState"), failed)
	})
}
