//go:build !windows

package tty

import "os"

// enableEscapes reports whether a terminal takes escape sequences, as all do here.
func enableEscapes(*os.File) bool { return true }
