package cloud

import "cmp"

const (
	connectionsField = "properties.privateLinkServiceConnections"
	blobZonePrefix   = "privatelink.blob."
)

func prepareEndpoint(w *write) {
	w.fixed("properties.subnet.id")
	subnet := w.join(w.at.id, w.doc.Doc("properties.subnet"), subnetType)
	connections := w.doc.Docs(connectionsField)
	w.need(subnet != nil && len(connections) == 1, "InvalidRequestFormat", "Private endpoint %s needs a subnet and one private link service connection.", w.at.id)
	if w.err != nil {
		return
	}
	connection := connections[0].Doc("properties")
	target, groups := connection.Str("privateLinkServiceId"), connection.Strs("groupIds")
	account, _ := w.linked(target, accountType, "PrivateEndpointConnectionsApproval/action")
	if account == nil {
		w.check(danglingReference(target, w.at.id))
		return
	}
	if account.op != nil && w.who != admin {
		w.check(accountBusy())
	}
	w.need(len(groups) == 1 && oneOf(groups[0], "blob", "file", "queue", "table", "web", "dfs"), "IncorrectPrivateLinkServiceConnectionGroupId", "The group IDs %v are not valid for a storage account.", groups)
	connection.Set("privateLinkServiceConnectionState", obj{"status": "Approved", "description": "Auto-Approved", "actionsRequired": "None"})
	w.links = nil // its NIC is what holds the subnet
	w.hold(w.at.id, target)
	w.keepGUID("properties.resourceGuid")
	name := cmp.Or(w.doc.Str("properties.customNetworkInterfaceName"), w.at.name+".nic."+w.doc.Str("properties.resourceGuid"))
	nic := w.parent.id + "/providers/" + nicType + "/" + name
	w.need(w.old != nil || w.c.entry(nic) == nil, "CustomNetworkInterfaceNameAlreadyInUse", "Network interface %s exists already.", nic)
	w.keep("properties.networkInterfaces", []any{obj{"id": nic}})
	if w.old != nil {
		w.doc.Set("properties.customDnsConfigs", w.before.At("properties.customDnsConfigs"))
		return
	}
	address := w.freeAddress(subnet, w.c.takenAddresses(subnet.Str("id"), nil))
	w.doc.Set("properties.customDnsConfigs", []any{obj{"fqdn": account.name + ".blob.core.windows.net", "ipAddresses": []any{address}}})
}

func endpointAddress(endpoint Doc) string {
	return endpoint.Docs("properties.customDnsConfigs")[0].Strs("ipAddresses")[0]
}

func endpointNIC(endpoint Doc) string {
	return endpoint.Docs("properties.networkInterfaces")[0].Str("id")
}

func addEndpointNIC(w *write, e *entry) {
	id, subnet, address := endpointNIC(e.doc), e.doc.Str("properties.subnet.id"), endpointAddress(e.doc)
	if w.old == nil {
		config := id + "/ipConfigurations/privateEndpointIpConfig"
		nic := w.c.add(id, Doc{"location": w.location(), "tags": obj{}, "managedBy": e.id, "properties": obj{
			"privateEndpoint": obj{"id": e.id},
			"ipConfigurations": []any{obj{"id": config, "name": lastSegment(config), "properties": obj{
				"primary": true, "privateIPAddress": address, "privateIPAllocationMethod": "Dynamic", "subnet": obj{"id": subnet}}}},
		}})
		w.c.relink(nic, []link{{from: config, to: fold(subnet), address: address}})
	}
	w.c.relink(e, append([]link{{from: e.id, to: fold(id)}}, e.links...))
}

func removeEndpointNIC(c *Cloud, e *entry) { c.remove(c.entry(endpointNIC(e.doc))) }

func endpointAccount(endpoint Doc) string {
	return lastSegment(endpoint.Docs(connectionsField)[0].Str("properties.privateLinkServiceId"))
}

func prepareZoneGroup(w *write) {
	configs := w.doc.Docs("properties.privateDnsZoneConfigs")
	w.need(len(configs) > 0, "InvalidRequestFormat", "Private DNS zone group %s needs a zone.", w.at.id)
	account := endpointAccount(w.parent.doc)
	for _, config := range configs {
		id := config.Str("properties.privateDnsZoneId")
		zone, _ := w.linked(id, privateZoneType, "join/action")
		w.need(zone != nil && (zone.op == nil || !zone.op.creates), "InvalidPrivateDnsZoneIds", "The private DNS zone ID %s is invalid.", id)
		config.Set("properties.recordSets", []any{obj{"recordType": "A", "recordSetName": account, "fqdn": account + "." + lastSegment(id),
			"ttl": 10, "ipAddresses": []any{endpointAddress(w.parent.doc)}, "provisioningState": succeeded}})
	}
}

// endpointRecords returns the IDs of the record sets that a zone group keeps.
func endpointRecords(group *entry) []string {
	var ids []string
	for _, config := range group.doc.Docs("properties.privateDnsZoneConfigs") {
		ids = append(ids, config.Str("properties.privateDnsZoneId")+"/A/"+endpointAccount(group.up.doc))
	}
	return ids
}

func addEndpointRecords(w *write, e *entry) {
	for _, id := range endpointRecords(e) {
		// Azure reports success even where the record cannot be written.
		_, _ = w.c.adminPut(id, Doc{"properties": obj{"ttl": 10, "aRecords": []any{obj{"ipv4Address": endpointAddress(e.up.doc)}},
			"metadata": obj{"creator": "created by private endpoint " + e.up.name}}})
	}
}

func removeEndpointRecords(c *Cloud, e *entry) {
	for _, id := range endpointRecords(e) {
		if record := c.entry(id); record != nil {
			c.remove(record)
		}
	}
}
