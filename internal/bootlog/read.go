package bootlog

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

var (
	// Colours and cursor moves, which systemd writes in the middle of its lines.
	escapes = regexp.MustCompile(`\x1b\[[0-9;?]*[ -/]*[@-~]`)
	// The kernel's clock, in seconds since boot.
	uptime = regexp.MustCompile(`\[ *(\d+\.\d+)\] `)
	// Ignition's first line in each stage.
	banner = regexp.MustCompile(`(?:^|: )Ignition (?:\w+ )?v?\d+\.\d+`)

	attempt = regexp.MustCompile(`GET (\S+): attempt #(\d+)`)
	outcome = regexp.MustCompile(`GET (?:error|result): .*`)
	gaveUp  = regexp.MustCompile(`(?:failed to (?:fetch|acquire) config|Ignition failed): .*`)

	// "Ignition (fetch)" also shows while the stage is still running.
	stageDone = regexp.MustCompile(`(?:Finished|Started) .*Ignition \((?:fetch|disks|files)\)`)
)

// A log is long and read again and again, so most lines meet only these plain texts.
var (
	// Only a machine that has its config gets this far. The fetch-offline stage passes without one.
	signsOfLife = []string{
		"fetch: fetch complete", "fetch: fetch passed", "Stage: kargs", "Stage: disks", "Stage: mount", "Stage: files", "Stage: umount",
		"disks: disks passed", "files: files passed", "Ignition: ran on", "Ignition: user-provided config was applied", "Switching root", " login:",
		"release-image-download.sh[", "bootkube.sh[", "node-image-pull.sh[", "kubelet[", "kubenswrapper[", "hyperkube[",
	}
	pullErrors = []string{
		"initializing source docker://", "unable to pull ", "rror pulling image", "pinging docker registry", "pinging container registry",
	}
	// These follow the line that holds the reason.
	pullRetries = []string{"Pull failed. Retrying", "release image; retrying"}
	pullSuccess = []string{
		"Finished Download the OpenShift Release Image", "Started Download the OpenShift Release Image", "Writing manifest to image destination",
		"Target node image is", "Rendering Cluster Version Operator Manifests", "Starting cluster-bootstrap", "Starting temporary bootstrap control plane", "bootkube.service complete",
	}
)

const certificateExpired = "certificate has expired"

// streak is a run of failures of one kind with no success between them.
type streak struct {
	count int
	last  string
}

func (s *streak) add(line string) { s.count, s.last = s.count+1, line }

// persists tells a failure from a hiccup.
func (s streak) persists() bool { return s.count >= 3 }

// fetch is Ignition's unsuccessful work on one URL.
type fetch struct {
	streak
	url     string
	attempt int
	// since and until are the uptimes of the streak's first and last lines; zero if lines carry none.
	since, until float64
}

// boot is where the log ends up.
type boot struct {
	fetch         fetch
	fatal         string
	loaded        bool
	pull, expired streak

	// These two hold for the log as a whole, which may span reboots.
	fromStart, everLoaded bool
}

func read(log []byte) boot {
	var b boot
	sawIgnition := false
	// A page blob is padded with zeros.
	for line := range strings.FieldsFuncSeq(string(log), func(r rune) bool { return r == '\n' || r == '\r' || r == 0 }) {
		if strings.Contains(line, "\x1b") {
			line = escapes.ReplaceAllString(line, "")
		}
		kernel := strings.Contains(line, "Linux version ")
		if kernel {
			b = boot{fromStart: b.fromStart, everLoaded: b.everLoaded}
		}
		// Ignition runs on a first boot only, and again only if it did not finish. So a log that holds its
		// start, with no sign of life before it, has lost nothing that matters.
		if !sawIgnition && (kernel || strings.Contains(line, "Ignition ") && banner.MatchString(line)) {
			b.fromStart = true
		}
		if b.readIgnition(line) {
			sawIgnition = true
		} else {
			b.readSystem(line)
		}
	}
	return b
}

func (b *boot) readIgnition(line string) bool {
	switch {
	case strings.Contains(line, "GET ") && !b.loaded:
		b.readRequest(line)
	case b.loaded && !strings.Contains(line, "Ignition failed"):
		return false
	case strings.Contains(line, "failed") && gaveUp.MatchString(line):
		// The offline stage stops this way when the config is on the network.
		if b.fatal == "" && !strings.Contains(line, "requires networking") {
			b.fatal = gaveUp.FindString(line)
		}
	case strings.Contains(line, "fetched referenced config at"):
		// The hash and the spec are checked next, so this is not yet a loaded config.
		b.fetch.streak = streak{}
	default:
		return false
	}
	return true
}

func (b *boot) readRequest(line string) {
	if m := attempt.FindStringSubmatch(line); m != nil {
		if m[1] != b.fetch.url {
			b.fetch = fetch{url: m[1]}
		}
		b.fetch.attempt, _ = strconv.Atoi(m[2])
		b.fatal = ""
		return
	}
	result := outcome.FindString(line)
	switch {
	case result == "" || b.fetch.toPlatform():
	case strings.HasPrefix(result, "GET result: OK"):
		b.fetch.streak = streak{}
	default:
		b.fetch.fail(result, line)
	}
}

// toPlatform tells Ignition's own requests to Azure, which often fail while the network comes up, from those for the config.
func (f *fetch) toPlatform() bool {
	return strings.Contains(f.url, "//169.254.169.254/") || strings.Contains(f.url, "//168.63.129.16/")
}

func (f *fetch) fail(result, line string) {
	if m := uptime.FindStringSubmatch(line); m != nil {
		f.until, _ = strconv.ParseFloat(m[1], 64)
	}
	if f.count == 0 || kindOf(result) != kindOf(f.last) {
		f.count, f.since = 0, f.until
	}
	f.add(result)
}

func (b *boot) readSystem(line string) {
	if !b.loaded {
		alive := containsAny(line, signsOfLife...) || strings.Contains(line, "Ignition (") && stageDone.MatchString(line)
		if !alive {
			return
		}
		b.loaded, b.everLoaded, b.fatal = true, true, ""
	}
	switch {
	case containsAny(line, pullErrors...):
		b.pull.add(line)
	case containsAny(line, pullRetries...):
		b.pull.add(cmp.Or(b.pull.last, line))
	case containsAny(line, pullSuccess...):
		b.pull = streak{}
	case strings.Contains(line, certificateExpired):
		b.expired.add(line)
	}
	if containsAny(line, "bootkube.service complete", "Successfully registered node") {
		b.expired = streak{}
	}
}
