package settings

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/spend"
)

// GatewayChange names the change that Gateway returns.
const GatewayChange = "gateway"

// The variables that send a client, and its maker's SDKs, to another address.
const (
	AnthropicURL = "ANTHROPIC_BASE_URL"
	OpenAIURL    = "OPENAI_BASE_URL"
	GeminiURL    = "GOOGLE_GEMINI_BASE_URL"

	// GeminiExecURL takes the place of the address that setup writes into Gemini CLI's settings.
	GeminiExecURL = "GASTO_EXEC_GEMINI_URL"

	claudeExportInterval = "OTEL_LOGS_EXPORT_INTERVAL"
	claudeHeaders        = "ANTHROPIC_CUSTOM_HEADERS"
	geminiHeaders        = "GEMINI_CLI_CUSTOM_HEADERS"
)

// GeminiAuth is the setting that has Gemini CLI's kind of login.
var GeminiAuth = Key{"security", "auth", "selectedType"}

// GeminiKeyAuth is its value for an API key.
const GeminiKeyAuth = "gemini-api-key"

// chatGPTURL is where Codex sends the calls of a subscriber.
const chatGPTURL = "https://chatgpt.com/backend-api/codex"

// Route is where a client sends its calls.
type Route struct {
	Format string
	// Cloud names Azure or Vertex AI, which serve a maker's format at prices of their own.
	Cloud string
	// Server's URL is empty for the maker's own, and its Key unless the calls carry one of gasto's.
	Server
	// Provider names Codex's section for it, and is empty for the one that is built in.
	Provider string
	// Outranked names a variable, or a provider built into Codex, that would keep the calls from where the file sends them.
	Outranked string
}

// Routing returns the client with the Path of the file that says where its calls go.
func (c Client) Routing() Client {
	if c.ID != spend.GeminiCLI {
		return c
	}
	// Gemini CLI reads one such file, so a new one would hide the one that is there.
	dir := filepath.Dir(c.Path)
	for _, path := range []string{filepath.Join(dir, ".env"), filepath.Join(filepath.Dir(dir), ".env")} {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			c.Path = path
			return c
		}
	}
	c.Path = filepath.Join(dir, ".env")
	return c
}

// Route reads where a client sends its calls, from the file that Routing names.
func (c Client) Route(f *File, getenv func(string) string) (r Route) {
	switch c.ID {
	case spend.ClaudeCode:
		r = Route{Format: config.Anthropic, Server: Server{f.Variable(AnthropicURL, getenv), secretIn(strings.Fields(f.Variable(claudeHeaders, getenv)))}}
	case spend.Codex:
		r = CodexRoute(f, cmp.Or(f.Text("profiles", f.Text("profile"), "model_provider"), f.Text("model_provider")), getenv)
	default:
		variable := func(name string) string { return cmp.Or(getenv(name), f.Text(name)) }
		r = Route{Format: config.Gemini, Server: Server{variable(GeminiURL), secretIn(variable(geminiHeaders))}}
		for _, name := range []string{geminiHeaders, GeminiURL} {
			if getenv(name) != "" {
				r.Outranked = name
			}
		}
	}
	return r
}

// CodexRoute reads where one of Codex's providers sends its calls.
func CodexRoute(f *File, provider string, getenv func(string) string) Route {
	r := Route{Format: config.OpenAI}
	section := Key{"model_providers", provider}
	switch {
	case provider == "" || provider == "openai":
		r.URL = f.Text("openai_base_url")
	case f.Get(section...) == nil || provider == "ollama" || provider == "lmstudio" || strings.HasPrefix(provider, "amazon-bedrock"):
		r.Outranked = provider
	default:
		r.Provider, r.URL = provider, f.Text(section.child("base_url")...)
		r.Key = secretIn(f.Get(section.child("http_headers")...))
	}
	if r.URL == "" && codexSubscribes(f, getenv) {
		r.URL = chatGPTURL
	}
	if r.Provider == "" {
		r.URL = cmp.Or(r.URL, getenv(OpenAIURL))
	}
	return r
}

// codexSubscribes looks only at the kind of Codex's login. One that cannot be read is not in use.
func codexSubscribes(f *File, getenv func(string) string) bool {
	login, err := Read(filepath.Join(filepath.Dir(f.Path), "auth.json"))
	if err != nil || getenv("CODEX_API_KEY") != "" {
		return false
	}
	kind := login.Text("auth_mode")
	return kind == "chatgpt" || kind == "" && login.Get("tokens") != nil && login.Text("OPENAI_API_KEY") == ""
}

// ClaudeBehindGateway returns the variables that a gateway wants of Claude Code,
// but for those that the user has set.
func ClaudeBehindGateway(f *File, getenv func(string) string) map[string]string {
	wanted := map[string]string{"CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1"} // they name each call's purpose
	if f.Variable(AnthropicURL, getenv) == "" {
		// At any address but its maker's it would send every MCP tool with every call.
		wanted["ENABLE_TOOL_SEARCH"] = "true"
	}
	for name := range wanted {
		if f.Variable(name, getenv) != "" {
			delete(wanted, name)
		}
	}
	return wanted
}

// Gateway returns the change that sends a client's calls to a provider of a
// server's, as far as it belongs in a file. The key goes in a header of its own, and the client's login stays.
func (c Client) Gateway(f *File, getenv func(string) string, to Server) Change {
	change := Change{Name: GatewayChange}
	switch {
	case c.ID == spend.ClaudeCode:
		change.Edits = []Edit{Env(AnthropicURL, to.URL), withKeyHeader(Key{"env", claudeHeaders}, f.Variable(claudeHeaders, getenv), "\n", to.Key)}
		wanted := ClaudeBehindGateway(f, getenv)
		if f.Variable(claudeExportInterval, getenv) == "" {
			wanted[claudeExportInterval] = "1000" // a budget learns a session's user and team from its first export
		}
		for _, name := range slices.Sorted(maps.Keys(wanted)) {
			change.Edits = append(change.Edits, Env(name, wanted[name]))
		}
	case c.ID == spend.Codex:
		change.Edits = codexGateway(f, c.Route(f, getenv).Provider, to)
	case f.Path == c.Path:
		change.Edits = geminiGateway(f, to)
	default:
		change.Edits = []Edit{{Key: Key{GeminiURL}, Value: to.URL}, withKeyHeader(Key{geminiHeaders}, cmp.Or(f.Text(geminiHeaders), getenv(geminiHeaders)), ",", to.Key)}
	}
	return change
}

// withKeyHeader sets a variable to a list of headers with gasto's key among them.
func withKeyHeader(key Key, headers, separator, secret string) Edit {
	header := KeyHeader + ": " + secret
	old := regexp.MustCompile(`(?i)` + KeyHeader + `\s*:\s*\w*`)
	headers = strings.TrimSpace(headers)
	switch {
	case old.MatchString(headers):
		header = old.ReplaceAllLiteralString(headers, header)
	case headers != "":
		header = headers + separator + header
	}
	return Edit{Key: key, Value: header, Extends: true}
}

// geminiGateway gives the models an address in the user's settings, which hold in
// every folder. A .env is passed over in one that is not trusted or has its own.
// No override can match all subagents, so the .env is still there for the user's own.
func geminiGateway(f *File, to Server) (edits []Edit) {
	options := map[string]any{"baseUrl": "${" + GeminiExecURL + ":-" + to.URL + "}", "headers": map[string]any{KeyHeader: to.Key}}
	for _, scope := range []string{"core", "generalist", "codebase_investigator", "cli_help"} {
		edits = append(edits, Edit{Key: Key{"modelConfigs", "customOverrides"}, Append: true, Item: scope, Value: map[string]any{
			"match":       map[string]any{"overrideScope": scope},
			"modelConfig": map[string]any{"generateContentConfig": map[string]any{"httpOptions": options}},
		}})
	}
	if f.Text(GeminiAuth...) == "" { // with a base URL, it would choose a kind that it then rejects
		edits = append(edits, Edit{Key: GeminiAuth, Value: GeminiKeyAuth})
	}
	return edits
}

func codexGateway(f *File, provider string, to Server) (edits []Edit) {
	section := Key{"model_providers", cmp.Or(provider, "gasto")}
	if provider == "" { // the one that is built in takes no header, so this stands in with the same login
		choice := Key{"model_provider"}
		if profile := (Key{"profiles", f.Text("profile"), "model_provider"}); f.Get(profile...) != nil {
			choice = profile
		}
		edits = []Edit{
			{Key: choice, Value: "gasto"}, {Key: section.child("name"), Value: "gasto"},
			{Key: section.child("requires_openai_auth"), Value: true},
		}
	}
	headers, _ := f.Get(section.child("http_headers")...).(map[string]any)
	withKey := map[string]any{}
	maps.Copy(withKey, headers)
	withKey[KeyHeader] = to.Key
	return append(edits, Edit{Key: section.child("base_url"), Value: to.URL}, Edit{Key: section.child("http_headers"), Value: withKey, Extends: true})
}
