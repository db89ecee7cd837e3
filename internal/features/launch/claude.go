package launch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/settings"
)

const (
	claudeFoundryURL      = "ANTHROPIC_FOUNDRY_BASE_URL"
	claudeFoundryResource = "ANTHROPIC_FOUNDRY_RESOURCE"
	claudeMantleURL       = "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"
)

// claudeProvider is a place where Claude Code can be told to send its calls.
type claudeProvider struct {
	// selector is the variable that chooses it.
	selector string
	// variable has its base URL. It is empty for one that a gateway cannot serve.
	variable, format string
}

var claudeProviders = []claudeProvider{
	{selector: "ANTHROPIC_UNIX_SOCKET"}, {selector: "CLAUDE_CODE_USE_GATEWAY"},
	{selector: "CLAUDE_CODE_USE_ANTHROPIC_AWS"}, {selector: "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"},
	{"CLAUDE_CODE_USE_BEDROCK", claudeBedrockURL, config.Bedrock},
	{"CLAUDE_CODE_USE_FOUNDRY", claudeFoundryURL, config.Anthropic},
	{"CLAUDE_CODE_USE_MANTLE", claudeMantleURL, config.Bedrock},
	{"CLAUDE_CODE_USE_VERTEX", claudeVertexURL, config.Anthropic},
}

// chosenProviders returns those that are switched on, or else Anthropic's own API.
func chosenProviders(variable func(string) string) (chosen []claudeProvider) {
	for _, p := range claudeProviders {
		if value := variable(p.selector); settings.On(value) || strings.HasSuffix(p.selector, "_SOCKET") && value != "" {
			chosen = append(chosen, p)
		}
	}
	if len(chosen) == 0 {
		return []claudeProvider{{"", settings.AnthropicURL, config.Anthropic}}
	}
	return chosen
}

// claudeSettings are Claude Code's, from the lowest in rank to the highest.
type claudeSettings struct {
	// state is .claude.json, which has the folders that are trusted, and variables too.
	state         *settings.File
	user, project layers
	flag          *settings.File
	managed       layers
}

func (l *Launch) readClaude(client settings.Client) (s claudeSettings, err error) {
	dir := filepath.Dir(client.Path)
	if l.Getenv("CLAUDE_CONFIG_DIR") == "" {
		dir = filepath.Dir(dir)
	}
	if s.state, err = settings.Read(filepath.Join(dir, ".claude.json")); err != nil {
		s.state = &settings.File{} // Claude Code rewrites it often, and mends it by itself
	}
	sources := "user,project,local"
	if chosen := l.lastFlag("--setting-sources"); chosen.end > 0 {
		sources = chosen.value
	}
	if l.given("--restricted") != "" {
		sources = ""
	}
	var user, project []string
	if strings.Contains(sources, "user") {
		user = []string{client.Path}
	}
	if shared := filepath.Join(l.Dir, client.ProjectFiles[0]); strings.Contains(sources, "project") && shared != client.Path {
		project = []string{shared}
	}
	if strings.Contains(sources, "local") {
		project = append(project, filepath.Join(l.Dir, client.ProjectFiles[1]), filepath.Join(repositoryRoot(l.Dir), client.ProjectFiles[1]))
	}
	managed := l.managedPath(client)
	dropIns, _ := filepath.Glob(filepath.Join(filepath.Dir(managed), "managed-settings.d", "*.json")) // the pattern is well formed

	var errs [4]error
	s.user, errs[0] = readLayers(user...)
	s.project, errs[1] = readLayers(project...)
	s.managed, errs[2] = readLayers(append([]string{managed}, dropIns...)...)
	s.flag, errs[3] = l.claudeFlagSettings()
	return s, cmp.Or(errs[:]...)
}

// repositoryRoot returns the top of the Git repository that holds a folder, or else the folder.
func repositoryRoot(dir string) string {
	for _, above := range ancestors(dir) {
		if _, err := os.Stat(filepath.Join(above, ".git")); err == nil {
			return above
		}
	}
	return dir
}

// claudeFlagSettings reads the last --settings, which is the only one that holds.
func (l *Launch) claudeFlagSettings() (*settings.File, error) {
	given := l.lastFlag("--settings")
	if given.end == 0 {
		return &settings.File{}, nil
	}
	if text := strings.TrimSpace(given.value); strings.HasPrefix(text, "{") {
		var values map[string]any
		if json.Unmarshal([]byte(text), &values) != nil {
			return nil, errors.New("the text after --settings is not a JSON object")
		}
		return settings.FileOf("", values), nil
	}
	path := given.value
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.Dir, path)
	}
	file, err := settings.ReadJSON(path)
	if err == nil && !file.Exists {
		return nil, fmt.Errorf("--settings names %s, which does not exist", path)
	}
	return file, err
}

func (s claudeSettings) all() layers {
	return slices.Concat(layers{s.state}, s.user, s.project, layers{s.flag}, s.managed)
}

// rerouter returns the file among some that chooses a provider or its address, or "".
func rerouter(all layers) (path, variable string) {
	names := []string{settings.AnthropicURL, claudeFoundryResource, bedrockURL, "AWS_ENDPOINT_URL"}
	for _, p := range claudeProviders {
		names = append(names, p.selector, p.variable)
	}
	for _, name := range names {
		if path := all.setter("env", name); path != "" {
			return path, name
		}
	}
	return "", ""
}

// trustsFolder reports whether Claude Code applies the project's settings without asking.
func (l *Launch) trustsFolder(s claudeSettings) bool {
	accepted := func(dir string) bool {
		return s.state.Get("projects", filepath.ToSlash(dir), "hasTrustDialogAccepted") == true
	}
	return l.given("-p", "--print", "--output-format") != "" || slices.ContainsFunc(ancestors(l.Dir), accepted)
}

// checkClaudeRunsHere refuses a session whose calls another process would make.
func (l *Launch) checkClaudeRunsHere() error {
	elsewhere := l.given("--bg", "--background", "--cloud", "--remote", "--environment", "--tmux")
	if len(l.Args) > 0 && slices.Contains([]string{"agents", "attach", "respawn", "remote-control", "ultrareview"}, l.Args[0]) {
		elsewhere = l.Args[0]
	}
	if elsewhere != "" {
		return fmt.Errorf("`claude %s` does its work in another process, which gasto does not start; run the session in the foreground", elsewhere)
	}
	return nil
}

// pointClaude gives Claude Code the gateway's address in --settings, which outranks
// the environment and every file but an administrator's.
func (l *Launch) pointClaude(g Gateway, client settings.Client, out *Launch) error {
	s, err := l.readClaude(client)
	if err = cmp.Or(l.checkClaudeRunsHere(), err); err != nil {
		return err
	}
	// The gateway must not send a login to an address that Claude Code would first ask about.
	if path, name := rerouter(s.project); path != "" && !l.trustsFolder(s) {
		return fmt.Errorf("%s sets %s, and Claude Code does not trust this folder yet; start it here once by itself, and answer its question", path, name)
	}
	merged := s.all().merged("")
	variable := func(name string) string { return merged.Variable(name, l.Getenv) }
	pinned := map[string]any{}
	for _, p := range chosenProviders(variable) {
		if p.variable == "" {
			return fmt.Errorf("%s sends Claude Code's calls to a service that the gateway cannot stand in for; unset it, or use `gasto setup claude --hook`", p.selector)
		}
		if path := s.managed.setter("env", p.variable); path != "" {
			return fmt.Errorf("%s sets %s, and nothing outranks an administrator's settings; ask for it to be removed, or use `gasto setup claude --hook`", path, p.variable)
		}
		to := client.Route(merged, l.Getenv)
		to.Format, to.URL = p.format, claudeUpstream(p, variable)
		if p.variable == claudeVertexURL {
			to.Cloud = Vertex
		}
		address, err := g.Route("claude", to, variable)
		if err != nil {
			return err
		}
		pinned[p.variable] = address.SecretURL()
		if p.variable == claudeFoundryURL {
			pinned[claudeFoundryResource] = "" // Claude Code takes only one of the two
		}
	}

	text, err := json.Marshal(merge(withAbsolutePaths(s.flag), map[string]any{"env": pinned}))
	if err != nil {
		return err
	}
	path, err := g.WriteFile("claude.json", text)
	given := l.lastFlag("--settings")
	out.Args = slices.Replace(slices.Clone(l.Args), given.start, given.end, "--settings", path)
	return err
}

// claudeUpstream returns a provider's base URL, or "" for its maker's usual one.
func claudeUpstream(p claudeProvider, variable func(string) string) string {
	url := variable(p.variable)
	switch {
	case p.variable == claudeBedrockURL:
		return cmp.Or(url, variable(bedrockURL), variable("AWS_ENDPOINT_URL"))
	case p.variable == claudeMantleURL && url == "":
		return "https://bedrock-mantle." + cmp.Or(variable("AWS_REGION"), variable("AWS_DEFAULT_REGION")) + ".api.aws/anthropic"
	case p.variable == claudeFoundryURL && url == "":
		return "https://" + variable(claudeFoundryResource) + ".services.ai.azure.com/anthropic"
	}
	return url
}

// withAbsolutePaths returns a file's settings, fit to be copied to another
// folder. Rules such as Read(/secrets) begin at the folder of their file.
func withAbsolutePaths(file *settings.File) map[string]any {
	values, _ := file.Get().(map[string]any)
	if file.Path == "" {
		return values
	}
	dir := filepath.ToSlash(filepath.Dir(file.Path))
	if drive := filepath.VolumeName(file.Path); len(drive) == len("C:") { // which rules write as /c
		dir = "/" + strings.ToLower(drive[:1]) + dir[len(drive):]
	}
	pathRule := regexp.MustCompile(`^(Read|Edit|Write|Glob|NotebookEdit)\((/[^/].*)\)$`)
	rewrite := func(table any, change func(string) string) {
		lists, _ := table.(map[string]any)
		for _, list := range lists {
			items, _ := list.([]any)
			for i, item := range items {
				if text, isText := item.(string); isText {
					items[i] = change(text)
				}
			}
		}
	}
	rewrite(file.Get("permissions"), func(rule string) string {
		if parts := pathRule.FindStringSubmatch(rule); parts != nil {
			return parts[1] + "(/" + dir + parts[2] + ")"
		}
		return rule
	})
	rewrite(file.Get("sandbox", "filesystem"), func(path string) string {
		if strings.HasPrefix(path, "/") || strings.HasPrefix(path, "~") {
			return path
		}
		return dir + "/" + strings.TrimPrefix(path, "./")
	})
	return values
}

func (l *Launch) claudeBypasses(client settings.Client) (some []string, all error) {
	s, err := l.readClaude(client)
	if err != nil {
		return nil, err
	}
	if path, name := rerouter(s.project); path != "" {
		some = append(some, fmt.Sprintf("%s sets %s, which outranks your settings in this project", path, name))
	}
	s.project = nil
	merged := s.all().merged("")
	if p := chosenProviders(func(name string) string { return merged.Variable(name, l.Getenv) })[0]; p.selector != "" {
		return some, fmt.Errorf("%s sends Claude Code's calls elsewhere; unset it, or use --hook or `gasto exec`", p.selector)
	}
	if path := s.managed.setter("env", settings.AnthropicURL); path != "" {
		return some, fmt.Errorf("%s sets %s, which outranks your settings; ask for it to be changed there, or use --hook", path, settings.AnthropicURL)
	}
	return some, nil
}
