// Package pki makes the real certificates and signing requests of a simulated cluster.
// Keys are ECDSA, since hundreds of clusters are made in one test run.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"time"
)

// Pair is a certificate and its private key, both as PEM.
type Pair struct{ Cert, Key []byte }

// NewCA makes a self-signed authority that is valid from now.
func NewCA(name string, life time.Duration) Pair {
	key := newKey()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name, OrganizationalUnit: []string{"openshift"}},
		IsCA:    true, BasicConstraintsValid: true,
		KeyUsage:  x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		NotBefore: time.Now(), NotAfter: time.Now().Add(life),
	}
	return sign(template, template, key, key)
}

// Issue signs a client and server certificate. The authority must come from NewCA.
func (ca Pair) Issue(subject pkix.Name, life time.Duration, hosts ...string) Pair {
	block, _ := pem.Decode(ca.Key)
	template := &x509.Certificate{
		Subject: subject, DNSNames: hosts, BasicConstraintsValid: true,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
		NotBefore:   time.Now(), NotAfter: time.Now().Add(life),
	}
	return sign(template, must(ParseCert(ca.Cert)), newKey(), must(x509.ParseECPrivateKey(block.Bytes)))
}

// NewRequest makes a PEM signing request with a key of its own.
func NewRequest(template *x509.CertificateRequest) []byte {
	return encode("CERTIFICATE REQUEST", must(x509.CreateCertificateRequest(rand.Reader, template, newKey())))
}

// ParseCert reads the first certificate of a PEM file.
func ParseCert(data []byte) (*x509.Certificate, error) {
	block, _ := pem.Decode(data)
	if block == nil {
		return nil, errors.New("no PEM data found")
	}
	return x509.ParseCertificate(block.Bytes)
}

func sign(template, parent *x509.Certificate, key, signer *ecdsa.PrivateKey) Pair {
	return Pair{
		Cert: encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer))),
		Key:  encode("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(key))),
	}
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// must is for calls on values that this package made itself.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
