package seed

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/upi-azure/upi/internal/sandbox/cloud"
)

// image makes a managed image, a gallery definition with one version, or the named version of one.
func (s *seeder) image() {
	id := s.settings.Existing.Image
	if id == "" {
		return
	}
	// "", subscriptions, S, resourceGroups, G, providers, Microsoft.Compute, then types and names in turn.
	switch segments := strings.Split(id, "/"); len(segments) {
	case 9:
		s.managedImage(id)
	case 11:
		s.galleryVersion(append(segments, "versions", "1.0.0"))
	case 13:
		s.galleryVersion(segments)
	default:
		s.errs = append(s.errs, fmt.Errorf("%s is not the ID of an image", id))
	}
}

func (s *seeder) managedImage(id string) {
	if _, url, ok := s.vhd(id); ok {
		s.borrow(id, s.located(cloud.Doc{
			"hyperVGeneration": "V2",
			"storageProfile":   cloud.Doc{"osDisk": cloud.Doc{"osType": "Linux", "osState": "Generalized", "blobUri": url}},
		}), cloud.Reader)
	}
}

func (s *seeder) galleryVersion(segments []string) {
	gallery, definition, version := strings.Join(segments[:9], "/"), strings.Join(segments[:11], "/"), strings.Join(segments, "/")
	if !s.ensure(gallery, s.located(cloud.Doc{})) || !s.borrow(definition, s.definition(definition), cloud.Reader) {
		return
	}
	if account, url, ok := s.vhd(version); ok {
		s.ensure(version, s.located(cloud.Doc{
			"storageProfile":    cloud.Doc{"osDiskImage": cloud.Doc{"source": cloud.Doc{"storageAccountId": account, "uri": url}}},
			"publishingProfile": cloud.Doc{"targetRegions": []cloud.Doc{{"name": s.region()}}},
		}))
	}
}

// definition suits every VM of the cluster's architecture.
func (s *seeder) definition(id string) cloud.Doc {
	architecture, security := "x64", "TrustedLaunchAndConfidentialVmSupported"
	if strings.EqualFold(s.install.ControlPlane.Architecture, "arm64") {
		architecture, security = "Arm64", "TrustedLaunchSupported"
	}
	return s.located(cloud.Doc{
		"osType": "Linux", "osState": "Generalized", "hyperVGeneration": "V2", "architecture": architecture,
		"identifier": cloud.Doc{"publisher": "platform-team", "offer": "rhcos", "sku": digest(id)},
		"features": []cloud.Doc{
			{"name": "SecurityType", "value": security},
			{"name": "DiskControllerTypes", "value": "SCSI, NVMe"},
			{"name": "IsAcceleratedNetworkSupported", "value": "True"},
		},
	})
}

// vhd puts the disk that an image is made from into a storage account in the image's group.
func (s *seeder) vhd(image string) (account, url string, ok bool) {
	blob := cloud.BlobName{Account: "vhds" + digest(groupOf(image)+s.region()), Container: "vhds", Name: "rhcos.vhd"}
	account = groupOf(image) + "/providers/" + accountType + "/" + blob.Account
	if !s.ensure(account, s.account(true)) || !s.ensure(account+"/blobServices/default/containers/"+blob.Container, cloud.Doc{}) {
		return "", "", false
	}
	url, err := s.cloud.PutVHD(blob)
	return account, url, s.succeeded(account, err)
}

// digest is a name that stands for an ID, and is valid for any type of resource.
func digest(id string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.ToLower(id))))
}
