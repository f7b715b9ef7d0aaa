//go:build unix

package sandbox

import "golang.org/x/sys/unix"

// inForeground reports whether a terminal on a standard stream sends its signals to this process's group.
func inForeground() bool {
	own, _ := unix.Getpgid(0)
	for stream := range 3 {
		if group, err := unix.IoctlGetInt(stream, unix.TIOCGPGRP); err == nil && group == own {
			return true
		}
	}
	return false
}
