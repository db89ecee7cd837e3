package geminicli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/formats/syntax"
)

const (
	apiKeyVariable = "GEMINI_API_KEY"
	customHeaders  = "GEMINI_CLI_CUSTOM_HEADERS"
	// execURL lets `gasto exec` override the address that `gasto setup` writes into the settings.
	execURL = "GASTO_EXEC_GEMINI_URL"

	// These are two of the values of loginSetting.
	apiKeyLogin, vertexLogin = "gemini-api-key", "vertex-ai"
)

var (
	loginSetting   = settings.Key{"security", "auth", "selectedType"}
	modelOverrides = settings.Key{"modelConfigs", "customOverrides"}
)

var gatewaySetup = &client.GatewaySetup{
	File:     userDotenv,
	Read:     readRoute,
	Enable:   enableGateway,
	Bypasses: findBypasses,
	Redirect: redirect,
	SDKRoute: readRoute,
	FollowsSDKVariables: func(in *settings.Invocation, userFile, _ string) bool {
		s, err := readLayers(in, userFile)
		return err == nil && s.check() == nil
	},
}

func readRoute(dotenv *settings.File, shell client.Env) settings.Route {
	env := variables(dotenv, shell)
	to := settings.Route{Format: settings.Gemini}
	to.URL = env(settings.GeminiURL)
	to.Key = settings.SecretIn(env(customHeaders))
	return to
}

// enableGateway edits two files. The user's settings apply in every folder, while the .env
// is skipped in a folder that is untrusted or has its own. But no override in the settings
// can match all subagents, so the user's own subagents still need the .env.
func enableGateway(file *settings.File, env client.Env, to settings.Server) (edits []settings.Edit) {
	if filepath.Base(file.Path) == ".env" {
		headers := cmp.Or(file.Text(customHeaders), env(customHeaders))
		return []settings.Edit{
			{Key: settings.Key{settings.GeminiURL}, Value: to.URL},
			settings.AddKeyHeader(settings.Key{customHeaders}, headers, ",", to.Key),
		}
	}
	options := map[string]any{
		"baseUrl": "${" + execURL + ":-" + to.URL + "}",
		"headers": map[string]any{settings.KeyHeader: to.Key},
	}
	for _, scope := range []string{"core", "generalist", "codebase_investigator", "cli_help"} {
		edits = append(edits, settings.Edit{Key: modelOverrides, Append: true, Item: scope, Value: map[string]any{
			"match":       map[string]any{"overrideScope": scope},
			"modelConfig": map[string]any{"generateContentConfig": map[string]any{"httpOptions": options}},
		}})
	}
	// With a base URL and no login selected, Gemini CLI would choose one that it then rejects.
	if file.Text(loginSetting...) == "" {
		edits = append(edits, settings.Edit{Key: loginSetting, Value: apiKeyLogin})
	}
	return edits
}

// login returns the kind of login that Gemini CLI would use with no base URL, or "".
func (s settingsLayers) login() string {
	selected := s.merged.Text(loginSetting...)
	switch {
	case selected != "":
		return selected
	case s.env("GOOGLE_GENAI_USE_GCA") == "true":
		return "oauth-personal"
	case s.env("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		return vertexLogin
	case s.env(apiKeyVariable) != "":
		return apiKeyLogin
	}
	return ""
}

// check refuses settings under which Gemini CLI would ignore a base URL.
func (s settingsLayers) check() error {
	if login := s.login(); !slices.Contains([]string{apiKeyLogin, vertexLogin, "gateway", ""}, login) {
		return fmt.Errorf("with the login %s, Gemini CLI ignores the gateway; "+
			"set GEMINI_API_KEY, and choose that with /auth", login)
	}
	for _, file := range s.layers {
		models := syntax.CompactJSON(file.Get("modelConfigs"))
		setByGasto := strings.Count(models, `"baseUrl":"${`+execURL)
		if strings.Count(models, `"baseUrl":`) > setByGasto {
			return fmt.Errorf("%s gives a model a baseUrl in modelConfigs, which outranks the gateway's; "+
				"put it in %s instead", file.Path, settings.GeminiURL)
		}
	}
	return nil
}

// inContainer reports whether Gemini CLI would run in a container, which cannot reach this machine's loopback.
func (s settingsLayers) inContainer(in *settings.Invocation) bool {
	sandbox := s.merged.Text("tools", "sandbox")
	if in.HasFlag("-s", "--sandbox") {
		sandbox = "true"
	}
	sandbox = cmp.Or(s.env("GEMINI_SANDBOX"), sandbox)
	namesContainer := slices.Contains([]string{"docker", "podman", "runsc", "lxc"}, sandbox)
	return namesContainer || settings.On(sandbox) && runtime.GOOS == "linux"
}

func findBypasses(in *settings.Invocation, userFile string) (reasons []string, err error) {
	s, err := readLayers(in, userFile)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{settings.GeminiURL, customHeaders} {
		if in.Getenv(name) != "" {
			reasons = append(reasons, name+" in this shell outranks your .env for subagents of your own")
			break
		}
	}
	project := filepath.Join(in.Dir, projectFile)
	if project != userFile && s.layers.SetIn(modelOverrides...) == project {
		reasons = append(reasons, project+" sets modelConfigs.customOverrides, which replace yours in this project")
	}
	if s.login() == vertexLogin {
		return reasons, errors.New("setup has no settings for Gemini CLI on Vertex AI; use `gasto exec`")
	}
	return reasons, s.check()
}

// redirect sets only variables, which override any .env and apply in every folder.
func redirect(in *settings.Invocation, userFile string, g settings.Gateway, out *settings.Invocation) error {
	s, err := readLayers(in, userFile)
	if err != nil {
		return err
	}
	if err := s.check(); err != nil {
		return err
	}
	if s.inContainer(in) {
		return errors.New("the sandbox of Gemini CLI is a container, which cannot reach the gateway; " +
			"run `gasto exec` inside a container instead")
	}
	if s.login() == "" && !in.HasFlag("-v", "--version", "-h", "--help") {
		return errors.New("no login is chosen yet, and Gemini CLI uses the gateway only with an API key; " +
			"set GEMINI_API_KEY")
	}
	dotenv := s.dotenv
	if user, err := settings.Read(userDotenv(userFile)); err == nil { // Gemini CLI skips one that it cannot read
		dotenv = settings.Layers{user, s.dotenv}.Merged("")
	}
	to := readRoute(dotenv, in.Getenv)
	urlVariable := settings.GeminiURL
	if s.login() == vertexLogin {
		urlVariable = settings.GeminiVertexURL
		to.Cloud = settings.Vertex
		to.URL = variables(dotenv, in.Getenv)(urlVariable)
	}
	address, err := g.Route("gemini", to, s.env)
	if err != nil {
		return err
	}
	out.Setenv(urlVariable, address.SecretURL())
	out.Setenv(execURL, address.SecretURL())
	// With a base URL and no login selected, Gemini CLI would choose one that it then rejects.
	if s.merged.Text(loginSetting...) == "" && s.login() == apiKeyLogin {
		out.Setenv("GEMINI_CLI_AUTH_OVERRIDE", apiKeyLogin)
	}
	return nil
}
