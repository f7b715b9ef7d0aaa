//go:build !linux

package installer

import "os/exec"

// dieWithParent has no equivalent here. An orphan writes only to a scratch folder that no later run uses.
func dieWithParent(*exec.Cmd) {}
