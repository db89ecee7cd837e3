package launch

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/gasto-dev/gasto/internal/features/settings"
)

// codexKeyVariable has the gateway's secret, for Codex to send as a header.
const codexKeyVariable = "GASTO_EXEC_KEY"

// codexValued has the flags that can stand before a subcommand with a value.
var codexValued = []string{
	"-c", "--config", "-p", "--profile", "-m", "--model", "-s", "--sandbox", "-C", "--cd", "-a", "--ask-for-approval",
	"--enable", "--disable", "--local-provider", "--add-dir",
}

// readCodex returns the settings that hold, and an administrator's by themselves.
// A project's cannot choose a provider, and are left out.
func (l *Launch) readCodex(client settings.Client) (merged *settings.File, managed layers, err error) {
	managedPath := l.managedPath(client)
	paths := []string{filepath.Join(filepath.Dir(managedPath), "config.toml")}
	if l.given("--ignore-user-config") == "" {
		paths = append(paths, client.Path)
	}
	profile := l.lastFlag("--profile", "-p").value
	if profile != "" {
		paths = append(paths, filepath.Join(filepath.Dir(client.Path), profile+".config.toml"))
	}
	all, err := readLayers(paths...)
	if err != nil {
		return nil, nil, err
	}
	if all.setter("profiles", profile) != "" { // older versions keep their profiles in config.toml
		all = append(all, codexOverride("profile="+profile))
	}
	for _, use := range l.flags("--config", "-c") {
		all = append(all, codexOverride(use.value))
	}
	if l.given("--oss") != "" {
		local := cmp.Or(l.lastFlag("--local-provider").value, all.merged("").Text("oss_provider"), "ollama")
		all = append(all, settings.FileOf("", map[string]any{"profile": "", "model_provider": local}))
	}
	if managedPath != paths[0] { // on Windows it has only defaults
		if managed, err = readLayers(managedPath); err != nil {
			return nil, nil, err
		}
	}
	return slices.Concat(all, managed).merged(client.Path), managed, nil
}

// codexOverride reads the KEY=VALUE of a -c flag. A value that is not TOML is text.
func codexOverride(text string) *settings.File {
	key, written, _ := strings.Cut(text, "=")
	var parsed struct{ Value any }
	if toml.Unmarshal([]byte("Value = "+written), &parsed) != nil {
		parsed.Value = strings.Trim(strings.TrimSpace(written), `"'`)
	}
	value := parsed.Value
	for _, name := range slices.Backward(strings.Split(strings.TrimSpace(key), ".")) {
		value = map[string]any{name: value}
	}
	values, _ := value.(map[string]any)
	return settings.FileOf("", values)
}

// checkCodexRunsHere refuses a session whose calls another process would make.
func (l *Launch) checkCodexRunsHere() error {
	elsewhere := l.given("--remote", "--cloud")
	words := l.words(codexValued...)
	for _, command := range []string{"cloud", "app", "agents", "queue", "remote-control", "app-server daemon", "app-server proxy"} {
		if names := strings.Fields(command); len(words) >= len(names) && slices.Equal(words[:len(names)], names) {
			elsewhere = command
		}
	}
	if elsewhere != "" {
		return fmt.Errorf("`codex %s` does its work in another process, which gasto does not start; use `codex exec`, or `gasto setup codex --gateway`", elsewhere)
	}
	return nil
}

// checkCodexProvider refuses a provider whose address neither a flag nor the user's settings can change.
func checkCodexProvider(to settings.Route, managed layers) error {
	if to.Outranked != "" {
		return fmt.Errorf("the provider %s is built into Codex or unknown, so its address cannot be changed; describe one under [model_providers.NAME], with a base_url, and choose that", to.Outranked)
	}
	key := settings.Key{"model_providers", to.Provider, "base_url"}
	if to.Provider == "" {
		key = settings.Key{"openai_base_url"}
	}
	if path := managed.setter(key...); path != "" {
		return fmt.Errorf("%s sets %s, and nothing outranks an administrator's settings; ask for it to be changed there", path, key)
	}
	return nil
}

// pointCodex gives every provider an address at the gateway, and not only the
// chosen one: an agent's role, or a client of the app server, may choose another.
func (l *Launch) pointCodex(g Gateway, client settings.Client, out *Launch) error {
	merged, managed, err := l.readCodex(client)
	if err = cmp.Or(l.checkCodexRunsHere(), err); err != nil {
		return err
	}
	chosen := client.Route(merged, l.Getenv)
	if err := checkCodexProvider(chosen, managed); err != nil {
		return err
	}
	if strings.ContainsAny(chosen.Provider, ".=") {
		return fmt.Errorf("no flag of Codex's can name the provider %q; give it a name without . or =", chosen.Provider)
	}
	names := []string{chosen.Provider, ""}
	described, _ := merged.Get("model_providers").(map[string]any)
	names = append(names, slices.Sorted(maps.Keys(described))...)

	var flags []string
	set := func(key, value string) { flags = append(flags, "-c", fmt.Sprintf("%s=%q", key, value)) }
	for i, name := range names {
		to := settings.CodexRoute(merged, name, l.Getenv)
		if slices.Contains(names[:i], name) || to.Provider != name || strings.ContainsAny(name, ".=") {
			continue
		}
		address, err := g.Route("codex", to, l.Getenv)
		if err != nil && name == chosen.Provider {
			return err
		} else if err != nil {
			address = g.Refuse(to.Format, err.Error())
		}
		switch {
		case name != "":
			out.Setenv(codexKeyVariable, address.Secret)
			set("model_providers."+name+".base_url", address.URL())
			set("model_providers."+name+".env_http_headers."+settings.KeyHeader, codexKeyVariable)
		case chosen.Provider == "": // the one that is built in takes no header
			set("openai_base_url", address.SecretURL())
		default: // others can read a command line, so the secret stays off it and such a call is refused
			set("openai_base_url", address.URL())
		}
	}
	// The last -c for a key holds, and one after a subcommand may drop all those before it.
	out.Args = slices.Insert(slices.Clone(l.Args), l.lastFlag("--config", "-c").end, flags...)
	return nil
}

func (l *Launch) codexBypasses(client settings.Client) (some []string, all error) {
	merged, managed, err := l.readCodex(client)
	if err != nil {
		return nil, err
	}
	usual := client.Route(merged, l.Getenv)
	if path := managed.setter("model_provider"); path != "" && usual.Provider == "" {
		return nil, fmt.Errorf("%s sets model_provider, which outranks your settings; ask for it to be changed there", path)
	}
	profiles, _ := filepath.Glob(filepath.Join(filepath.Dir(client.Path), "*.config.toml")) // a folder with an odd name shows none
	for _, path := range profiles {
		profile, err := settings.Read(path)
		if err != nil {
			continue // Codex cannot use it either
		}
		to := client.Route(layers{merged, profile}.merged(client.Path), l.Getenv)
		if to.Key == "" && (to != usual || profile.Get("model_provider") != nil && to.Provider == "") {
			some = append(some, fmt.Sprintf("the profile in %s chooses another provider", path))
		}
	}
	return some, checkCodexProvider(usual, managed)
}
