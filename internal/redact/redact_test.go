package redact

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
)

const secret = "Zq8s3cr3tVa1ueXk2m9Pw"

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// leaks are made up. Each has the part that must go and a part that must stay.
var leaks = map[string]struct{ text, gone, kept string }{
	"SAS":                  {`Get "https://a.blob.core.windows.net/c/b.ign?se=2026&sig=` + secret + `%3D&sp=r": EOF`, secret, `/c/b.ign?REDACTED": EOF`},
	"SAS before a colon":   {`GET https://a/b?sig=` + secret + `&sp=r: attempt #3`, secret, ": attempt #3"},
	"SAS alone":            {`sv=2025&sig=` + secret, secret, "sv=2025"},
	"SAS in a URL":         {`next=https%3A%2F%2Fa%3Fsv%3D1%26sig%3D` + secret, secret, "next="},
	"SAS in XML":           {`<Url>https://a/b?sv=1&amp;sig=` + secret + `</Url>`, secret, "</Url>"},
	"S3 signature":         {`https://m/x.vhd?X-Amz-Date=1&X-Amz-Signature=` + secret, secret, "x.vhd"},
	"bearer header":        {`Authorization: Bearer abc.def`, "abc.def", "Authorization: Bearer"},
	"Go header":            {`map[Authorization:[SharedKey acct:` + secret + `=]]`, secret, "SharedKey"},
	"bearer":               {`sent bearer ` + secret + ` twice`, secret, "twice"},
	"JWT":                  {`assertion eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ4In0.` + secret + ` expired`, secret, "expired"},
	"OpenShift token":      {`as sha256~` + secret, secret, "as "},
	"connection string":    {`AccountName=a;AccountKey=` + secret + `==;EndpointSuffix=x`, secret, "EndpointSuffix=x"},
	"account key":          {`"value": "` + b64(strings.Repeat("k3y", 21)+"!") + `"`, b64("k3yk3yk3y"), `"value"`},
	"form":                 {`client_id=1&client_secret=` + secret + `&scope=x`, secret, "scope=x"},
	"variable":             {`export AZURE_CLIENT_SECRET='` + secret + ` x'`, secret, "export"},
	"quoted variable":      {`password="` + secret + `" user=a`, secret, "user=a"},
	"flag":                 {`az login --password ` + secret + ` --tenant t`, secret, "--tenant t"},
	"JSON field":           {`{"clientId":"1","clientSecret": "` + secret + `"}`, secret, `clientId`},
	"YAML field":           {"data:\n  azure_client_secret: " + secret + "\r\n  azure_region: x\n", secret, "azure_region: x"},
	"Entra secret":         {`wrong value abc8Q~` + secret + `-_.~0123456789`, secret, "wrong value"},
	"pull secret":          {`pullSecret: x {"auths":{"quay.io":{"auth":"` + secret + `","email":"a@example.com"}}}`, secret, "quay.io"},
	"pull secret, encoded": {`got ` + b64(`{"auths":{"quay.io":{"auth":"x"}}}`), b64(`{"auths":{"quay.io":{"auth":"x"}}}`)[12:], "got "},
	"proxy":                {`via http://user:p@` + secret + `@proxy:3128/x`, secret, "user:REDACTED@proxy:3128/x"},
	"private key":          {"a\n-----BEGIN RSA PRIVATE KEY-----\n" + secret + "\nAA==\n-----END RSA PRIVATE KEY-----\nafter", secret, "after"},
	"private key, cut off": {"before -----BEGIN PRIVATE KEY-----\n" + secret + "\n" + secret, secret, "before"},
	"kubeconfig":           {"    client-key-data: " + b64("-----BEGIN RSA PRIVATE KEY-----\n"+secret), "LS0t", "client-key-data"},
	"data URL":             {`{"source":"data:text/plain;charset=utf-8;base64,` + secret + `","mode":384}`, secret, "384"},
	"plain data URL":       {`data:,` + secret + `%0A next`, secret, "next"},
	"kubeadmin password":   {"log in with\naB3de-Fg7hJ-kmN9p-QrS2t now", "Fg7hJ", "now"},
}

func TestSecretsGoAndTheirSurroundingsStay(t *testing.T) {
	for name, leak := range leaks {
		got := Text(leak.text)
		if strings.Contains(got, leak.gone) || !strings.Contains(got, leak.kept) {
			t.Errorf("%s: got %q", name, got)
		}
		if again := Text(got); again != got {
			t.Errorf("%s: a second pass made %q of %q", name, again, got)
		}
	}
}

func TestSecretsGoFromInsideJSONStrings(t *testing.T) {
	for name, leak := range leaks {
		encoded, _ := json.Marshal(map[string]string{"message": leak.text})
		got := Text(string(encoded))
		if strings.Contains(got, leak.gone) || !json.Valid([]byte(got)) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"install-config.yaml:3: pullSecret: is missing",
		"get token: unauthorized",
		"export AZURE_CLIENT_SECRET=<secret>",
		`az login --password "$SECRET" or AZURE_CLIENT_SECRET=$SECRET`,
		"the password is in /tmp/a/auth/kubeadmin-password",
		`{"kubeadminPassword":"/tmp/a/auth/kubeadmin-password"}`,
		"  kubeadminPassword:  C:\\a\\auth\\kubeadmin-password",
		"https://management.azure.com/subscriptions/00000000-0000-4000-8000-000000000001?api-version=2025-04-01",
		"https://quay.io:443/openshift/release@sha256:64320fbf95d968fc6b9863581a92d373",
		"myocp-x7k2p-infra-nodes and Azure-x7k2p-infra-nodes-nic",
		"sha512-" + strings.Repeat("ab", 64),
		"metadata:\n  name: a,b",
		"-----BEGIN CERTIFICATE-----\nMIIDLTCCAhWgAwIBAgIU\n-----END CERTIFICATE-----",
		"a bearer token is needed",
	} {
		if got := Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestKnownValuesGoWhateverTheirShape(t *testing.T) {
	env := map[string]string{"AZURE_CLIENT_SECRET": "plain words\n", "AZURE_PASSWORD": "a"}
	got := Text("a refusal of plain words", FromEnv(func(name string) string { return env[name] })...)
	if got != "a refusal of REDACTED" {
		t.Errorf("got %q", got)
	}
}

func FuzzJSONStaysValid(f *testing.F) {
	for _, leak := range leaks {
		f.Add(leak.text)
	}
	for _, escaped := range []string{"\x10", "\b", "\f"} {
		f.Add(escaped + "bc8Q~" + strings.Repeat("x", 34))
	}
	f.Fuzz(func(t *testing.T, text string) {
		encoded, _ := json.MarshalIndent([]any{text, map[string]string{text: text, "password": text}}, "", " ")
		if got := Text(string(encoded)); !json.Valid([]byte(got)) {
			t.Errorf("%s became %s", encoded, got)
		}
	})
}
