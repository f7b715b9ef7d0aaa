package ignition

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	"github.com/upi-azure/upi/internal/config"
	"github.com/upi-azure/upi/internal/problem"
)

// pointer has the same shape in spec 2.2 and in every spec 3, apart from the proxy.
type pointer struct {
	Version string `json:"version"`
	Config  struct {
		Replace resource `json:"replace"`
	} `json:"config"`
	Proxy struct {
		HTTP    string   `json:"httpProxy,omitempty"`
		HTTPS   string   `json:"httpsProxy,omitempty"`
		NoProxy []string `json:"noProxy,omitempty"`
	} `json:"proxy,omitzero"`
	Security struct {
		TLS struct {
			Authorities []resource `json:"certificateAuthorities"`
		} `json:"tls"`
	} `json:"security,omitzero"`
}

type resource struct {
	Source       string `json:"source"`
	Verification struct {
		Hash string `json:"hash"`
	} `json:"verification,omitzero"`
}

// TakesProxy reports whether the config's spec can name a proxy. If not, Pointer leaves it out.
func (c *Config) TakesProxy() bool {
	return !slices.Contains([]string{"2.0.0", "2.1.0", "2.2.0", "2.3.0", "3.0.0"}, c.Spec)
}

// Pointer is the custom data that has a machine fetch this very config from url, through the cluster's
// proxy and trusting its bundle. The URL goes in unchanged, so it may be a marker or a parameter.
func (c *Config) Pointer(url string, cluster *config.Cluster) ([]byte, error) {
	p := pointer{Version: c.Spec}
	p.Config.Replace.Source = url
	p.Config.Replace.Verification.Hash = c.hash
	p.Security.TLS.Authorities = authorities(cluster.TrustBundle)
	if proxy := cluster.Proxy; c.TakesProxy() {
		p.Proxy.HTTP, p.Proxy.HTTPS = proxy.HTTP, proxy.HTTPS
		// Only the user's own entries, as in the installer's pointer: the cluster's additions come later.
		if proxy.NoProxy != "" {
			p.Proxy.NoProxy = strings.Split(proxy.NoProxy, ",")
		}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(map[string]pointer{"ignition": p}); err != nil {
		return nil, err
	}
	if out.Len() > CustomDataLimit {
		return nil, problem.BadInput.Err(cluster.Place("additionalTrustBundle"),
			fmt.Sprintf("with the %d certificates of additionalTrustBundle, the bootstrap machine's custom data has %d bytes, and Azure takes %d",
				len(p.Security.TLS.Authorities), out.Len(), CustomDataLimit),
			"keep only the authorities that sign your proxy and your mirror; the public ones are trusted already")
	}
	return bytes.TrimSpace(out.Bytes()), nil
}

// authorities has one entry per certificate: older Ignition reads only the first of a
// bundle, and newer Ignition refuses the same source twice.
func authorities(bundle string) (all []resource) {
	for _, block := range certificateBlocks([]byte(bundle)) {
		one := resource{Source: "data:text/plain;charset=utf-8;base64," + base64.StdEncoding.EncodeToString(pem.EncodeToMemory(block))}
		if !slices.Contains(all, one) {
			all = append(all, one)
		}
	}
	return all
}
