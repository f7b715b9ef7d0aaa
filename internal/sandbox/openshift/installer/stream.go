package installer

import (
	"encoding/json"
	"strings"

	"github.com/upi-azure/upi/internal/sandbox/openshift/release"
)

type object = map[string]any

type marketplaceImage struct {
	Publisher string `json:"publisher"`
	Offer     string `json:"offer"`
	SKU       string `json:"sku"`
	Version   string `json:"version"`
}

func freeImage(sku string) marketplaceImage {
	return marketplaceImage{"azureopenshift", "aro4", sku, "9.6.20251015"}
}

func paidImages(publisher, offer string) object {
	return object{
		"hyperVGen1": marketplaceImage{publisher, offer, offer + "-gen1", "4.18.2025031114"},
		"hyperVGen2": marketplaceImage{publisher, offer, offer, "4.18.2025031114"},
	}
}

func marketplace(arch string) object {
	if arch == "aarch64" {
		return object{"no-purchase-plan": object{"hyperVGen2": freeImage("420-arm")}}
	}
	kinds := object{"no-purchase-plan": object{"hyperVGen1": freeImage("aro_420"), "hyperVGen2": freeImage("420-v2")}}
	for _, kind := range []string{"ocp", "opp", "oke"} {
		kinds[kind] = paidImages("redhat", "rh-"+kind+"-worker")
		kinds[kind+"-emea"] = paidImages("redhat-limited", "rh-"+kind+"-worker")
	}
	return kinds
}

// VHDURL is where the sandbox at origin serves a release's boot image for x86_64 or aarch64.
func VHDURL(origin string, r release.Release, arch string) string {
	return strings.TrimSuffix(origin, "/") + "/rhcos/imagebucket/" + r.VHDName(arch)
}

func (r *run) printStream() error {
	origin, err := r.origin()
	if err != nil {
		return err
	}
	architectures := object{}
	for _, arch := range []string{"x86_64", "aarch64"} {
		extensions := object{"azure-disk": object{"release": r.release.Build(), "url": VHDURL(origin, r.release, arch)}}
		if r.release >= 21 {
			extensions["marketplace"] = object{"azure": marketplace(arch)}
		}
		architectures[arch] = object{
			"artifacts":              object{"azure": object{"release": r.release.Build(), "formats": object{}}},
			"rhel-coreos-extensions": extensions,
		}
	}
	out := json.NewEncoder(r.stdout)
	out.SetIndent("", "  ")
	return out.Encode(object{
		"stream":        "rhcos-" + r.release.String(),
		"metadata":      object{"last-modified": "2025-12-12T00:00:00Z"},
		"architectures": architectures,
	})
}
