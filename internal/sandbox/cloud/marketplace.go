package cloud

import (
	"regexp"
	"strings"
)

const agreementType = "Microsoft.MarketplaceOrdering/offerTypes/publishers/offers/plans/agreements"

var (
	freeImage = regexp.MustCompile(`^azureopenshift:aro4:(aro_4\d+|(aro_)?4\d+-(v2|arm))$`)
	paidImage = regexp.MustCompile(`^redhat(-limited)?:rh-(ocp|opp|oke)-worker:rh-(ocp|opp|oke)-worker(-gen1)?$`)
)

// termsKey names a marketplace SKU, which is also its plan.
func termsKey(publisher, offer, sku string) string { return fold(publisher + ":" + offer + ":" + sku) }

// marketplaceImage knows the RHCOS offers in any version, and one ordinary Linux.
func marketplaceImage(publisher, offer, sku, version string) (bootImage, *Error) {
	key := termsKey(publisher, offer, sku)
	image := bootImage{sizeGB: 16, arm: strings.HasSuffix(key, "-arm"), gen2: !strings.HasSuffix(key, "-gen1")}
	known := versionName.check(version) == nil || same(version, "latest")
	switch {
	case freeImage.MatchString(key):
		image.gen2 = strings.Contains(sku, "-")
	case paidImage.MatchString(key):
		image.plan = Doc{"publisher": fold(publisher), "product": fold(offer), "name": fold(sku)}
	case key == "canonical:ubuntu-24_04-lts:server":
		image.sizeGB, image.security = 30, "TrustedLaunchSupported"
	default:
		known = false
	}
	if !known {
		return bootImage{}, refuse(404, "PlatformImageNotFound", "The platform image '%s:%s' is not available. Verify that all fields in the storage profile are correct.", key, version)
	}
	image.nvme = image.gen2 && image.plan == nil
	return image, nil
}

// nameAfter returns the segment of an ID that follows a collection.
func nameAfter(id, collection string) string {
	_, rest, _ := strings.Cut(fold(id), "/"+collection+"/")
	name, _, _ := strings.Cut(rest, "/")
	return name
}

func (c *Cloud) getMarketplaceImage(r *request) (*reply, *Error) {
	id := r.at.id
	image, err := marketplaceImage(nameAfter(id, "publishers"), nameAfter(id, "offers"), nameAfter(id, "skus"), r.at.name)
	if err != nil || same(r.at.name, "latest") {
		return nil, refuse(404, "NotFound", "Artifact: VMImage was not found.")
	}
	settings := Doc{"hyperVGeneration": "V1", "architecture": architecture(image.arm), "osDiskImage": obj{"operatingSystem": "Linux", "sizeInGb": image.sizeGB}}
	if image.gen2 {
		settings["hyperVGeneration"] = "V2"
	}
	if image.plan != nil {
		settings["plan"] = image.plan
	}
	settings.Append("features", obj{"name": "IsAcceleratedNetworkSupported", "value": "True"})
	if image.nvme {
		settings.Append("features", obj{"name": "DiskControllerTypes", "value": "SCSI, NVMe"})
	}
	if image.security != "" {
		settings.Append("features", obj{"name": "SecurityType", "value": image.security})
	}
	return ok(obj{"id": id, "name": r.at.name, "location": nameAfter(id, "locations"), "properties": settings})
}

func (c *Cloud) serveAgreement(r *request) (*reply, *Error) {
	publisher, offer, plan := nameAfter(r.at.id, "publishers"), nameAfter(r.at.id, "offers"), nameAfter(r.at.id, "plans")
	key := termsKey(publisher, offer, plan)
	if !paidImage.MatchString(key) {
		return nil, refuse(400, "BadRequest", "The offer '%s' with plan '%s' was not found, or has no terms.", offer, plan)
	}
	if r.method == "PUT" {
		if r.doc.Str("properties.signature") != c.sign(key) {
			return nil, refuse(400, "BadRequest", "The terms must be sent back as they were read, with accepted set.")
		}
		c.terms[key] = r.doc.Bool("properties.accepted")
	}
	return ok(obj{"id": r.at.id, "name": plan, "type": "Microsoft.MarketplaceOrdering/offertypes",
		"properties": obj{"publisher": publisher, "product": offer, "plan": plan, "signature": c.sign(key), "accepted": c.terms[key]}})
}
