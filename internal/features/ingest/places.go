package ingest

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Place is a folder of logs, or one log.
type Place struct {
	Path string
	// Client is whose logs lie there. Where it is empty, their content says.
	Client string
	// User is who runs the agents that log there, if that is known.
	User string
	// Usual marks a place worth naming to someone who has no logs.
	Usual bool
}

// desktopSessions holds the desktop app's transcripts among its users' own files.
const desktopSessions = "local-agent-mode-sessions"

// LocalPlaces returns where the clients keep their logs on this machine. It
// looks in every system's folders, as a home may be shared or mounted.
func LocalPlaces(getenv func(string) string) []Place {
	home := getenv("HOME")
	if runtime.GOOS == "windows" {
		home = getenv("USERPROFILE")
	}
	name := loginName(getenv)
	var places []Place
	add := func(client string, usual bool, path string) {
		if absolute, err := filepath.Abs(path); path != "" && err == nil {
			places = append(places, Place{Path: absolute, Client: client, User: name, Usual: usual})
		}
	}
	addCodex := func(usual bool, codexHome string) {
		add(spend.Codex, usual, under(codexHome, "sessions"))
		add(spend.Codex, false, under(codexHome, "archived_sessions"))
	}

	config := cmp.Or(getenv("XDG_CONFIG_HOME"), under(home, ".config"))
	if dirs := getenv("CLAUDE_CONFIG_DIR"); dirs != "" {
		for dir := range strings.SplitSeq(dirs, ",") {
			add(spend.ClaudeCode, true, under(strings.TrimSpace(dir), "projects"))
		}
	} else {
		add(spend.ClaudeCode, true, under(home, ".claude", "projects"))
		add(spend.ClaudeCode, false, under(config, "claude", "projects"))
	}
	addCodex(true, cmp.Or(getenv("CODEX_HOME"), under(home, ".codex")))
	add(spend.GeminiCLI, true, under(cmp.Or(getenv("GEMINI_CLI_HOME"), home), ".gemini", "tmp"))

	// Claude's desktop app has a second folder for providers other than Anthropic,
	// and Windows moves the folders of a Store app into its package.
	local := getenv("LOCALAPPDATA")
	appData := []string{config, under(home, "Library", "Application Support"), getenv("APPDATA"), local}
	for _, app := range folders(under(local, "Packages"), "Claude_") {
		appData = append(appData, under(app, "LocalCache", "Roaming"), under(app, "LocalCache", "Local"))
	}
	for _, dir := range appData {
		add(spend.ClaudeCode, false, under(dir, "Claude", desktopSessions))
		add(spend.ClaudeCode, false, under(dir, "Claude-3p", desktopSessions))
	}

	// Xcode and JetBrains' IDEs run the clients with homes of their own.
	xcode := under(home, "Library", "Developer", "Xcode", "CodingAssistant")
	add(spend.ClaudeCode, false, under(xcode, "ClaudeAgentConfig", "projects"))
	addCodex(false, under(xcode, "codex"))
	add(spend.GeminiCLI, false, under(xcode, "gemini", ".gemini", "tmp"))
	for _, caches := range []string{cmp.Or(getenv("XDG_CACHE_HOME"), under(home, ".cache")), under(home, "Library", "Caches"), local} {
		for _, ide := range folders(under(caches, "JetBrains"), "") {
			addCodex(false, under(ide, "aia", "codex"))
		}
	}
	return places
}

func loginName(getenv func(string) string) string {
	name := cmp.Or(getenv("USER"), getenv("USERNAME"))
	if name == "" {
		if account, err := user.Current(); err == nil {
			name = account.Username
		}
	}
	return spend.Name(name)
}

// under returns a path below a folder, or "" if the folder is not known.
func under(dir string, names ...string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.Join(names...))
}

// folders returns those in a folder whose names begin with a prefix.
func folders(dir, prefix string) (paths []string) {
	entries, _ := os.ReadDir(dir) // most machines have no such folder
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
