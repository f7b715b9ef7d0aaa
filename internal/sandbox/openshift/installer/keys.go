package installer

import (
	"crypto/x509/pkix"
	"strings"
	"time"

	"github.com/upi-azure/upi/internal/sandbox/openshift/pki"
)

const (
	oneDay   = 24 * time.Hour
	tenYears = 3650 * oneDay
)

// keys are made once for a directory.
type keys struct {
	// Pairs are named as their files under /opt/openshift/tls are.
	Pairs    map[string]pki.Pair
	Admin    pki.Pair
	Password string
}

func newKeys(domain string) *keys {
	pairs := map[string]pki.Pair{}
	for name, life := range map[string]time.Duration{
		"root-ca": tenYears, "admin-kubeconfig-signer": tenYears, "kube-apiserver-lb-signer": tenYears,
		"aggregator-signer": oneDay, "kubelet-signer": oneDay,
	} {
		pairs[name] = pki.NewCA(name, life)
	}
	server := pkix.Name{CommonName: "system:kube-apiserver", Organization: []string{"kube-master"}}
	pairs["machine-config-server"] = pairs["root-ca"].Issue(pkix.Name{CommonName: "system:machine-config-server"}, tenYears, "api-int."+domain)
	pairs["kube-apiserver-lb-server"] = pairs["kube-apiserver-lb-signer"].Issue(server, oneDay, "api."+domain)
	pairs["kube-apiserver-internal-lb-server"] = pairs["kube-apiserver-lb-signer"].Issue(server, oneDay, "api-int."+domain)

	parts := make([]string, 4)
	for i := range parts {
		parts[i] = randomText("abcdefghijkmnopqrstuvwxyzABCDEFGHIJKLMNPQRSTUVWXYZ23456789", 5)
	}
	admin := pkix.Name{CommonName: "system:admin", Organization: []string{"system:masters"}}
	return &keys{Pairs: pairs, Admin: pairs["admin-kubeconfig-signer"].Issue(admin, tenYears), Password: strings.Join(parts, "-")}
}
