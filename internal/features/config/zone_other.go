//go:build !windows

package config

import (
	"os"
	"strings"
)

// systemZone returns the zone's name, or the path of its file.
func systemZone() string {
	if path, err := os.Readlink("/etc/localtime"); err == nil {
		return path
	}
	text, _ := os.ReadFile("/etc/timezone") // most systems have none
	return strings.TrimSpace(string(text))
}
