package config

import (
	"regexp"
	"strings"
)

const (
	identityType       = "Microsoft.ManagedIdentity/userAssignedIdentities"
	storageAccountType = "Microsoft.Storage/storageAccounts"
	privateZoneType    = "Microsoft.Network/privateDnsZones"
	vnetType           = "Microsoft.Network/virtualNetworks"
	encryptionSetType  = "Microsoft.Compute/diskEncryptionSets"
	managedImageType   = "Microsoft.Compute/images"
	galleryImageType   = "Microsoft.Compute/galleries/images"
	galleryVersionType = "Microsoft.Compute/galleries/images/versions"
)

const guid = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	subscriptionID = regexp.MustCompile(`(?i)^` + guid + `$`)
	idPattern      = regexp.MustCompile(`(?i)^/?subscriptions/(` + guid + `)/resourceGroups/([^/]+)/providers/([a-z.]+)((?:/[a-z]+/\w[\w.-]*)+)/?$`)
)

// resourceID is an ID whose fixed parts are in Azure's own letter case.
type resourceID struct{ text, kind, subscription, group, name string }

// resourceID reads the ID of a resource of one of the types. It is empty for an absent or a wrong one.
func (f *findings) resourceID(n *node, types ...string) resourceID {
	if !n.present() {
		return resourceID{}
	}
	remedy := "write the whole ID, as \"az resource list --query [].id\" prints it: /subscriptions/<guid>/resourceGroups/<group>/providers/" +
		strings.Join(strings.SplitN(types[0], "/", 3)[:2], "/") + "/<name>"
	match := idPattern.FindStringSubmatch(n.value)
	if match == nil || !groupRule.allows(match[2]) {
		f.fail(n.at, "is not a resource ID", remedy)
		return resourceID{}
	}
	id := resourceID{kind: match[3], subscription: strings.ToLower(match[1]), group: match[2]}
	steps := strings.Split(match[4], "/")[1:]
	for i := 0; i < len(steps); i += 2 {
		id.kind, id.name = id.kind+"/"+steps[i], steps[i+1]
	}
	for _, kind := range types {
		if !strings.EqualFold(kind, id.kind) {
			continue
		}
		proper := strings.Split(kind, "/")
		for i, step := range proper[1:] {
			steps[2*i] = step
		}
		id.kind = kind
		id.text = "/subscriptions/" + id.subscription + "/resourceGroups/" + id.group + "/providers/" + proper[0] + "/" + strings.Join(steps, "/")
		return id
	}
	f.fail(n.at, "is the ID of a "+id.kind+", not of a "+anyOf(types), remedy)
	return resourceID{}
}
