package ui

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestARealTerminalAndItsVariables(t *testing.T) {
	pty, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer func() { _ = pty.Close() }()
	if err := unix.IoctlSetWinsize(int(pty.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: 123, Row: 45}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, value  string
		live, colour bool
	}{
		{"TERM", "xterm", true, true},
		{"NO_COLOR", "1", true, false},
		{"TERM", "dumb", false, false},
		{"GITHUB_ACTIONS", "true", false, true},
	} {
		u := New(Options{Out: pty, Err: pty, Getenv: func(name string) string { return map[string]string{c.name: c.value}[name] }})
		view, isLive := u.view.(*live)
		if isLive != c.live || (u.Red("a") != "a") != c.colour {
			t.Errorf("%s=%s: live %v, red %q", c.name, c.value, isLive, u.Red("a"))
		}
		if isLive {
			if columns, rows := view.size(); columns != 123 || rows != 45 {
				t.Errorf("the size is %d by %d", columns, rows)
			}
		}
		u.Close()
	}
}
