package config

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/upi-azure/upi/internal/problem"
)

func TestDefaultNames(t *testing.T) {
	c := mustParse(t, base, "infraID: a-b")
	for use, want := range map[nameUse]string{
		{NameResourceGroup, "", 0}: "a-b-rg", {NameVNet, "", 0}: "a-b-vnet", {NameNSG, "", 0}: "a-b-nsg", {NameIdentity, "", 0}: "a-b-identity",
		{NameSubnet, "worker", 0}: "a-b-worker-subnet", {NameSubnet, "worker", 1}: "a-b-worker-subnet-2",
		{NameNATGateway, "", 2}: "a-b-natgw-3", {NamePublicIP, "api", 0}: "a-b-api-pip", {NameDNSLink, "", 1}: "a-b-link-2",
		{NameContainer, "vhd", 0}: "a-b-vhd", {NamePrivateEndpoint, "", 0}: "a-b-blob-endpoint", {NameAvailabilitySet, "master", 0}: "a-b-master-as",
		{NameImage, "gen1", 0}: "a-b", {NameImage, "gen2", 0}: "a-b-gen2", {NameGallery, "", 0}: "gallery_a_b",
		{NameVM, "bootstrap", 0}: "a-b-bootstrap", {NameNIC, "master", 2}: "a-b-master-2-nic", {NameDisk, "worker", 0}: "a-b-worker-0_OSDisk",
	} {
		same(t, string(use.kind), c.NameOf(use.kind, use.role, use.index), want)
	}
}

func TestNameTemplates(t *testing.T) {
	c := mustParse(t, base, `infraID: ocp-prod
names:
  vm: '{{.Cluster}}{{trunc 4 .Region}}{{if eq .Role "master"}}cp{{else}}{{slice .Role 0 1}}{{end}}{{add .Index 1 | printf "%02d"}}'
  disk: 'OS-{{upper .VM}}'
  storageAccount: 'st{{alnum .InfraID}}'`)
	same(t, "names",
		[]string{c.NameOf(NameVM, "master", 0), c.NameOf(NameNIC, "worker", 11), c.NameOf(NameDisk, "bootstrap", 0), c.NameOf(NameStorageAccount, "", 0)},
		[]string{"demowestcp01", "demowestw12-nic", "OS-DEMOWESTB01", "stocpprod"})
}

func TestNamesAreCheckedAgainWithTheRealID(t *testing.T) {
	c := mustParse(t, base, "names: {storageAccount: '{{slice .InfraID 5}}'}")
	c.InfraID = "demo-login"
	onlyProblem(t, c.CheckNames(), problem.SeverityError, "upi.yaml:1: names.storageAccount", "login")
}

func TestInfraIDBase(t *testing.T) {
	for name, want := range map[string]string{
		"demo": "demo", "a.b--c": "a-b-c", "openshift-preproduction-central": "openshift-preproducti", "abcdefghij-abcdefghi-x": "abcdefghij-abcdefghi",
	} {
		same(t, name, InfraIDBase(name), want)
	}
}

func TestDefaultNamesAreValidForAnyCluster(t *testing.T) {
	storageName := regexp.MustCompile(`^[a-z0-9]{3,24}$`)
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`(win-dows|microsoft|log-in|[a-z])([.-]?[a-z0-9]){0,22}`).Draw(t, "name")
		c, problems := parseText(edit(withVNet, "demo", name)+"    outboundType: UserDefinedRouting\npublish: Internal", "", Overrides{})
		if problems.HasErrors() {
			t.Fatal(listed(problems))
		}
		c.InfraID, c.UUID = InfraIDBase(name)+"-"+rapid.StringMatching(`[b-d2-9]{5}`).Draw(t, "random"), guid1
		if err := CheckInfraID(c.InfraID); err != nil || len(c.InfraID) != len(PlaceholderInfraID(name)) || len(c.CheckNames()) > 0 {
			t.Fatalf("%s: %v\n%s", c.InfraID, err, listed(c.CheckNames()))
		}
		account := c.NameOf(NameStorageAccount, "", 0)
		c.UUID = "another"
		if !storageName.MatchString(account) || strings.Contains(account, "windows") || account == c.NameOf(NameStorageAccount, "", 0) {
			t.Fatalf("storage account %s", account)
		}
	})
}

func TestAcceptedTemplatesGiveDistinctHostNames(t *testing.T) {
	label := regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	piece := rapid.SampledFrom([]string{"{{.Role}}{{.Index}}", "{{.Role}}", "{{.Index}}", "{{.InfraID}}", "{{.Region}}", "{{trunc 1 .Role}}", "-", "vm", "_", "X", "{{"})
	rapid.Check(t, func(t *rapid.T) {
		template := strings.Join(rapid.SliceOfN(piece, 1, 8).Draw(t, "template"), "")
		c, problems := parseText(base+"compute: [{replicas: 12}]", "names: {vm: '"+template+"'}", Overrides{})
		if c == nil {
			if problems[0].Place.Field != "names.vm" {
				t.Fatal(listed(problems))
			}
			return
		}
		seen := map[string]bool{}
		for role, count := range map[string]int{"bootstrap": 1, "master": 3, "worker": 12} {
			for index := range count {
				name := c.NameOf(NameVM, role, index)
				if seen[name] || !label.MatchString(name) {
					t.Fatalf("accepted, but gives %q", name)
				}
				seen[name] = true
			}
		}
	})
}
