package ui

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/upi-azure/upi/internal/event"
	"github.com/upi-azure/upi/internal/problem"
)

// runner is the environment of a CI system, with an install directory in its checkout.
func runner(t *testing.T, marker string) (env map[string]string, dir string) {
	checkout, temp := t.TempDir(), t.TempDir()
	dir = filepath.Join(checkout, "a,b;c")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "install-config.yaml"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		marker: "true", "AZURE_CLIENT_SECRET": "plain words",
		"GITHUB_WORKSPACE": checkout, "GITHUB_OUTPUT": filepath.Join(temp, "output"), "GITHUB_STEP_SUMMARY": filepath.Join(temp, "summary.md"),
		"BUILD_SOURCESDIRECTORY": checkout, "AGENT_TEMPDIRECTORY": temp,
	}, dir
}

func files(t *testing.T, env map[string]string, pattern string) (text string) {
	paths, _ := filepath.Glob(filepath.Join(env["AGENT_TEMPDIRECTORY"], pattern))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text += string(data)
	}
	return text
}

var command = regexp.MustCompile(`(?im)^[\s\pZ]*::.*|##(?:vso)?\[.*`)

func commands(text string) string { return strings.Join(command.FindAllString(text, -1), "\n") }

var refused = event.Result{Command: "deploy", ExitCode: 3, Problems: problem.List{quota}, Outputs: map[string]string{"infraID": "demo"}}

func TestGitHubActions(t *testing.T) {
	env, dir := runner(t, "GITHUB_ACTIONS")
	s := open(t, Options{Dir: dir}, env)
	s.finish("Refused", refused)
	equal(t, commands(s.err.String()),
		"::error title=upi,file=a%2Cb;c/install-config.yaml,line=14::controlPlane: needs 100%25 more%0Afix: raise the quota, then run:%0Aupi deploy")
	equal(t, files(t, env, "output"), "exitCode=3\nnext=\ninfraID=demo\n")
	equal(t, files(t, env, "*.md"), "### upi deploy: exit code 3\n\n```text\n"+Palette{}.Problem(quota)+"Refused\n  infraID:  demo\n```\n\n")
}

func TestAzurePipelines(t *testing.T) {
	env, dir := runner(t, "TF_BUILD")
	s := open(t, Options{Dir: dir}, env)
	s.finish("Refused", refused)
	got, summary, _ := strings.Cut(commands(s.err.String()), "##vso[task.uploadsummary]")
	equal(t, got, `##vso[task.logissue type=error;sourcepath=a,b%3Bc/install-config.yaml;linenumber=14]controlPlane: needs 100%AZP25 more%0Afix: raise the quota, then run:%0Aupi deploy
##vso[task.setvariable variable=exitCode;isOutput=true]3
##vso[task.setvariable variable=next;isOutput=true]
##vso[task.setvariable variable=infraID;isOutput=true]demo
`)
	if text := files(t, env, filepath.Base(summary)); !strings.Contains(text, "needs 100% more") {
		t.Errorf("summary: %q", text)
	}
}

func TestAnUnwritableSummaryIsAWarning(t *testing.T) {
	env, dir := runner(t, "GITHUB_ACTIONS")
	env["GITHUB_OUTPUT"] = dir
	s := open(t, Options{}, env)
	s.finish("Deployed", event.Result{})
	if !strings.Contains(s.err.String(), "warning: job summary") || s.out.String() != "Deployed\n" {
		t.Errorf("stdout %q, stderr %q", s.out.String(), s.err.String())
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "::add-mask::x\n::stop-commands::x\r::a::\n \u00a0::b::\n\u200b::c::\u0085::d::\u2028 ##[group] ###VSO[task.complete] \x1b]0;t\a\x1b[31m\n" +
		"EOF\nforged=1\n```\n<img> https://a/b?sig=c2lnbmF0dXJl plain words"
	ours := map[string]int{"ELSEWHERE": 0, "GITHUB_ACTIONS": 2, "TF_BUILD": 6}
	for marker, want := range ours {
		for _, asJSON := range []bool{false, true} {
			t.Run(fmt.Sprint(marker, asJSON), func(t *testing.T) {
				env, _ := runner(t, marker)
				s := open(t, Options{JSON: asJSON}, env)
				p := problem.New(problem.Place{File: text, Line: 1, Field: text}, text, text)
				s.events.Task(text, text).Start(text)
				s.events.Warn(p)
				s.Errf("%s\n", text)
				s.finish(text, event.Result{Command: text, Next: text, Problems: problem.List{p}, Outputs: map[string]string{"a\nb=": text}})

				all := s.out.String() + s.err.String()
				if got := command.FindAllString(all, -1); len(got) != want || strings.Count(strings.ToLower(all), "##vso[") > want || strings.Contains(all, "##[") {
					t.Errorf("want %d commands, got %q", want, got)
				}
				all += files(t, env, "*")
				if strings.ContainsAny(all, "\r\x1b\a\u0085\u2028\u200b") || strings.Contains(all, "c2lnbmF0dXJl") || strings.Contains(all, "plain words") {
					t.Errorf("a control character or a secret in %q", all)
				}
				if marker == "GITHUB_ACTIONS" && (strings.Count(files(t, env, "output"), "\n") != 3 || !strings.Contains(files(t, env, "*.md"), "\n``````text\n")) {
					t.Errorf("text broke out in %q", files(t, env, "*"))
				}
				for line := range strings.Lines(s.out.String()) {
					if asJSON && !json.Valid([]byte(line)) {
						t.Errorf("not JSON: %q", line)
					}
				}
			})
		}
	}
}
