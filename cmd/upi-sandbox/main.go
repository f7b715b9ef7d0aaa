// Command upi-sandbox runs a command against a simulated Azure on loopback.
package main

import (
	"os"

	"github.com/upi-azure/upi/internal/sandbox"
)

func main() {
	os.Exit(sandbox.Main(os.Args, os.Environ(), os.Stdin, os.Stdout, os.Stderr))
}
