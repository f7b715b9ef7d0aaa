package cloud

import (
	"strings"
	"testing"
)

// spoil calls try with each value under parent replaced, in turn, by values of other shapes.
func spoil(parent any, try func()) {
	each := func(original any, set func(any)) {
		for _, wrong := range []any{nil, "", -1.0, obj{}, []any{}, []any{obj{}}} {
			set(wrong)
			try()
		}
		set(original)
		spoil(original, try)
	}
	switch p := parent.(type) {
	case obj:
		for _, name := range sortedKeys(p) {
			each(p[name], func(value any) { p[name] = value })
		}
	case []any:
		for i := range p {
			each(p[i], func(value any) { p[i] = value })
		}
	}
}

// Whatever is accepted must also be readable and removable again.
func TestMalformedBodiesAreRefusedOrHarmless(t *testing.T) {
	play(t, Options{}, func(r rig) {
		r.seed(account, accountBody)
		r.seed(zone, `{"location":"global"}`)
		for id, body := range map[string]string{
			vnet + "2":                      vnetBody,
			balancer:                        balancerBody,
			account + "2":                   with(accountBody, obj{"properties.networkAcls.ipRules": []any{obj{"value": "203.0.113.0/24"}}}),
			zone + "/virtualNetworkLinks/l": linkBody,
			zone + "/A/api":                 `{"properties":{"ttl":60,"aRecords":[{"ipv4Address":"10.0.0.4"}]}}`,
			idOf(nicType, "nic"):            nicBody,
			idOf(nsgType, "nsg"):            with(plainBody, obj{"properties.securityRules": []any{parse(with(ruleBody, obj{"name": "ssh"}))}}),
			idOf(vmType, "vm"):              with(r.vmBody("vm"), obj{dataDisksField: []any{obj{"lun": 0, "createOption": "Empty", "diskSizeGB": 8}}}),
			idOf(endpointType, "pe"): with(plainBody, obj{"properties.subnet.id": subnet,
				connectionsField: []any{obj{"properties": obj{"privateLinkServiceId": account, "groupIds": []any{"blob"}}}}}),
		} {
			doc, refusals := parse(body), 0
			spoil(obj(doc), func() {
				if _, err := r.Put(id, doc); err != nil {
					refusals++
				}
				equal(t, "delete", r.Delete(id), nil)
				for _, disk := range r.List("", diskType) {
					equal(t, "delete", r.Delete(disk.Str("id")), nil)
				}
			})
			if refusals == 0 {
				t.Errorf("%s took every body", strings.TrimPrefix(id, group))
			}
		}
	})
}
