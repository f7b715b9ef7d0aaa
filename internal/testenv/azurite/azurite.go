//go:build interop

// Package azurite runs Microsoft's blob emulator on loopback for the length of a test.
package azurite

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/upi-azure/upi/internal/azure/signin"
	"github.com/upi-azure/upi/internal/testenv"
)

// Azurite is one empty storage account.
type Azurite struct {
	Endpoint, Key string
	// Session trusts the server and holds a token that it accepts.
	Session *signin.Session
}

// Start returns once the server listens.
func Start(t *testing.T) Azurite {
	t.Helper()
	dir, address := t.TempDir(), freeAddress(t)
	certificate, key := writeCertificate(t, dir)
	a := Azurite{Endpoint: "https://" + address + "/interop/", Key: base64.StdEncoding.EncodeToString([]byte(rand.Text()))}
	host, port, _ := net.SplitHostPort(address)
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "azurite-blob"), "--blobHost", host, "--blobPort", port, "--silent",
		"--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--oauth", "basic", "--cert", certificate, "--key", key)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	// It checks the source of a copy by calling itself.
	cmd.Env = append(os.Environ(), "AZURITE_ACCOUNTS=interop:"+a.Key, "NODE_EXTRA_CA_CERTS="+certificate, "no_proxy="+host, "NO_PROXY="+host)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })

	transport, err := signin.NewTransport(func(name string) string { return map[string]string{"UPI_CA_BUNDLE": certificate}[name] })
	check(t, err)
	a.Session = &signin.Session{Credential: unsignedToken{}, Transport: transport, PollInterval: 20 * time.Millisecond}
	t.Cleanup(a.Session.Close)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			check(t, conn.Close())
			return a
		}
		if time.Now().After(deadline) {
			t.Fatalf("Azurite did not start: %v", err)
		}
	}
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	return listener.Addr().String()
}

func writeCertificate(t *testing.T, dir string) (certificateFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = "azurite"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	certificateFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	check(t, os.WriteFile(certificateFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	check(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return certificateFile, keyFile
}

// unsignedToken serves because Azurite checks a token's issuer, audience and dates, but not its signature.
type unsignedToken struct{}

func (unsignedToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	from, until := time.Now().Add(-time.Minute), time.Now().Add(time.Hour)
	claims := fmt.Sprintf(`{"oid":"caller","tid":"tenant","iss":"https://sts.windows.net/tenant/","aud":"https://storage.azure.com","iat":%[1]d,"nbf":%[1]d,"exp":%d}`, from.Unix(), until.Unix())
	encode := base64.RawURLEncoding.EncodeToString
	return azcore.AccessToken{Token: encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode([]byte(claims)) + ".none", ExpiresOn: until}, nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
