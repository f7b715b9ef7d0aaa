package ui

import (
	"io"

	"golang.org/x/term"
)

// screenSize is asked for every frame, since a window can be resized.
type screenSize func() (columns, rows int)

// terminal returns nil unless w is a terminal that understands escape sequences.
func (u *UI) terminal(w io.Writer) screenSize {
	file, ok := w.(interface{ Fd() uintptr })
	if !ok || u.options.Getenv("TERM") == "dumb" || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	restore, ok := enableEscapes(file.Fd())
	if !ok {
		return nil
	}
	u.restore = append(u.restore, restore)
	return func() (int, int) {
		columns, rows, err := term.GetSize(int(file.Fd()))
		if err != nil || columns <= 0 || rows <= 0 {
			return 80, 24
		}
		return columns, rows
	}
}
