package launch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/settings"
)

// geminiVertexAuth is the kind of login with which Gemini CLI calls Vertex AI.
const geminiVertexAuth = "vertex-ai"

// geminiSettings are what Gemini CLI would see in a folder.
type geminiSettings struct {
	layers layers
	merged *settings.File
	// dotenv is the one file of variables that it would read.
	dotenv *settings.File
	// variable looks in the environment, and then in that file.
	variable func(string) string
}

func (l *Launch) readGemini(client settings.Client) (s geminiSettings, err error) {
	system := cmp.Or(l.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), l.managedPath(client))
	defaults := cmp.Or(l.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(system), "system-defaults.json"))
	if s.layers, err = readLayers(defaults, client.Path, system); err != nil {
		return s, err
	}
	trusted := l.geminiTrustsFolder(client, s.layers.merged(""))
	if trusted {
		project, err := settings.Read(filepath.Join(l.Dir, client.ProjectFiles[0]))
		if err != nil {
			return s, err
		}
		s.layers = slices.Insert(s.layers, len(s.layers)-1, project)
	}
	s.merged = s.layers.merged(client.Path)

	ignored := l.given("--ignore-env") != "" || s.merged.Get("advanced", "ignoreLocalEnv") == true
	if s.dotenv, err = settings.Read(l.geminiDotenv(client, trusted, ignored)); err != nil {
		s.dotenv = &settings.File{} // Gemini CLI passes over it too
	}
	if !trusted { // a stranger's folder may give a key, and must not give an address
		s.dotenv = settings.FileOf(s.dotenv.Path, map[string]any{"GEMINI_API_KEY": s.dotenv.Text("GEMINI_API_KEY")})
	}
	s.variable = func(name string) string { return cmp.Or(l.Getenv(name), s.dotenv.Text(name)) }
	return s, nil
}

// geminiDotenv returns the nearest file of variables, or else the user's.
func (l *Launch) geminiDotenv(client settings.Client, trusted, ignoreLocal bool) string {
	home := filepath.Dir(filepath.Dir(client.Path))
	var paths []string
	for _, dir := range append(ancestors(l.Dir), home) {
		if trusted {
			paths = append(paths, filepath.Join(dir, ".gemini", ".env"))
		}
		if !ignoreLocal || dir == home {
			paths = append(paths, filepath.Join(dir, ".env"))
		}
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return paths[len(paths)-1]
}

// geminiTrustsFolder goes by the rule for the nearest folder that has one.
func (l *Launch) geminiTrustsFolder(client settings.Client, user *settings.File) bool {
	switch said := l.Getenv("GEMINI_CLI_TRUST_WORKSPACE"); {
	case l.Getenv("GEMINI_RESTRICTED_MODE") == "true" || said == "false":
		return false
	case said == "true" || l.given("--skip-trust") != "" || user.Get("security", "folderTrust", "enabled") == false:
		return true
	}
	file, err := settings.Read(cmp.Or(l.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(filepath.Dir(client.Path), "trustedFolders.json")))
	if err != nil {
		return false
	}
	rules, _ := file.Get().(map[string]any)
	nearest, trusted := "", false
	for path, level := range rules {
		dir := filepath.Clean(path)
		if level == "TRUST_PARENT" {
			dir = filepath.Dir(dir)
		}
		if len(path) > len(nearest) && slices.ContainsFunc(ancestors(l.Dir), func(above string) bool { return settings.SameFile(above, dir) }) {
			nearest = path
			trusted = level != "DO_NOT_TRUST"
		}
	}
	return trusted
}

// auth returns the kind of login that Gemini CLI would use with no base URL, or "".
func (s geminiSettings) auth() string {
	switch selected := s.merged.Text(settings.GeminiAuth...); {
	case selected != "":
		return selected
	case s.variable("GOOGLE_GENAI_USE_GCA") == "true":
		return "oauth-personal"
	case s.variable("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		return geminiVertexAuth
	case s.variable("GEMINI_API_KEY") != "":
		return settings.GeminiKeyAuth
	}
	return ""
}

// check refuses settings under which Gemini CLI would ignore a base URL.
func (s geminiSettings) check() error {
	switch auth := s.auth(); auth {
	case settings.GeminiKeyAuth, geminiVertexAuth, "gateway", "":
	default:
		return fmt.Errorf("with the login %s, Gemini CLI ignores the gateway; set GEMINI_API_KEY, and choose that with /auth", auth)
	}
	for _, file := range s.layers {
		text, _ := json.Marshal(file.Get("modelConfigs")) // what was decoded encodes
		if strings.Count(string(text), `"baseUrl":`) > strings.Count(string(text), `"baseUrl":"${`+settings.GeminiExecURL) {
			return fmt.Errorf("%s gives a model a baseUrl in modelConfigs, which outranks the gateway's; put it in %s instead", file.Path, settings.GeminiURL)
		}
	}
	return nil
}

// inContainer reports whether Gemini CLI would run in a container, where this machine's loopback is out of reach.
func (l *Launch) inContainer(s geminiSettings) bool {
	sandbox := s.merged.Text("tools", "sandbox")
	if l.given("-s", "--sandbox") != "" {
		sandbox = "true"
	}
	sandbox = cmp.Or(s.variable("GEMINI_SANDBOX"), sandbox)
	return slices.Contains([]string{"docker", "podman", "runsc", "lxc"}, sandbox) || settings.On(sandbox) && runtime.GOOS == "linux"
}

// pointGemini needs only variables, which outrank any .env and hold in every folder.
func (l *Launch) pointGemini(g Gateway, client settings.Client, out *Launch) error {
	s, err := l.readGemini(client)
	if err != nil {
		return err
	}
	switch err := s.check(); {
	case err != nil:
		return err
	case l.inContainer(s):
		return errors.New("the sandbox of Gemini CLI is a container, which cannot reach the gateway; run `gasto exec` inside a container instead")
	case s.auth() == "" && l.given("-v", "--version", "-h", "--help") == "":
		return errors.New("no login is chosen yet, and Gemini CLI uses the gateway only with an API key; set GEMINI_API_KEY")
	}
	variables := layers{l.userRouting(l.Client), s.dotenv}.merged("")
	to := client.Route(variables, l.Getenv)
	name := settings.GeminiURL
	if s.auth() == geminiVertexAuth {
		name = geminiVertexURL
		to.Cloud = Vertex
		to.URL = cmp.Or(l.Getenv(name), variables.Text(name))
	}
	address, err := g.Route("gemini", to, s.variable)
	if err != nil {
		return err
	}
	out.Setenv(name, address.SecretURL())
	out.Setenv(settings.GeminiExecURL, address.SecretURL())
	if s.merged.Text(settings.GeminiAuth...) == "" && s.auth() == settings.GeminiKeyAuth {
		// With a base URL and no kind of login selected, it would choose one that it then rejects.
		out.Setenv("GEMINI_CLI_AUTH_OVERRIDE", settings.GeminiKeyAuth)
	}
	return nil
}

func (l *Launch) geminiBypasses(client settings.Client) (some []string, all error) {
	s, err := l.readGemini(client)
	if err != nil {
		return nil, err
	}
	if name := client.Route(&settings.File{}, l.Getenv).Outranked; name != "" {
		some = append(some, name+" in this shell outranks your .env for subagents of your own")
	}
	if project := filepath.Join(l.Dir, client.ProjectFiles[0]); project != client.Path && s.layers.setter("modelConfigs", "customOverrides") == project {
		some = append(some, project+" sets modelConfigs.customOverrides, which replace yours in this project")
	}
	if s.auth() == geminiVertexAuth {
		return some, errors.New("setup has no settings for Gemini CLI on Vertex AI; use `gasto exec`")
	}
	return some, s.check()
}
