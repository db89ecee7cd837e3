//go:build unix

package e2e

import (
	"strings"
	"testing"
)

func TestSetupRenewsTheGatewaysKeyAndShowsNoOtherHeader(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.env = []string{"ANTHROPIC_CUSTOM_HEADERS=X-Token: " + usersSecret}
	shown := h.ok("setup", "claude", "--gateway", "--yes")
	old := h.keyIn(claudeFile)
	h.ok("keys", "revoke", "setup-claude")
	shown += h.ok("setup", "claude", "--yes")
	wantText(t, h.read(claudeFile), usersSecret+`\nGasto-Key: `+h.keyIn(claudeFile))
	if strings.Contains(h.read(claudeFile), old) || strings.Contains(shown, usersSecret) {
		t.Errorf("the settings are %s after:\n%s", h.read(claudeFile), shown)
	}
}

func TestSetupPointsEachClientAtTheGatewayAndKeepsItsUpstream(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ client, file, content, config, wanted, section string }{
		"claude": {
			"claude", claudeFile, `{"env": {"ANTHROPIC_API_KEY": "hunter2", "ANTHROPIC_CUSTOM_HEADERS": "X-Token: hunter2"}}`, "",
			`"X-Token: hunter2\nGasto-Key: gasto_`, "[providers.anthropic]\nurl = 'https://api.anthropic.com'\n",
		},
		"claude behind a relay": {
			"claude", claudeFile, `{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1/relay/"}}`, "[providers.anthropic]",
			`:4318/claude"`, "\n[providers.claude]\nurl = 'http://127.0.0.1:1/relay'\nformat = 'anthropic'\n",
		},
		"codex": {
			"codex", codexFile, "model = 'm' # hunter2\n\n[tui]\n", "[providers.openai]\n", "requires_openai_auth = true", "",
		},
		"codex with a provider": {
			"codex", codexFile, "model_provider = 'mine'\n[model_providers.mine]\nbase_url = 'http://127.0.0.1:1/v1'\nhttp_headers = { A = 'hunter2' }\n", "",
			`:4318/openai/v1"`, "[providers.openai]\nurl = 'http://127.0.0.1:1'\n",
		},
		"gemini": {
			"gemini", ".env", "export GEMINI_API_KEY=hunter2\r\nGOOGLE_GEMINI_BASE_URL='http://127.0.0.1:1' # mine\r\n", "",
			":4318/gemini\" # mine\r\nGEMINI_CLI_CUSTOM_HEADERS=\"Gasto-Key: gasto_", "[providers.gemini]\nurl = 'http://127.0.0.1:1'\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			h.write(c.file, c.content)
			h.write("gasto/gasto.toml", c.config)
			shown := h.ok("setup", c.client, "--gateway", "--dry-run")
			h.wantFile("gasto/gasto.toml", c.config)

			shown += h.ok("setup", c.client, "--gateway", "--yes")
			set := h.read(c.file)
			wantText(t, set, c.wanted)
			h.wantMode(c.file, 0o600)
			wantText(t, h.ok("setup", c.client, "--gateway"), "Nothing to change")
			h.wantFile(c.file, set)
			h.wantFile("gasto/gasto.toml", c.config+c.section)

			key := h.keyIn(c.file)
			if shown += h.ok("setup", c.client, "--undo", "--yes"); strings.Contains(shown, usersSecret) || strings.Contains(shown, key) {
				t.Errorf("a secret shows in:\n%s", shown)
			}
			h.wantFile(c.file, c.content)
			wantText(t, h.ok("keys"), "revoked")
		})
	}
}

func TestSetupRefusesAGatewayThatTheClientWouldIgnore(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ client, file, content, why string }{
		{"claude", claudeFile, `{"env": {"CLAUDE_CODE_USE_MANTLE": "1"}}`, "CLAUDE_CODE_USE_MANTLE"},
		{"codex", codexFile, "model_provider = 'amazon-bedrock'\n[model_providers.amazon-bedrock.aws]\n", "amazon-bedrock"},
		{"gemini", ".gemini/settings.json", `{"security": {"auth": {"selectedType": "oauth-personal"}}}`, "oauth-personal"},
	} {
		h := newHome(t)
		h.write(c.file, c.content)
		o := h.run("setup", c.client, "--gateway", "--yes")
		wantText(t, o.stderr, "nothing was changed", c.why)
		h.wantFile(c.file, c.content)
		h.ok("setup", c.client, "--yes") // its telemetry needs no gateway
	}
}

func TestSetupAndTheDoctorNameWhatGoesRoundTheGateway(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.write(".codex/work.config.toml", "model_provider = 'work'\n[model_providers.work]\nbase_url = 'http://127.0.0.1:1/v1'\n")
	h.write(".codex/quick.config.toml", "model = 'gpt-5.4-mini'\n")
	for _, shown := range []string{h.ok("setup", "codex", "--gateway", "--yes"), h.run("doctor").stdout} {
		if wantText(t, shown, "work.config.toml"); strings.Contains(shown, "quick") {
			t.Errorf("a profile that keeps the provider is named in:\n%s", shown)
		}
	}
}

// Gemini CLI ignores the user's .env in a folder that is not trusted, or that has its own .env.
func TestSetupPointsGeminiInItsSettingsToo(t *testing.T) {
	t.Parallel()
	const file, own = ".gemini/settings.json", `{"modelConfigs": {"customOverrides": [{"match": {"model": "mine"}}]}}`
	h := newHome(t)
	h.write(file, own)
	h.ok("setup", "gemini", "--gateway", "--yes")
	h.ok("setup", "gemini", "--url", "http://127.0.0.1:1", "--yes")
	set := h.read(file)
	wantText(t, set, `"mine"`, `"core"`, `"generalist"`, `"gemini-api-key"`)
	if strings.Count(set, "${GASTO_EXEC_GEMINI_URL:-http://127.0.0.1:1/gemini}") != 4 || strings.Contains(set, ":4318") {
		t.Errorf("the overrides did not follow the server: %s", set)
	}
	h.ok("setup", "gemini", "--undo", "--yes")
	h.wantFile(file, own)
}
