package blueprint

import (
	"maps"
	"slices"

	"github.com/upi-azure/upi/internal/resource"
)

// Purpose is when a right is needed.
type Purpose int

const (
	ToInstall Purpose = iota
	ToDestroy
	// ToInspect rights serve checks and diagnosis. An install works without them, with less help.
	ToInspect
)

// Need is one right that the caller must hold.
type Need struct {
	Scope   resource.ID
	Action  string
	Data    bool
	Purpose Purpose
	// For is a resource that calls for it.
	For resource.ID
}

const tagsWrite = "Microsoft.Resources/tags/write"

// Needs derives the rights that it takes to make these resources, remove bootstrap and destroy the cluster.
func (b *Blueprint) Needs(resources []resource.Resource) []Need {
	n := needs{Blueprint: b, seen: map[Need]bool{}}
	for _, r := range resources {
		n.subject = r.ID
		n.addResource(r)
	}
	if slices.ContainsFunc(resources, func(r resource.Resource) bool { return r.Type == resource.VM }) {
		n.subject = b.Group
		n.addCluster()
	}
	return n.all
}

type needs struct {
	*Blueprint
	subject resource.ID
	all     []Need
	seen    map[Need]bool
}

func (n *needs) add(on resource.ID, purpose Purpose, actions ...string) {
	for _, action := range actions {
		n.addNeed(Need{Scope: n.scopeOf(on), Action: action, Purpose: purpose})
	}
}

func (n *needs) addNeed(need Need) {
	if !n.seen[need] {
		n.seen[need], need.For = true, n.subject
		n.all = append(n.all, need)
	}
}

// scopeOf is the narrowest scope above id that exists before the install, and so can carry a role.
func (n *needs) scopeOf(id resource.ID) resource.ID {
	for at := id; at.Group() != ""; at = at.Parent() {
		if r, ok := n.Find(at); ok && (r.Tenure == resource.Borrowed || r.Type == resource.Subnet) {
			return r.ID
		}
	}
	return id.Subscription()
}

func (n *needs) addResource(r resource.Resource) {
	t := r.Type
	switch {
	case r.Tenure == resource.Borrowed:
		n.add(r.ID, ToInspect, t.Action("read"))
	case t == resource.Blob:
		n.addBlob(r)
	case t == resource.Disk:
		n.add(r.ID, ToInstall, t.Action("read"), t.Action("write"), tagsWrite)
	default:
		n.add(r.ID, ToInstall, t.Action("read"), t.Action("write"))
	}
	switch {
	case r.Tenure == resource.Borrowed, t == resource.Blob, t == resource.Subnet, t == resource.ZoneGroup:
	case r.Stage == resource.StageBootstrap:
		n.add(r.ID, ToInstall, t.Action("delete"))
	default:
		n.add(r.ID, ToDestroy, t.Action("delete"))
	}
	switch t {
	case resource.Group:
		if r.Tenure == resource.Owned {
			n.add(r.ID, ToDestroy, resource.ReadAll) // to be sure that it is empty
		}
	case resource.GalleryVersion:
		n.add(n.Account, ToInstall, resource.StorageAccount.Action("listKeys/action"))
	case resource.PrivateEndpoint:
		n.add(n.Account, ToInstall, resource.StorageAccount.Action("PrivateEndpointConnectionsApproval/action"))
	case resource.Subnet:
		n.addAttachments(r)
	case resource.StorageAccount:
		if r.Tenure == resource.Owned {
			n.add(r.ID, ToDestroy, resource.FileShare.Action("read"))
		}
	case resource.PrivateZone, resource.ZoneLink:
		n.add(r.ID, ToDestroy, resource.PrivateZone.Action("ALL/read"), resource.PrivateRecord.Action("read"))
	}
	n.addReferences(r)
}

func (n *needs) addReferences(r resource.Resource) {
	body, refs := r.Outline()
	for _, ref := range refs {
		if !ref.WriteOnly() {
			n.add(ref.From, ToInstall, ref.From.Type().Action("read"))
		}
	}
	used := body.Mentions()
	slices.Sort(used)
	for _, id := range used {
		switch t := id.Type(); {
		case t == nil || t.Use == "" || id.Within(r.ID):
		case t == resource.Subnet && r.Type == resource.StorageAccount:
			n.add(id, ToInstall, t.Action("joinViaServiceEndpoint/action"))
		default:
			n.add(id, ToInstall, t.Action(t.Use))
		}
	}
}

// Writing a borrowed subnet back names its NSG and route table again, which takes the right to join them.
func (n *needs) addAttachments(subnet resource.Resource) {
	attached, known := n.Facts.SubnetAttachments[subnet.ID]
	switch {
	case subnet.Tenure != resource.Amended:
	case !known:
		for _, t := range []*resource.Type{resource.NSG, resource.RouteTable} {
			n.addNeed(Need{Scope: subnet.ID.Group(), Action: t.Action(t.Use)})
		}
	default:
		for _, id := range attached {
			n.addNeed(Need{Scope: id, Action: id.Type().Action(id.Type().Use)})
		}
	}
}

func (n *needs) addBlob(r resource.Resource) {
	n.add(n.Account, ToInspect, resource.BlobService.Action("read"))
	if n.SharedKeys() {
		n.add(n.Account, ToInstall, resource.StorageAccount.Action("listKeys/action"))
		return
	}
	n.add(n.Account, ToInstall, resource.BlobService.Action("generateUserDelegationKey/action"))
	if n.Facts.BlobRoleFor.ID == "" {
		for _, verb := range []string{"read", "write", "delete"} {
			n.addNeed(Need{Scope: n.scopeOf(r.ID), Action: resource.Blob.Action(verb), Data: true})
		}
	}
}

// addCluster covers the steps after deploy, and the removal of what the cluster makes for itself.
func (n *needs) addCluster() {
	n.add(n.Group, ToInstall, tagsWrite, resource.Group.Action("read"), resource.PublicIP.Action("read"))
	n.add(n.Group, ToDestroy, resource.Group.Action("resources/read"), "Microsoft.Resources/subscriptions/resources/read", resource.RoleAssignment.Action("read"))
	for _, t := range []*resource.Type{resource.Disk, resource.Snapshot, resource.PublicIP, resource.LoadBalancer, resource.StorageAccount, resource.AvailabilitySet} {
		n.add(n.Group, ToDestroy, t.Action("read"), t.Action("delete"))
	}
	n.add(n.Group, ToInspect, resource.VM.Action("retrieveBootDiagnosticsData/action"), resource.VM.Action("instanceView/read"),
		"Microsoft.Resources/deployments/validate/action", "Microsoft.Authorization/locks/read", "Microsoft.Authorization/permissions/read")
	n.add(n.Group.Subscription(), ToInspect, "Microsoft.Compute/skus/read", "Microsoft.Compute/locations/usages/read", "Microsoft.Network/locations/usages/read",
		"Microsoft.Resources/subscriptions/providers/read", "Microsoft.Storage/checkNameAvailability/read", resource.VM.Action("read"), resource.ZoneLink.Action("read"), resource.PrivateZone.Action("read"),
		"Microsoft.Compute/locations/publishers/artifacttypes/offers/skus/versions/read", "Microsoft.MarketplaceOrdering/offertypes/publishers/offers/plans/agreements/read")
	for _, holder := range slices.Sorted(maps.Values(n.UsesTags())) {
		n.add(resource.ID(holder), ToInspect, "Microsoft.Authorization/locks/read")
	}
	if n.borrowsVNet() {
		for _, t := range []*resource.Type{resource.NSG, resource.RouteTable} {
			n.addNeed(Need{Scope: n.VNetID.Group(), Action: t.Action("read"), Purpose: ToInspect})
		}
		n.add(n.VNetID, ToDestroy, resource.VNet.Action("read"), resource.RoleAssignment.Action("read"))
	}
	if n.Cluster.Existing.StorageAccount != "" {
		n.add(n.Account, ToInstall, resource.StorageAccount.Action("read"))
		n.add(n.Account, ToDestroy, resource.RoleAssignment.Action("read"))
	}
	if n.PublicZone != "" {
		n.add(n.PublicZone, ToInstall, resource.PublicRecord.Action("read"), resource.PublicRecord.Action("write"))
		n.add(n.PublicZone, ToDestroy, resource.PublicRecord.Action("delete"))
		n.add(n.PublicZone, ToInspect, resource.PublicCNAME.Action("read"))
	}
}
