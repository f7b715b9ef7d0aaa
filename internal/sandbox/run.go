package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/upi-azure/upi/internal/sandbox/openshift/installer"
)

// The statuses that a shell gives.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
)

func (in *invocation) run(environ []string, stdin io.Reader, stdout, stderr io.Writer) (status int) {
	// From here on no signal ends the sandbox before it has written its record and removed its files.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)

	s, err := Listen(in.Options)
	if err != nil {
		say(stderr, "%v", err)
		return exitFailed
	}
	defer func() {
		if err := s.Close(); err != nil {
			say(stderr, "%v", err)
			status = max(status, exitFailed)
		}
	}()
	if err := s.LinkInstaller(); err != nil {
		say(stderr, "cannot put the stand-in installer on PATH: %v", err)
		return exitFailed
	}
	say(stderr, "a simulated Azure at %s; it boots nothing, and no cluster here is real", s.URL)
	for _, dir := range in.dirs {
		if err := s.Seed(dir); err != nil {
			say(stderr, "--for %s: going on without what could not be made:\n%v", dir, err)
		}
	}

	// The command is looked up on this process's PATH, which lacks the stand-in.
	program := in.command[0]
	if program == installer.Name {
		program = s.installerPath()
	}
	cmd := exec.Command(program, in.command[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.Environ(environ), stdin, stdout, stderr
	if err := cmd.Start(); err != nil {
		say(stderr, "cannot run %s: %v", in.command[0], err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return exitNotFound
		}
		return exitCannotRun
	}
	return await(cmd, signals)
}

// await passes signals on to the command until it ends, and returns its status.
func await(cmd *exec.Cmd, signals <-chan os.Signal) int {
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState tells the same
		close(ended)
	}()
	for {
		select {
		case sig := <-signals:
			// A terminal signals the command itself, which would take a second Ctrl-C as an order to stop at once.
			if typed := sig == os.Interrupt || sig == syscall.SIGQUIT; !typed || !inForeground() {
				_ = cmd.Process.Signal(sig) // fails only if the command has just ended
			}
		case <-ended:
			if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return exitSignalled + int(status.Signal())
			}
			return cmd.ProcessState.ExitCode()
		}
	}
}
