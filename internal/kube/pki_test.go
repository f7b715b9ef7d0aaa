package kube

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// identity is a certificate with its key.
type identity struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func (i identity) certPEM() []byte { return encode("CERTIFICATE", i.certificate.Raw) }
func (i identity) keyPEM() []byte {
	return encode("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(i.key)))
}

func newCA(name string) identity {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	key := newKey()
	return identity{must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)))), key}
}

// issue makes a certificate that serves for a client, and for a server on loopback.
func (i identity) issue(life time.Duration, user string, groups ...string) identity {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: user, Organization: groups}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(life),
		IPAddresses: []net.IP{{127, 0, 0, 1}}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}
	key := newKey()
	return identity{must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, i.certificate, &key.PublicKey, i.key)))), key}
}

func (i identity) user() *clientcmdapi.AuthInfo {
	return &clientcmdapi.AuthInfo{ClientCertificateData: i.certPEM(), ClientKeyData: i.keyPEM()}
}

func kubeconfigFor(server string, ca identity, user *clientcmdapi.AuthInfo) []byte {
	return must(clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"demo": {Server: server, CertificateAuthorityData: ca.certPEM()}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": user},
		Contexts:       map[string]*clientcmdapi.Context{"admin": {Cluster: "demo", AuthInfo: "admin"}},
		CurrentContext: "admin",
	}))
}
