package test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/upi-azure/upi/internal/sandbox"
	"github.com/upi-azure/upi/internal/testenv"
)

const (
	vmSize = "properties.hardwareProfile.vmSize"
	osDisk = "properties.storageProfile.osDisk."
	image  = "properties.storageProfile.imageReference."
	ultra  = "properties.additionalCapabilities.ultraSSDEnabled"
)

// whatEachSets holds, for each real config, what its first master and first worker must show.
var whatEachSets = map[string]struct{ master, worker []string }{
	"private-vnet-machinecidr-4.3.yaml":     {[]string{osDisk + "diskSizeGB", "120"}, []string{vmSize, "Standard_D8s_v3", osDisk + "diskSizeGB", "120"}},
	"private-udr-proxy.yaml":                {[]string{vmSize, "Standard_D8s_v3"}, []string{vmSize, "Standard_D2s_v3", osDisk + "managedDisk.storageAccountType", "Standard_LRS", osDisk + "diskSizeGB", "512"}},
	"minimal-no-compute.yaml":               {[]string{vmSize, "Standard_D8s_v3", osDisk + "diskSizeGB", "1024"}, []string{vmSize, "Standard_D4s_v3", osDisk + "diskSizeGB", "128"}},
	"marketplace-image-no-sshkey-4.17.yaml": {[]string{"plan.publisher", "redhat", image + "version", "4.17.2024100419", ultra, "true"}, []string{"plan.name", "rh-ocp-worker", ultra, "true"}},
	"disk-encryption-private-udr.yaml": {
		[]string{"properties.securityProfile.encryptionAtHost", "true", image + "version", "413.92.2023101700"},
		[]string{osDisk + "managedDisk.diskEncryptionSet.id", subscription + "/resourceGroups/disk_encryption_set_resource_group/providers/Microsoft.Compute/diskEncryptionSets/disk_encryption_set_name"}},
	"disconnected-mirror-trust-bundle.yaml":    {[]string{ultra, "true"}, []string{ultra, "true", "zones", "[1]"}},
	"arm64-tags-json-quoting.yaml":             {[]string{vmSize, "Standard_D8ps_v5", image + "sku", "420-arm", "tags.owner", "user@example.com"}, []string{vmSize, "Standard_D4ps_v5", "tags.guid", "x7k2p"}},
	"empty-strings-zero-disk.yaml":             {[]string{vmSize, "Standard_D8s_v3", osDisk + "diskSizeGB", "1024"}, []string{osDisk + "managedDisk.storageAccountType", "Premium_LRS"}},
	"existing-group-commented-block.yaml":      {[]string{"location", "centralus"}, []string{osDisk + "diskSizeGB", "512"}},
	"zones-as-integers.yaml":                   {[]string{"zones", "[1]"}, []string{vmSize, "Standard_D16s_v3", "zones", "[1]"}},
	"private-udr-existing-group-crlf.yaml":     {[]string{osDisk + "diskSizeGB", "1024"}, []string{vmSize, "Standard_D2s_v3"}},
	"disconnected-proxy-block-pullsecret.yaml": {[]string{vmSize, "Standard_D4s_v3", osDisk + "diskSizeGB", "120"}, []string{"location", "northeurope"}},
	"fips-manual-credentials-odd-key-case.yaml": {
		[]string{osDisk + "managedDisk.diskEncryptionSet.id", subscription + "/resourceGroups/keys-rg/providers/Microsoft.Compute/diskEncryptionSets/osEncryptedDisk"},
		[]string{vmSize, "Standard_D4s_v3", osDisk + "diskSizeGB", "1024"}},
	"feature-gates-no-pools-4.17.yaml":        {[]string{vmSize, "Standard_D8s_v3"}, []string{vmSize, "Standard_D4s_v3"}},
	"existing-group-comments-pools-last.yaml": {[]string{"zones", "<nil>", "location", "northcentralus"}, []string{"zones", "<nil>"}},
}

func realConfigs(t *testing.T, expect string, each func(t *testing.T, row map[string]string, config string)) {
	dir := testenv.Data(t, "install-configs")
	reader := csv.NewReader(strings.NewReader(readFile(t, filepath.Join(dir, "index.tsv"))))
	reader.Comma, reader.LazyQuotes, reader.FieldsPerRecord = '\t', true, -1
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	t.Parallel()
	for _, values := range rows[1:] {
		row := map[string]string{}
		for i, value := range values {
			row[rows[0][i]] = value
		}
		if row["expect"] == expect {
			t.Run(row["file"], func(t *testing.T) { each(t, row, readFile(t, filepath.Join(dir, row["file"]))) })
		}
	}
}

func TestRealConfigsInstallAndDestroy(t *testing.T) {
	realConfigs(t, "ok", func(t *testing.T, row map[string]string, config string) {
		simulate(t, sandbox.Options{}, func(w world) {
			s := w.site(config, "")
			checked := s.upi("check", "--output", "json").writesNothing()
			w.shows(checked.json(), "cluster.name", row["cluster_name"], "cluster.region", row["region"], "cluster.publish", row["publish"],
				"cluster.masters", row["control_plane_replicas"], "cluster.workers", row["compute_replicas"], "cluster.existingVNet", strconv.FormatBool(row["existing_vnet"] == "yes"))
			if checked.took >= 6*time.Second {
				w.Errorf("check took %v of simulated time", checked.took)
			}
			s.installAndDestroy(func(result) {
				sets, known := whatEachSets[row["file"]]
				if !known {
					w.Fatal("nothing says what this config sets")
				}
				w.shows(w.named(vms, "-master-0"), sets.master...)
				w.shows(w.named(vms, "-worker-0"), sets.worker...)
				same(w.T, "workers", strconv.Itoa(len(w.all(vms))-3), row["compute_replicas"])
				same(w.T, "has a public IP", len(w.all(ips)) > 0, !strings.Contains(config, "UserDefinedRouting"))
				same(w.T, "public records", len(w.all("Microsoft.Network/dnsZones/A")), map[string]int{"External": 2}[row["publish"]])
				same(w.T, "availability sets", len(w.all("Microsoft.Compute/availabilitySets")), map[string]int{"northcentralus": 2}[row["region"]])
			})
		})
	})
}

func TestRealConfigsDeployPrivately(t *testing.T) {
	realConfigs(t, "ok", func(t *testing.T, _ map[string]string, config string) {
		simulate(t, sandbox.Options{Release: "4.18"}, func(w world) {
			s := w.site(config, "")
			s.upi("prepare")
			s.upi("deploy", "--private")
			s.upi("cleanup-bootstrap")
			same(w.T, "VMs", len(w.all(vms)), 3)
			same(w.T, "public records", len(w.all("Microsoft.Network/dnsZones/A")), 0)
			w.checkBodies()
		})
	})
}

func TestRealBadConfigsAreRefusedByField(t *testing.T) {
	realConfigs(t, "refuse", func(t *testing.T, row map[string]string, config string) {
		simulate(t, sandbox.Options{}, func(w world) {
			s := w.bareSite(config, "")
			for _, command := range []string{"prepare", "check", "install"} {
				output := s.exits(2, command).output()
				if !slices.ContainsFunc(strings.Split(row["refuse_field"], "|"), func(name string) bool { return strings.Contains(output, name) }) {
					w.Errorf("%s does not name %s:\n%s", command, row["refuse_field"], output)
				}
			}
			entries, err := os.ReadDir(s.dir)
			w.check(err)
			same(w.T, "files in the directory", len(entries), 1)
		})
	})
}
