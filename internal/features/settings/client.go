// Package settings edits the user settings of Claude Code, Codex and Gemini
// CLI. It changes only the bytes that it must, and keeps a journal from which
// each change can be undone by itself.
package settings

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Client is a program whose settings gasto knows.
type Client struct {
	// Name is its command, and ID its name in reports.
	Name, ID string
	Title    string
	// Path is the file of its user settings, which need not exist.
	Path string
	// ProjectFiles are its other settings, relative to a project's folder.
	ProjectFiles []string
}

// Names returns the names that Find knows.
func Names() []string { return []string{"claude", "codex", "gemini"} }

// Find returns the client that has a name or an id.
func Find(name string, getenv func(string) string) (Client, error) {
	home := getenv("HOME")
	if runtime.GOOS == "windows" {
		home = getenv("USERPROFILE")
	}
	var c Client
	var dir string
	switch name {
	case "claude", spend.ClaudeCode:
		c = Client{"claude", spend.ClaudeCode, "Claude Code", "settings.json", []string{".claude/settings.json", ".claude/settings.local.json"}}
		first, _, _ := strings.Cut(getenv("CLAUDE_CONFIG_DIR"), ",")
		dir = cmp.Or(strings.TrimSpace(first), under(home, ".claude"))
	case "codex":
		c = Client{"codex", spend.Codex, "Codex", "config.toml", []string{".codex/config.toml"}}
		dir = cmp.Or(getenv("CODEX_HOME"), under(home, ".codex"))
	case "gemini", spend.GeminiCLI:
		c = Client{"gemini", spend.GeminiCLI, "Gemini CLI", "settings.json", []string{".gemini/settings.json"}}
		dir = under(cmp.Or(getenv("GEMINI_CLI_HOME"), home), ".gemini")
	default:
		return c, fmt.Errorf("gasto does not know the client %q; it knows %s", name, strings.Join(Names(), ", "))
	}
	if dir == "" {
		return c, fmt.Errorf("cannot tell where %s keeps its settings; set HOME", c.Title)
	}
	var err error
	c.Path, err = filepath.Abs(filepath.Join(dir, c.Path))
	return c, err
}

func under(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}
