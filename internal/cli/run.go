package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upi-azure/upi/internal/event"
	"github.com/upi-azure/upi/internal/export"
	"github.com/upi-azure/upi/internal/install"
	"github.com/upi-azure/upi/internal/problem"
	"github.com/upi-azure/upi/internal/ui"
)

type (
	runE  = func(*cobra.Command, []string) error
	stage = func(context.Context, *install.Run) (install.Outcome, error)
)

func (a *app) json() bool { return a.output == "json" }

func (a *app) openUI(events bool) {
	a.ui = ui.New(ui.Options{Out: a.Out, Err: a.Err, Getenv: a.Getenv, JSON: events && a.json(), Verbose: a.verbose, Dir: a.options.Dir})
	a.options.Events = a.ui.Event
}

// changing runs a long command that writes. It ends in a result event.
func (a *app) changing(do stage) runE {
	return a.streaming(func(ctx context.Context, name string, command func(context.Context, *install.Run) error) error {
		return install.Change(ctx, a.options, name, command)
	}, do)
}

// waiting runs a long command that only reads.
func (a *app) waiting(do stage) runE {
	return a.streaming(func(ctx context.Context, _ string, command func(context.Context, *install.Run) error) error {
		return install.Look(ctx, a.options, command)
	}, do)
}

func (a *app) streaming(within func(context.Context, string, func(context.Context, *install.Run) error) error, do stage) runE {
	return func(cmd *cobra.Command, _ []string) error {
		a.openUI(true)
		defer a.ui.Close()
		unfinished := inFlight{subjects: map[string]string{}}
		a.options.Events = unfinished.track(a.ui.Event)
		var outcome install.Outcome
		err := within(cmd.Context(), cmd.CommandPath(), func(ctx context.Context, r *install.Run) (err error) {
			outcome, err = do(ctx, r)
			return err
		})
		if err != nil && cmd.Context().Err() != nil {
			err = unfinished.interruption()
		}
		a.finish(cmd, outcome, err)
		return nil
	}
}

func (a *app) finish(cmd *cobra.Command, outcome install.Outcome, err error) {
	result := &event.Result{Command: strings.TrimPrefix(cmd.CommandPath(), "upi ")}
	if err != nil {
		class, problems := problem.From(err)
		outcome = install.Outcome{Summary: cmd.CommandPath() + " " + failures[class]}
		if class != problem.BadInput {
			outcome.Next = a.sameCommand()
		}
		a.exitCode, result.ExitCode, result.Problems = int(class), int(class), problems
		result.Next = outcome.Next
	} else {
		result.Next, result.Outputs = a.here(outcome.Next), outcome.Outputs
	}
	event.Sink(a.ui.Event).Send(event.Event{Type: event.TypeResult, Message: outcome.Summary, Result: result})
}

var failures = map[problem.Class]string{
	problem.Failed:      "failed.",
	problem.BadInput:    "cannot use its input.",
	problem.Refused:     "was refused, and wrote nothing to Azure.",
	problem.TimedOut:    "ran out of time. A rerun goes on.",
	problem.Interrupted: "was interrupted. A rerun goes on.",
}

// here adds the flags that point a command at this cluster.
func (a *app) here(command string) string {
	if command != "" && a.options.Dir != "." && a.options.Dir != a.Getenv("UPI_DIR") {
		command += " --dir " + export.Quote(a.options.Dir)
	}
	if command != "" && a.options.Store != a.Getenv("UPI_STORE") {
		command += " --store " + export.Quote(a.options.Store)
	}
	return command
}

func (a *app) sameCommand() string {
	words := []string{"upi"}
	for _, arg := range a.args {
		words = append(words, export.Quote(arg))
	}
	return strings.Join(words, " ")
}

func (a *app) reportUsageError(cmd *cobra.Command, err error) {
	a.openUI(true)
	defer a.ui.Close()
	a.finish(cmd, install.Outcome{}, err)
}
