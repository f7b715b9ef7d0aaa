package sandbox

// inForeground is always true: a console sends Ctrl-C to every process attached to it.
func inForeground() bool { return true }
