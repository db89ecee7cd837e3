// Package config finds gasto's own files, and reads and edits gasto.toml.
//
// Start with Home, which has the folders, and Load, which returns the checked Config.
package config

import (
	"cmp"
	"errors"
	"path/filepath"
	"runtime"
)

// Home is where gasto keeps its files.
type Home struct {
	ConfigDir, DataDir string
}

// Locate returns $GASTO_HOME, or else the platform's usual directories.
func Locate(getenv func(string) string) (Home, error) { return locate(runtime.GOOS, getenv) }

func locate(system string, getenv func(string) string) (Home, error) {
	if dir := getenv("GASTO_HOME"); dir != "" {
		return Home{dir, dir}, nil
	}
	under := func(variable, path string) string {
		if getenv(variable) == "" {
			return ""
		}
		return filepath.Join(getenv(variable), path, "gasto")
	}
	xdg := func(variable, fallback string) string {
		if filepath.IsAbs(getenv(variable)) { // the XDG specification says to ignore a relative path
			return under(variable, "")
		}
		return under("HOME", fallback)
	}
	var h Home
	switch system {
	case "windows":
		h.ConfigDir = cmp.Or(under("AppData", ""), under("UserProfile", "AppData/Roaming"))
		h.DataDir = cmp.Or(under("LocalAppData", ""), under("UserProfile", "AppData/Local"))
	case "darwin":
		h.ConfigDir = under("HOME", "Library/Application Support")
		h.DataDir = h.ConfigDir
	default:
		h = Home{xdg("XDG_CONFIG_HOME", ".config"), xdg("XDG_DATA_HOME", ".local/share")}
	}
	if h.ConfigDir == "" || h.DataDir == "" {
		return Home{}, errors.New("no home directory is set; set GASTO_HOME to a directory for gasto's files")
	}
	return h, nil
}

// DatabasePath returns the path of gasto.db.
func (h Home) DatabasePath() string { return filepath.Join(h.DataDir, "gasto.db") }

// ConfigPath returns the path of gasto.toml.
func (h Home) ConfigPath() string { return filepath.Join(h.ConfigDir, "gasto.toml") }
