package settings

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Slip is a setting that does not do what its user most likely thinks.
type Slip struct{ Summary, Advice string }

const summariesAdvice = "What stops progress summaries is CLAUDE_CODE_DISABLE_AGENT_PROGRESS_SUMMARIES=1, which `gasto fix` sets."

// Slips looks through a client's user settings, those of the project in a
// folder, and the environment.
func (c Client) Slips(user *File, project string, getenv func(string) string) (slips []Slip) {
	if c.ID == spend.ClaudeCode && getenv(uselessVariable) != "" {
		slips = append(slips, Slip{uselessVariable + " in this shell is reported to do nothing", summariesAdvice})
	}
	slips = append(slips, c.useless(user)...)
	for _, name := range c.ProjectFiles {
		path := filepath.Join(project, name)
		if SameFile(path, user.Path) { // in the home folder
			continue
		}
		file, err := Read(path)
		if err != nil {
			slips = append(slips, Slip{Summary: err.Error()})
			continue
		}
		slips = append(append(slips, c.useless(file)...), c.misplaced(file)...)
	}
	return slips
}

const uselessVariable = "DISABLE_NON_ESSENTIAL_MODEL_CALLS"

func (c Client) useless(f *File) (slips []Slip) {
	if c.ID != spend.ClaudeCode {
		return nil
	}
	if f.Text("agentProgressSummaries") == "false" {
		slips = append(slips, Slip{fmt.Sprintf("agentProgressSummaries: false in %s is reported to do nothing", f.Path), summariesAdvice})
	}
	if f.Text("env", uselessVariable) != "" {
		slips = append(slips, Slip{fmt.Sprintf("%s in %s is reported to do nothing", uselessVariable, f.Path), summariesAdvice})
	}
	return slips
}

// misplaced finds telemetry in a project's settings.
func (c Client) misplaced(f *File) []Slip {
	switch {
	case c.ID == spend.GeminiCLI && f.Get("telemetry") != nil:
		return []Slip{{fmt.Sprintf("the telemetry in %s outranks yours in this project", f.Path), "Remove it there, if calls from this project are missing."}}
	case c.ID == spend.ClaudeCode && On(f.Text("env", "CLAUDE_CODE_ENABLE_TELEMETRY")), c.ID == spend.Codex && f.Get("otel") != nil:
		return []Slip{{
			fmt.Sprintf("the telemetry in %s exports nothing", f.Path),
			fmt.Sprintf("%s takes it from the user's settings alone, where `gasto setup %s` puts it.", c.Title, c.Name),
		}}
	}
	return nil
}

// SameFile reports whether two paths lead to one file or folder.
func SameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
