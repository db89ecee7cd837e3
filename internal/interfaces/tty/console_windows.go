package tty

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableEscapes has a console take escape sequences, which it would otherwise
// show as text. It reports false for a console that is too old.
func enableEscapes(file *os.File) bool {
	console := windows.Handle(file.Fd())
	var mode uint32
	if windows.GetConsoleMode(console, &mode) != nil {
		return false
	}
	return windows.SetConsoleMode(console, mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
