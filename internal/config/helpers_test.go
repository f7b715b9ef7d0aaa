package config

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/upi-azure/upi/internal/problem"
)

const (
	token      = "c2VjcmV0OnRva2Vu"
	pullSecret = `{"auths":{"registry.example.com":{"auth":"` + token + `"}}}`
	guid1      = "00000000-0000-4000-8000-000000000001"
	providers  = "/subscriptions/" + guid1 + "/resourceGroups/rg/providers/"

	// base ends inside platform.azure, on line 9, so that a test can go on there or at the top level.
	base = `apiVersion: v1
metadata:
  name: demo
baseDomain: example.com
pullSecret: '` + pullSecret + `'
platform:
  azure:
    region: westeurope
    baseDomainResourceGroupName: dns-rg
`
	withVNet = base + `    virtualNetwork: vnet
    networkResourceGroupName: net-rg
    controlPlaneSubnet: masters
    computeSubnet: workers
`
)

func edit(text, old, with string) string {
	if !strings.Contains(text, old) {
		panic("the test's config does not hold " + old)
	}
	return strings.Replace(text, old, with, 1)
}

// masters is base with a flow mapping for the control plane's platform.azure, on line 10.
func masters(machine string) string {
	return base + "controlPlane: {platform: {azure: {" + machine + "}}}\n"
}

func parseText(install, settings string, o Overrides) (*Cluster, problem.List) {
	return Parse(Files{InstallConfig: []byte(install), Settings: []byte(settings)}, o)
}

func mustParse(t *testing.T, install, settings string) *Cluster {
	t.Helper()
	c, problems := parseText(install, settings, Overrides{})
	if len(problems) > 0 {
		t.Fatalf("unexpected problems:\n%s", listed(problems))
	}
	return c
}

func listed(problems problem.List) string {
	return (&problem.Report{Problems: problems}).Error()
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Cluster{}), cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Prefix{}, netip.Addr{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// onlyProblem checks that one mistake gives one problem, that it holds all the words, and that it shows no secret.
func onlyProblem(t *testing.T, problems problem.List, severity problem.Severity, words ...string) {
	t.Helper()
	text := listed(problems)
	if len(problems) != 1 || problems[0].Severity != severity || problems[0].Remedy == "" {
		t.Fatalf("want one %s with a remedy, got:\n%s", severity, text)
	}
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in: %s", word, text)
		}
	}
	if strings.Contains(text, token[:8]) || strings.Contains(text, "hunter2") {
		t.Errorf("a secret is in: %s", text)
	}
}
