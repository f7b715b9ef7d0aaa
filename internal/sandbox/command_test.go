//go:build unix

package sandbox_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/upi-azure/upi/internal/sandbox"
	"github.com/upi-azure/upi/internal/sandbox/cloud"
)

// The test binary is the program when it is started under one of the program's names.
func TestMain(m *testing.M) {
	if name := filepath.Base(os.Args[0]); name == "upi-sandbox" || name == "openshift-install" {
		os.Exit(sandbox.Main(os.Args, os.Environ(), os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

func program(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Args[0], cmd.Dir, cmd.Env = "upi-sandbox", t.TempDir(), os.Environ()
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), out.String(), errs.String()
}

func TestCommandLines(t *testing.T) {
	for _, c := range []struct {
		line   string
		status int
		says   string
	}{
		{"--help", 0, "upi-sandbox run [flags] -- COMMAND"},
		{"run -h", 0, "--with CONDITION"},
		{"", 2, "nothing to do"},
		{"walk", 2, `no such command: "walk"`},
		{"run", 2, "name the command"},
		{"run --fast -- true", 2, "unknown flag: --fast"},
		{"run --for -- true", 2, "name a folder"},
		{"run --with rain -- true", 2, "choose from contributor-only"},
		{"run --with require-tag -- true", 2, "name the tag"},
		{"run --with low-quota=4 -- true", 2, "low-quota takes no value"},
		{"run --with flaky=often -- true", 2, "the seed is a whole number"},
		{"run --speed 0 -- true", 2, "give a number"},
		{"run --speed NaN -- true", 2, "give a number"},
		{"run --release newest -- true", 2, `"newest"`},
		{"run --record /dev/null/x -- true", 1, "cannot start the record"},
		{"run -- true", 0, "it boots nothing"},
		{"run -- false", 1, "it boots nothing"},
		{"run -- no-such-program", 127, "cannot run no-such-program"},
		{"run -- /dev/null", 126, "cannot run /dev/null"},
		{"run --for nowhere -- true", 0, "--for nowhere: going on"},
		{"run --with flaky=7 --with require-tag=a echo --speed", 0, "\n--speed\n"},
		{"run --speed 100 -- printenv UPI_POLL_INTERVAL", 0, "\n20ms\n"},
		{"run -- openshift-install version", 0, "openshift-install 4.21."},
		{"run --release 4.16 -- env openshift-install version", 0, "openshift-install 4.16."},
	} {
		status, stdout, stderr := output(t, program(t, strings.Fields(c.line)...))
		if status != c.status || !strings.Contains(stderr+stdout, c.says) {
			t.Errorf("%s: exit %d, want %d and %q in:\n%s%s", c.line, status, c.status, c.says, stderr, stdout)
		}
	}
}

func TestInheritedWaysOutAreCleared(t *testing.T) {
	cmd := program(t, "run", "--", "env")
	for _, name := range strings.Fields("AZURE_CLIENT_SECRET AZURE_FEDERATED_TOKEN_FILE MSAL_FORCE_REGION NO_PROXY no_proxy HTTPS_PROXY all_proxy UPI_ARM_ENDPOINT") {
		cmd.Env = append(cmd.Env, name+"=from-outside")
	}
	cmd.Env = append(cmd.Env, "UPI_OUTPUT=json")
	_, env, _ := output(t, cmd)
	if strings.Contains(env, "from-outside") {
		t.Error("an inherited variable survived")
	}
	for _, entry := range []string{
		"UPI_OUTPUT=json", "UPI_ARM_ENDPOINT=https://127.0.0.1:", "UPI_SANDBOX_TOKEN=", "AZURE_TOKEN_CREDENTIALS=EnvironmentCredential",
		"AZURE_SUBSCRIPTION_ID=" + cloud.SubscriptionID, "HTTP_PROXY=http://127.0.0.1:", "https_proxy=http://127.0.0.1:",
	} {
		if !strings.Contains("\n"+env, "\n"+entry) {
			t.Errorf("%s is missing", entry)
		}
	}
}

func readJSON(t *testing.T, path string, into any) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if err := json.NewDecoder(file).Decode(into); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
}

func TestRecord(t *testing.T) {
	dir := installDir(t, installConfig)
	cmd := program(t, "run", "--for", dir, "--record", "a record", "--", "openshift-install", "create", "manifests", "--dir", dir)
	if status, _, stderr := output(t, cmd); status != 0 {
		t.Fatal(stderr)
	}
	var first cloud.Request
	var resources []cloud.Doc
	var blobs []cloud.BlobName
	readJSON(t, filepath.Join(cmd.Dir, "a record", "requests.jsonl"), &first)
	readJSON(t, filepath.Join(cmd.Dir, "a record", "resources.json"), &resources)
	readJSON(t, filepath.Join(cmd.Dir, "a record", "blobs.json"), &blobs)
	if first.Status != 200 || !strings.Contains(first.URL, "/metadata/endpoints") || first.End < first.Start {
		t.Errorf("the first request: %+v", first)
	}
	if len(resources) == 0 || resources[0].Str("name") != "cluster" || blobs == nil {
		t.Errorf("resources %v, blobs %#v", resources, blobs)
	}
}

func TestSignalsReachTheCommand(t *testing.T) {
	for _, c := range []struct {
		signal syscall.Signal
		script string
		status int
	}{
		{syscall.SIGINT, `trap 'exit 7' INT; echo "$UPI_CA_BUNDLE"; for i in $(seq 600); do sleep 0.05; done`, 7},
		{syscall.SIGTERM, `echo "$UPI_CA_BUNDLE"; exec sleep 30`, 143},
	} {
		cmd := program(t, "run", "--record", ".", "--", "sh", "-c", c.script)
		stdout, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		bundle, _ := bufio.NewReader(stdout).ReadString('\n')
		if err := cmd.Process.Signal(c.signal); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != c.status {
			t.Errorf("%v: %v, want exit %d", c.signal, err, c.status)
		}
		if _, err := os.Stat(filepath.Dir(bundle)); err == nil {
			t.Errorf("%v: %s was left behind", c.signal, filepath.Dir(bundle))
		}
		readJSON(t, filepath.Join(cmd.Dir, "resources.json"), new([]cloud.Doc))
	}
}
