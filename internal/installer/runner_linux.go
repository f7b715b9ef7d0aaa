package installer

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps an installer from writing on into the directory after upi was killed.
func dieWithParent(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
