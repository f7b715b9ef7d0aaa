package bootlog

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/upi-azure/upi/internal/problem"
)

const (
	blob   = "https://demo.blob.core.windows.net/ignition/bootstrap.ign?se=2026&sig=c2lnbmF0dXJl&sp=r"
	apiInt = "https://api-int.demo.example.com:22623/config/master"

	kernel = "[    0.000000] Linux version 5.14.0-427.el9.x86_64\r\n"
	start  = kernel +
		"[    4.100000] ignition[700]: Ignition 2.20.0\r\n" +
		"[    4.200000] ignition[700]: failed to fetch config: resource requires networking\r\n" +
		"[\x1b[0;32m  OK  \x1b[0m] Finished \x1b[0;1;39mIgnition (fetch-offline)\x1b[0m.\r\n" +
		"[    6.000000] ignition[800]: GET http://169.254.169.254/metadata/instance/compute/userData: attempt #1\r\n" +
		"[    6.100000] ignition[800]: GET result: OK\r\n"
	fetched = "[\x1b[0;32m  OK  \x1b[0m] Finished \x1b[0;1;39mIgnition (fetch)\x1b[0m.\r\n"

	noHost     = "dial tcp: lookup api-int.demo.example.com on 168.63.129.16:53: no such host"
	timeout    = "dial tcp 10.0.0.4:22623: i/o timeout"
	oldCert    = "tls: failed to verify certificate: x509: certificate has expired or is not yet valid: current time 2026-01-03T00:00:00Z is after 2026-01-02T00:00:00Z"
	pullPrefix = "release-image-download.sh[2671]: Error: initializing source docker://quay.io/openshift-release-dev/ocp-release@sha256:64: "
	retrying   = "release-image-download.sh[2671]: Pull failed. Retrying quay.io/openshift-release-dev/ocp-release@sha256:64...\n"
)

// failing is Ignition trying url every five seconds of uptime, with systemd's spinner between its lines.
func failing(url, reason string, from, to int) string {
	var log strings.Builder
	for at := from; at < to; at += 5 {
		fmt.Fprintf(&log, "[%5d.000000] ignition[800]: GET %s: attempt #%d\r\n", at, url, at/5)
		fmt.Fprintf(&log, "\x1b[K[*     ] A start job is running for Ignition (fetch) (%ds / no limit)", at)
		fmt.Fprintf(&log, "[%5d.100000] ignition[800]: GET error: Get %q: %s\r\n", at, url, reason)
	}
	return log.String()
}

func answered(url, status string) string {
	return fmt.Sprintf("[  900.0] ignition[800]: GET %s: attempt #200\n[  900.1] ignition[800]: GET result: %s\n", url, status)
}

func givesUp(reason string) string {
	return "[  901.0] ignition[800]: failed to fetch config: " + reason + "\n[  901.1] ignition[800]: Ignition failed: " + reason + "\n"
}

func pulls(reason string) string { return strings.Repeat(pullPrefix+reason+"\n"+retrying, 3) }

func TestDiagnose(t *testing.T) {
	for name, c := range map[string]struct {
		role    Role
		up      time.Duration
		log     string
		want    Cause
		says    string
		warning bool
	}{
		"no egress":         {role: Bootstrap, log: failing(blob, "dial tcp 20.60.0.1:443: i/o timeout", 10, 90), want: BlobUnreachable, says: "i/o timeout"},
		"blob name":         {role: Bootstrap, log: failing(blob, "dial tcp: lookup demo.blob.core.windows.net: no such host", 10, 90), want: BlobUnreachable},
		"SAS":               {role: Bootstrap, log: answered(blob, "Forbidden") + givesUp("failed to fetch resource"), want: SASRefused, says: "fresh SAS"},
		"blob gone":         {role: Bootstrap, log: answered(blob, "Not Found") + givesUp("resource not found"), want: BlobMissing},
		"hash":              {role: Bootstrap, log: answered(blob, "OK") + givesUp("hash verification failed (calculated a but expected b)"), want: WrongHash},
		"spec":              {role: Master, log: givesUp("unsupported config version"), want: WrongSpec},
		"spec, by server":   {role: Worker, log: answered(apiInt, "Bad Request") + givesUp("failed to fetch resource"), want: WrongSpec, says: "upi workers"},
		"TLS inspection":    {role: Bootstrap, log: failing(blob, "x509: certificate signed by unknown authority", 10, 30), want: UntrustedServer, says: "additionalTrustBundle"},
		"another cluster":   {role: Master, log: failing(apiInt, "x509: certificate signed by unknown authority", 10, 30), want: UntrustedServer, says: "another cluster"},
		"api-int":           {role: Master, log: failing(apiInt, noHost, 10, 90), want: APIIntUnresolved, says: "168.63.129.16"},
		"expired":           {role: Master, log: failing(apiInt, oldCert, 10, 30), want: ExpiredCertificates, says: "--renew"},
		"expired, later":    {role: Bootstrap, log: fetched + strings.Repeat("bootkube.sh[1]: "+oldCert+"\n", 3), want: ExpiredCertificates},
		"closed port":       {role: Master, up: 25 * time.Minute, log: failing(apiInt, timeout, 10, 900), want: ServerUnreachable, warning: true},
		"pull, no egress":   {role: Bootstrap, log: fetched + pulls("pinging container registry quay.io: i/o timeout"), want: ImagePull, says: "i/o timeout"},
		"pull secret":       {role: Bootstrap, log: fetched + pulls("unauthorized: access to the requested resource is not authorized"), want: ImagePull, says: "pullSecret"},
		"pull, mirror's CA": {role: Bootstrap, log: fetched + pulls("x509: certificate signed by unknown authority"), want: ImagePull, says: "additionalTrustBundle"},
		"pull, busy":        {role: Bootstrap, log: fetched + pulls("toomanyrequests"), want: ImagePull, warning: true},
		"later stage":       {role: Master, log: fetched + "ignition[9]: Ignition failed: failed to create files\n", want: IgnitionFailed},

		"just started":            {role: Master},
		"waiting for bootstrap":   {role: Master, log: failing(apiInt, timeout, 10, 1500)},
		"bootstrap still pulling": {role: Master, up: 8 * time.Minute, log: failing(apiInt, timeout, 10, 500)},
		"waiting for the masters": {role: Worker, log: failing(apiInt, timeout, 10, 500) + answered(apiInt, "Internal Server Error")},
		"network coming up":       {role: Master, log: failing(apiInt, noHost, 10, 30)},
		"DNS mended":              {role: Master, log: failing(apiInt, noHost, 10, 300) + failing(apiInt, timeout, 300, 400)},
		"one failed lookup":       {role: Master, log: failing(apiInt, timeout, 10, 300) + failing(apiInt, noHost, 300, 305)},
		"egress mended":           {role: Bootstrap, log: failing(blob, timeout, 10, 300) + answered(blob, "OK")},
		"loaded after all":        {role: Master, log: failing(apiInt, noHost, 10, 300) + fetched},
		"mended by a reboot":      {role: Bootstrap, log: answered(blob, "Forbidden") + givesUp("failed to fetch resource") + start + fetched},
		"one failed pull":         {role: Bootstrap, log: fetched + pullPrefix + "i/o timeout\n" + retrying},
		"pulled after all":        {role: Bootstrap, log: fetched + pulls("i/o timeout") + "[  OK  ] Finished Download the OpenShift Release Image.\n"},
		"another program's words": {role: Master, log: fetched + "agent[1]: failed to fetch config: busy\n"},
	} {
		t.Run(name, func(t *testing.T) {
			got, found := Diagnose([]byte(start+c.log+"\x00\x00"), Context{VM: "demo-0", Role: c.role, ServerUpFor: c.up})
			if got.Cause != c.want || found != (c.want != "") {
				t.Fatalf("got %q (%v), want %q", got.Cause, got.Problem, c.want)
			}
			p := got.Problem
			if found && (p.Place.Field != "demo-0" || p.Remedy == "" || (p.Severity == problem.SeverityWarning) != c.warning) {
				t.Errorf("got %#v", p)
			}
			if !strings.Contains(p.Error(), c.says) || strings.Contains(p.Error(), "c2lnbmF0dXJl") {
				t.Errorf("want %q and no signature in %q", c.says, p.Error())
			}
		})
	}
}

func TestNeverLoaded(t *testing.T) {
	stuck := failing(apiInt, timeout, 10, 1200)
	for name, c := range map[string]struct {
		log  string
		want bool
	}{
		"stuck":                 {start + stuck, true},
		"gave up":               {start + answered(blob, "Forbidden") + givesUp("failed to fetch resource"), true},
		"gave up on each boot":  {strings.Repeat(start+givesUp("unsupported config version"), 2), true},
		"empty":                 {"", false},
		"padding":               {"\x00\x00\x00", false},
		"start cut off":         {stuck, false},
		"end cut off":           {start + failing(apiInt, timeout, 10, 30), false},
		"cut off at the answer": {start + stuck + answered(apiInt, "OK"), false},
		"loaded":                {start + stuck + fetched, false},
		"at its login prompt":   {start + stuck + "demo-master-0 login: ", false},
		"loaded on a past boot": {start + fetched + start + stuck, false},
		"an ordinary reboot":    {kernel, false},
	} {
		if got := NeverLoaded([]byte(c.log)); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func FuzzALoadedMachineIsNeverCalledEmpty(f *testing.F) {
	f.Add(start+failing(apiInt, noHost, 10, 90), givesUp("x"))
	f.Fuzz(func(t *testing.T, before, after string) {
		log := []byte(before + "\n" + fetched + after)
		Diagnose(log, Context{Role: Master})
		if NeverLoaded(log) {
			t.Errorf("%q", log)
		}
	})
}

func BenchmarkDiagnose(b *testing.B) {
	log := []byte(start + failing(apiInt, timeout, 10, 2400) + fetched + strings.Repeat("[  950.1] systemd[1]: Started a unit of no interest.\n", 5000))
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		Diagnose(log, Context{Role: Master})
	}
}
