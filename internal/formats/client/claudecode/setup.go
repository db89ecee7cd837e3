package claudecode

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/settings"
)

// A project has settings that its team shares, and local ones that override those.
const sharedProjectFile, localProjectFile = ".claude/settings.json", ".claude/settings.local.json"

var managedFile = settings.ManagedFile{
	Linux:   "/etc/claude-code/managed-settings.json",
	MacOS:   "/Library/Application Support/ClaudeCode/managed-settings.json",
	Windows: `C:\Program Files\ClaudeCode\managed-settings.json`,
}

var setup = client.Setup{
	Command: "claude",
	Package: "claude-code",
	UserFile: func(env client.Env) string {
		first, _, _ := strings.Cut(env("CLAUDE_CONFIG_DIR"), ",")
		dir := cmp.Or(strings.TrimSpace(first), client.Under(env.Home(), ".claude"))
		return client.Under(dir, "settings.json")
	},
	ProjectFiles: []string{sharedProjectFile, localProjectFile},
	ManagedFile:  managedFile,
	CheckUser:    checkUser,
	CheckProject: checkProject,
	Export:       exportSetup,
	Gateway:      gatewaySetup,
	Hooks:        hookSetup,
}

// setVariable returns the edit that sets a variable in Claude Code's settings.
func setVariable(name, value string) settings.Edit {
	return settings.Edit{Key: settings.Key{"env", name}, Value: value}
}

// variables returns the environment that Claude Code sees, in which its settings override the shell.
func variables(f *settings.File, shell client.Env) client.Env {
	return func(name string) string {
		if f.Get("env", name) != nil {
			return f.Text("env", name)
		}
		return shell(name)
	}
}

// Users set these in the hope of stopping the progress summaries of background agents.
const ineffectiveVariable, ineffectiveSetting = "DISABLE_NON_ESSENTIAL_MODEL_CALLS", "agentProgressSummaries"

func checkUser(user *settings.File, env client.Env) (found []settings.Misconfiguration) {
	if env(ineffectiveVariable) != "" {
		found = append(found, ineffective(ineffectiveVariable, "this shell"))
	}
	return append(found, ineffectiveIn(user)...)
}

func checkProject(project *settings.File) []settings.Misconfiguration {
	found := ineffectiveIn(project)
	if settings.On(project.Text("env", enableTelemetry)) {
		found = append(found, client.IgnoredTelemetry(project, "Claude Code", "claude"))
	}
	return found
}

func ineffectiveIn(f *settings.File) (found []settings.Misconfiguration) {
	if f.Text(ineffectiveSetting) == "false" {
		found = append(found, ineffective(ineffectiveSetting+": false", f.Path))
	}
	if f.Text("env", ineffectiveVariable) != "" {
		found = append(found, ineffective(ineffectiveVariable, f.Path))
	}
	return found
}

func ineffective(setting, place string) settings.Misconfiguration {
	return settings.Misconfiguration{
		Summary: fmt.Sprintf("%s in %s is reported to do nothing", setting, place),
		Advice:  "What stops progress summaries is CLAUDE_CODE_DISABLE_AGENT_PROGRESS_SUMMARIES=1, which `gasto fix` sets.",
	}
}
