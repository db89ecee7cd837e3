//go:build !windows

package tty

import "os"

// enableEscapes reports whether a terminal accepts escape sequences. Outside Windows, all do.
func enableEscapes(*os.File) bool { return true }
