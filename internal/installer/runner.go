package installer

import (
	"context"
	"io"
	"os"
	"os/exec"
	"time"
)

// Command is one run of the installer. It gets no standard input, so it cannot prompt.
type Command struct {
	Path           string
	Args           []string // without the program's name
	Env            []string // KEY=VALUE, on top of the inherited environment
	Stdout, Stderr io.Writer
}

// Runner runs a command to its end, or until ctx is done. Its error matches exec.ErrNotFound or
// fs.ErrNotExist if there is no such program, and may have a method ExitCode() int.
type Runner func(ctx context.Context, cmd Command) error

// Exec is the Runner that starts a process.
func Exec(ctx context.Context, cmd Command) error {
	process := exec.CommandContext(ctx, cmd.Path, cmd.Args...)
	process.Env = append(os.Environ(), cmd.Env...)
	process.Stdout, process.Stderr = cmd.Stdout, cmd.Stderr
	// A wrapper script's children can hold the pipes open after the script is killed.
	process.WaitDelay = 2 * time.Second
	dieWithParent(process)
	return process.Run()
}
