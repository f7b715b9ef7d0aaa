package kube

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"
)

// draft is a request before it is signed and filed.
type draft struct {
	CSR
	x509 x509.CertificateRequest
}

func clientDraft(node string) draft {
	return draft{
		CSR{Signer: clientSigner, Username: bootstrapper, Usages: []string{"digital signature", "client auth"},
			Groups: []string{"system:serviceaccounts", "system:serviceaccounts:openshift-machine-config-operator", "system:authenticated"}},
		x509.CertificateRequest{Subject: pkix.Name{CommonName: nodePrefix + node, Organization: []string{nodesGroup}}},
	}
}

func servingDraft(node string) draft {
	d := clientDraft(node)
	d.CSR = CSR{Signer: servingSigner, Username: nodePrefix + node, Usages: []string{"digital signature", "server auth"},
		Groups: []string{nodesGroup, "system:authenticated"}}
	d.x509.DNSNames, d.x509.IPAddresses = []string{node, node + ".ABC.internal.cloudapp.net"}, []net.IP{{10, 0, 1, 4}}
	return d
}

func (d draft) with(change func(*draft)) draft {
	change(&d)
	return d
}

func (d draft) signed() CSR {
	d.Request = encode("CERTIFICATE REQUEST", must(x509.CreateCertificateRequest(rand.Reader, &d.x509, newKey())))
	d.Created = time.Now()
	return d.CSR
}

func machine(name string, role Role, age time.Duration) Machine {
	return Machine{Name: name, Role: role, DNSSuffix: "abc.internal.cloudapp.net", IPs: []string{"10.0.1.4"}, Created: time.Now().Add(-age)}
}

// fleet is the VMs that wrongRequests is about. Only "live" and "intruder", which is no VM, are nodes.
func fleet() []Machine {
	return []Machine{
		machine("new", Worker, time.Minute), machine("live", Worker, time.Minute), machine("bootstrap", "bootstrap", time.Minute),
		machine("stale", Worker, JoinWindow+time.Minute), machine("unborn", Worker, -5*time.Minute),
	}
}

// wrongRequests are each one step from a right one, by the words that their refusal must hold.
func wrongRequests() map[string]draft {
	client, serving := clientDraft("new"), servingDraft("live")
	return map[string]draft{
		`"foreign" is not a master or worker`:   clientDraft("foreign"),
		`"new-2" is not a master or worker`:     clientDraft("new-2"),
		`"NEW" is not a master or worker`:       clientDraft("NEW"),
		`"bootstrap" is not a master or worker`: clientDraft("bootstrap"),
		`"intruder" is not a master or worker`:  servingDraft("intruder"),
		"node live exists already":              clientDraft("live"),
		"over two hours after":                  clientDraft("stale"),
		"before VM unborn":                      clientDraft("unborn"),
		"node new has not registered":           servingDraft("new"),

		"is not one for kubelets":             client.with(func(d *draft) { d.Signer = "kubernetes.io/kube-apiserver-client" }),
		"is not the node bootstrapper":        client.with(func(d *draft) { d.Username = "mallory" }),
		"are not the node bootstrapper's":     client.with(func(d *draft) { d.Groups = []string{"system:authenticated"} }),
		"of a kubelet's client certificate":   client.with(func(d *draft) { d.Usages = append(d.Usages, "server auth") }),
		"is not system:nodes alone":           client.with(func(d *draft) { d.x509.Subject.Organization = []string{nodesGroup, "system:masters"} }),
		`subject "admin" is not a node`:       client.with(func(d *draft) { d.x509.Subject.CommonName = "admin" }),
		"alternative names":                   client.with(func(d *draft) { d.x509.DNSNames = []string{"new"} }),
		"e-mail address":                      client.with(func(d *draft) { d.x509.EmailAddresses = []string{"a@example.com"} }),
		"a URI":                               serving.with(func(d *draft) { d.x509.URIs = []*url.URL{{Scheme: "spiffe", Host: "demo"}} }),
		`"system:node:new" is not node live`:  serving.with(func(d *draft) { d.Username = nodePrefix + "new" }),
		"are not a node's":                    serving.with(func(d *draft) { d.Groups = []string{"system:authenticated"} }),
		"of a kubelet's serving certificate":  serving.with(func(d *draft) { d.Usages = append(d.Usages, "client auth") }),
		"lacks system:nodes":                  serving.with(func(d *draft) { d.x509.Subject.Organization = nil }),
		"no name or address":                  serving.with(func(d *draft) { d.x509.DNSNames, d.x509.IPAddresses = nil, nil }),
		`name "live.example.com" is not one`:  serving.with(func(d *draft) { d.x509.DNSNames = []string{"live", "live.example.com"} }),
		"address 10.0.0.4 is not one of VM l": serving.with(func(d *draft) { d.x509.IPAddresses = []net.IP{{10, 0, 1, 4}, {10, 0, 0, 4}} }),
	}
}

func TestJudge(t *testing.T) {
	registered := []Node{{Name: "live"}, {Name: "intruder"}}
	rsa := func(d *draft) { d.Usages = append(d.Usages, "key encipherment") }
	for _, d := range []draft{clientDraft("new"), servingDraft("live"), clientDraft("new").with(rsa), servingDraft("live").with(rsa)} {
		if err := Judge(d.signed(), fleet(), registered); err != nil {
			t.Errorf("%s for %s: %v", d.Signer, d.x509.Subject, err)
		}
	}

	// The API server would not store the first two.
	forged, garbled, denied := clientDraft("new").signed(), clientDraft("new").signed(), clientDraft("new").signed()
	block, _ := pem.Decode(forged.Request)
	block.Bytes[len(block.Bytes)-1] ^= 1
	forged.Request, garbled.Request, denied.Decision = pem.EncodeToMemory(block), []byte("x"), "Denied"
	wrong := map[string]CSR{"signature is wrong": forged, "holds no certificate request": garbled, "already Denied": denied}
	for why, d := range wrongRequests() {
		wrong[why] = d.signed()
	}
	for why, r := range wrong {
		if err := Judge(r, fleet(), registered); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("want a refusal with %q, got %v", why, err)
		}
	}
}
