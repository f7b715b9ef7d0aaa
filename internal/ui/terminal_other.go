//go:build !windows

package ui

func enableEscapes(uintptr) (restore func(), ok bool) { return func() {}, true }
