package config

import (
	"io/fs"
	"os"
)

// ReplaceFile writes a file whole or not at all, and only then gives it a mode,
// so that it is never more open than it was meant to be.
func ReplaceFile(path string, data []byte, mode fs.FileMode) error {
	if err := replaceFile(path, data); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
