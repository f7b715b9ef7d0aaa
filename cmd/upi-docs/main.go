// Command upi-docs writes the command reference, as one Markdown page or as man pages.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra/doc"

	"github.com/upi-azure/upi/internal/cli"
)

func main() {
	if err := write(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func write(args []string) error {
	switch {
	case len(args) == 2 && args[0] == "markdown":
		return os.WriteFile(args[1], []byte(markdown(cli.Root())), 0o644)
	case len(args) == 2 && args[0] == "man":
		if err := os.MkdirAll(args[1], 0o755); err != nil {
			return err
		}
		return doc.GenManTree(cli.Root(), &doc.GenManHeader{Section: "1", Source: "upi", Manual: "upi manual"}, args[1])
	}
	return errors.New("usage: upi-docs markdown FILE | upi-docs man DIR")
}
