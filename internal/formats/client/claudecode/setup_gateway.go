package claudecode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/settings"
)

const (
	customHeaders   = "ANTHROPIC_CUSTOM_HEADERS"
	exportInterval  = "OTEL_LOGS_EXPORT_INTERVAL"
	foundryURL      = "ANTHROPIC_FOUNDRY_BASE_URL"
	foundryResource = "ANTHROPIC_FOUNDRY_RESOURCE"
	mantleURL       = "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"
)

var gatewaySetup = &client.GatewaySetup{
	Read:     readRoute,
	Enable:   enableGateway,
	Bypasses: findBypasses,
	Redirect: redirect,
	// Only Claude Code reads its settings, so other programs get the route that the shell has.
	SDKRoute:            func(_ *settings.File, env client.Env) settings.Route { return readRoute(&settings.File{}, env) },
	SDKEnv:              gatewayVariables,
	FollowsSDKVariables: followsSDKVariables,
	SkipBedrockAuth:     []string{"CLAUDE_CODE_SKIP_BEDROCK_AUTH", "CLAUDE_CODE_SKIP_MANTLE_AUTH"},
}

// backend is a service that Claude Code can be told to send its calls to.
type backend struct {
	// selector is the variable that chooses it. It is empty for Anthropic's own API.
	selector string
	// urlVariable has its base URL. It is empty if a gateway cannot serve the backend.
	urlVariable string
	format      string
}

var backends = []backend{
	{selector: "ANTHROPIC_UNIX_SOCKET"},
	{selector: "CLAUDE_CODE_USE_GATEWAY"},
	{selector: "CLAUDE_CODE_USE_ANTHROPIC_AWS"},
	{selector: "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"},
	{"CLAUDE_CODE_USE_BEDROCK", settings.AnthropicBedrockURL, settings.Bedrock},
	{"CLAUDE_CODE_USE_FOUNDRY", foundryURL, settings.Anthropic},
	{"CLAUDE_CODE_USE_MANTLE", mantleURL, settings.Bedrock},
	{"CLAUDE_CODE_USE_VERTEX", settings.AnthropicVertexURL, settings.Anthropic},
}

// chosenBackends returns those that are switched on, or else Anthropic's own API.
func chosenBackends(env client.Env) (chosen []backend) {
	for _, b := range backends {
		value := env(b.selector)
		if settings.On(value) || strings.HasSuffix(b.selector, "_SOCKET") && value != "" {
			chosen = append(chosen, b)
		}
	}
	if len(chosen) == 0 {
		return []backend{{"", settings.AnthropicURL, settings.Anthropic}}
	}
	return chosen
}

// baseURL returns the backend's base URL, or "" for its vendor's usual one.
func (b backend) baseURL(env client.Env) string {
	url := env(b.urlVariable)
	switch {
	case b.urlVariable == settings.AnthropicBedrockURL:
		return cmp.Or(url, env(settings.BedrockURL), env(settings.AWSURL))
	case b.urlVariable == mantleURL && url == "":
		return "https://bedrock-mantle." + cmp.Or(env("AWS_REGION"), env("AWS_DEFAULT_REGION")) + ".api.aws/anthropic"
	case b.urlVariable == foundryURL && url == "":
		return "https://" + env(foundryResource) + ".services.ai.azure.com/anthropic"
	}
	return url
}

// findBackendSetting returns a file that chooses a backend or its address, and the
// variable with which it does so. The path is empty if there is no such file.
func findBackendSetting(layers settings.Layers) (path, variable string) {
	names := []string{settings.AnthropicURL, foundryResource, settings.BedrockURL, settings.AWSURL}
	for _, b := range backends {
		names = append(names, b.selector, b.urlVariable)
	}
	for _, name := range names {
		if path := layers.SetIn("env", name); path != "" {
			return path, name
		}
	}
	return "", ""
}

func readRoute(f *settings.File, shell client.Env) settings.Route {
	env := variables(f, shell)
	to := settings.Route{Format: settings.Anthropic}
	to.URL = env(settings.AnthropicURL)
	to.Key = settings.SecretIn(strings.Fields(env(customHeaders)))
	return to
}

// gatewayVariables returns the variables that Claude Code needs behind a gateway,
// except those that the user has set.
func gatewayVariables(f *settings.File, shell client.Env) map[string]string {
	env := variables(f, shell)
	needed := map[string]string{"CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1"} // these headers give each call's purpose
	if env(settings.AnthropicURL) == "" {
		// At any address but Anthropic's, it would otherwise send every MCP tool with every call.
		needed["ENABLE_TOOL_SEARCH"] = "true"
	}
	maps.DeleteFunc(needed, func(name, _ string) bool { return env(name) != "" })
	return needed
}

func enableGateway(user *settings.File, shell client.Env, to settings.Server) []settings.Edit {
	env := variables(user, shell)
	edits := []settings.Edit{
		setVariable(settings.AnthropicURL, to.URL),
		settings.AddKeyHeader(settings.Key{"env", customHeaders}, env(customHeaders), "\n", to.Key),
	}
	needed := gatewayVariables(user, shell)
	if env(exportInterval) == "" {
		needed[exportInterval] = "1000" // budgets learn a session's user and team from its first export
	}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		edits = append(edits, setVariable(name, needed[name]))
	}
	return edits
}

func findBypasses(in *settings.Invocation, userFile string) (reasons []string, err error) {
	s, err := readLayers(in, userFile)
	if err != nil {
		return nil, err
	}
	if path, name := findBackendSetting(s.project); path != "" {
		reasons = append(reasons, fmt.Sprintf("%s sets %s, which outranks your settings in this project", path, name))
	}
	s.project = nil
	env := variables(s.all().Merged(""), in.Getenv)
	if selector := chosenBackends(env)[0].selector; selector != "" {
		return reasons, fmt.Errorf("%s sends Claude Code's calls elsewhere; "+
			"unset it, or use --hook or `gasto exec`", selector)
	}
	if path := s.managed.SetIn("env", settings.AnthropicURL); path != "" {
		return reasons, fmt.Errorf("%s sets %s, which outranks your settings; "+
			"ask for it to be changed there, or use --hook", path, settings.AnthropicURL)
	}
	return reasons, nil
}

// checkForeground refuses a session whose calls another process would make.
func checkForeground(in *settings.Invocation) error {
	elsewhere := in.FindFlag("--bg", "--background", "--cloud", "--remote", "--environment", "--tmux")
	subcommands := []string{"agents", "attach", "respawn", "remote-control", "ultrareview"}
	if len(in.Args) > 0 && slices.Contains(subcommands, in.Args[0]) {
		elsewhere = in.Args[0]
	}
	if elsewhere == "" {
		return nil
	}
	return fmt.Errorf("`claude %s` does its work in another process, which gasto does not start; "+
		"run the session in the foreground", elsewhere)
}

// redirect gives Claude Code the gateway's address in --settings, which overrides
// the environment and every file but an administrator's.
func redirect(in *settings.Invocation, userFile string, g settings.Gateway, out *settings.Invocation) error {
	if err := checkForeground(in); err != nil {
		return err
	}
	s, err := readLayers(in, userFile)
	if err != nil {
		return err
	}
	// The gateway must not send a login to an address that Claude Code would first ask the user about.
	if path, name := findBackendSetting(s.project); path != "" && !s.trustsFolder(in) {
		return fmt.Errorf("%s sets %s, and Claude Code does not trust this folder yet; "+
			"start it here once by itself, and answer its question", path, name)
	}
	overrides, err := routeBackends(in, s, g)
	if err != nil {
		return err
	}

	// Only the last --settings takes effect, so the new file includes the user's own.
	makePathsAbsolute(s.flag)
	text, err := json.Marshal(settings.Merge(s.flag.Values, map[string]any{"env": overrides}))
	if err != nil {
		return err
	}
	path, err := g.WriteFile("claude.json", text)
	flag := in.LastFlag("--settings")
	out.Args = slices.Replace(slices.Clone(in.Args), flag.Start, flag.End, "--settings", path)
	return err
}

// routeBackends has the gateway serve each chosen backend, and returns the variables that lead there.
func routeBackends(in *settings.Invocation, s settingsLayers, g settings.Gateway) (map[string]any, error) {
	merged := s.all().Merged("")
	env := variables(merged, in.Getenv)
	overrides := map[string]any{}
	for _, b := range chosenBackends(env) {
		if b.urlVariable == "" {
			return nil, fmt.Errorf("%s sends Claude Code's calls to a service that the gateway cannot stand in for; "+
				"unset it, or use `gasto setup claude --hook`", b.selector)
		}
		if path := s.managed.SetIn("env", b.urlVariable); path != "" {
			return nil, fmt.Errorf("%s sets %s, and nothing outranks an administrator's settings; "+
				"ask for it to be removed, or use `gasto setup claude --hook`", path, b.urlVariable)
		}
		to := readRoute(merged, in.Getenv)
		to.Format = b.format
		to.URL = b.baseURL(env)
		if b.urlVariable == settings.AnthropicVertexURL {
			to.Cloud = settings.Vertex
		}
		address, err := g.Route("claude", to, env)
		if err != nil {
			return nil, err
		}
		overrides[b.urlVariable] = address.SecretURL()
		if b.urlVariable == foundryURL {
			overrides[foundryResource] = "" // Claude Code accepts only one of the two
		}
	}
	return overrides, nil
}

func followsSDKVariables(in *settings.Invocation, userFile, commandLine string) bool {
	s, err := readLayers(in, userFile)
	if err != nil {
		return false
	}
	path, _ := findBackendSetting(s.all())
	return path == "" && !strings.Contains(commandLine, "--settings") && chosenBackends(in.Getenv)[0].selector == ""
}
