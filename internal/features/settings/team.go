package settings

import (
	"encoding/json"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Discreet returns the change that keeps what is said out of the export. Someone
// may have turned that on for a collector of their own, whose place the team's takes.
func (c Client) Discreet() (change Change) {
	switch c.ID {
	case spend.ClaudeCode:
		for _, name := range claudeContent {
			change.Edits = append(change.Edits, Env(name, "0"))
		}
	case spend.Codex:
		change.Edits = []Edit{{Key: Key{"otel", "log_user_prompt"}, Value: false}, {Key: Key{"otel", "log_agent_responses"}, Value: false}}
	}
	return change
}

// Managed returns a file of settings that has the changes and nothing else.
func (c Client) Managed(changes []Change, asJSON bool) ([]byte, error) {
	root := map[string]any{}
	for _, change := range changes {
		for _, edit := range change.Edits {
			table := root
			for _, name := range edit.Key.parent() {
				inner, made := table[name].(map[string]any)
				if !made {
					inner = map[string]any{}
				}
				table[name], table = inner, inner
			}
			name := edit.Key[len(edit.Key)-1]
			value := edit.Value
			if list, _ := table[name].([]any); edit.Append {
				value = slices.Concat(list, []any{value})
			}
			table[name] = value
		}
	}
	if c.ID == spend.Codex && !asJSON {
		return toml.Marshal(root)
	}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// ManagedPaths returns where the client reads an admin's settings: on Linux,
// macOS and Windows.
func (c Client) ManagedPaths() [3]string {
	switch c.ID {
	case spend.ClaudeCode:
		return [3]string{
			"/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json",
			`C:\Program Files\ClaudeCode\managed-settings.json`,
		}
	case spend.Codex:
		return [3]string{"/etc/codex/managed_config.toml", "/etc/codex/managed_config.toml", `C:\ProgramData\OpenAI\Codex\config.toml`}
	}
	return [3]string{"/etc/gemini-cli/settings.json", "/Library/Application Support/GeminiCli/settings.json", `C:\ProgramData\gemini-cli\settings.json`}
}
