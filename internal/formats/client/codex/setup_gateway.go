package codex

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/settings"
)

const (
	// chatGPTURL is where Codex sends the calls of a ChatGPT subscriber.
	chatGPTURL = "https://chatgpt.com/backend-api/codex"
	// secretVariable has the secret of `gasto exec`, for Codex to send as a header.
	secretVariable = "GASTO_EXEC_KEY"
)

// flagsWithValue are the flags that take a value and can come before a subcommand.
var flagsWithValue = []string{
	"-c", "--config", "-p", "--profile", "-m", "--model", "-s", "--sandbox", "-C", "--cd", "-a", "--ask-for-approval",
	"--enable", "--disable", "--local-provider", "--add-dir",
}

var gatewaySetup = &client.GatewaySetup{
	Read:     func(f *settings.File, env client.Env) settings.Route { return chosenProvider(f, env).Route },
	Enable:   enableGateway,
	Bypasses: findBypasses,
	Redirect: redirect,
}

// modelProvider is one of the providers that Codex can send its calls to.
type modelProvider struct {
	settings.Route
	// section is its NAME in [model_providers.NAME]. It is empty for a provider that is built in.
	section string
	// fixed names a provider whose address cannot be changed, because it is built in or unknown.
	// It is empty for OpenAI's, whose address is a setting.
	fixed string
}

func chosenProvider(f *settings.File, env client.Env) modelProvider {
	inProfile := f.Text("profiles", f.Text("profile"), "model_provider")
	return readProvider(f, cmp.Or(inProfile, f.Text("model_provider")), env)
}

func readProvider(f *settings.File, name string, env client.Env) (p modelProvider) {
	p.Format = settings.OpenAI
	builtIn := name == "ollama" || name == "lmstudio" || strings.HasPrefix(name, "amazon-bedrock")
	switch {
	case name == "" || name == "openai":
		p.URL = f.Text("openai_base_url")
	case builtIn || f.Get("model_providers", name) == nil:
		p.fixed = name
	default:
		p.section = name
		p.URL = f.Text("model_providers", name, "base_url")
		p.Key = settings.SecretIn(f.Get("model_providers", name, "http_headers"))
	}
	if p.URL == "" && usesSubscription(f, env) {
		p.URL = chatGPTURL
	}
	if p.section == "" {
		p.URL = cmp.Or(p.URL, env(settings.OpenAIURL))
	}
	return p
}

// usesSubscription looks only at the kind of Codex's login. A login that cannot be read is not in use.
func usesSubscription(f *settings.File, env client.Env) bool {
	login, err := settings.Read(filepath.Join(filepath.Dir(f.Path), "auth.json"))
	if err != nil || env("CODEX_API_KEY") != "" {
		return false
	}
	kind := login.Text("auth_mode")
	return kind == "chatgpt" || kind == "" && login.Get("tokens") != nil && login.Text("OPENAI_API_KEY") == ""
}

// check refuses a provider whose address neither a flag nor the user's settings can change.
func (p modelProvider) check(managed settings.Layers) error {
	if p.fixed != "" {
		return fmt.Errorf("the provider %s is built into Codex or unknown, so its address cannot be changed; "+
			"describe one under [model_providers.NAME], with a base_url, and choose that", p.fixed)
	}
	key := settings.Key{"model_providers", p.section, "base_url"}
	if p.section == "" {
		key = settings.Key{"openai_base_url"}
	}
	if path := managed.SetIn(key...); path != "" {
		return fmt.Errorf("%s sets %s, and nothing outranks an administrator's settings; "+
			"ask for it to be changed there", path, key)
	}
	return nil
}

func enableGateway(user *settings.File, env client.Env, to settings.Server) (edits []settings.Edit) {
	chosen := chosenProvider(user, env)
	section := settings.Key{"model_providers", cmp.Or(chosen.section, "gasto")}
	// The built-in provider cannot send a header, so a new provider with the same login replaces it.
	if chosen.section == "" {
		choice := settings.Key{"profiles", user.Text("profile"), "model_provider"}
		if user.Get(choice...) == nil {
			choice = settings.Key{"model_provider"}
		}
		edits = []settings.Edit{
			{Key: choice, Value: "gasto"},
			{Key: section.Child("name"), Value: "gasto"},
			{Key: section.Child("requires_openai_auth"), Value: true},
		}
	}
	headersKey := section.Child("http_headers")
	headers := settings.Merge(user.Table(headersKey...), map[string]any{settings.KeyHeader: to.Key})
	return append(edits,
		settings.Edit{Key: section.Child("base_url"), Value: to.URL},
		settings.Edit{Key: headersKey, Value: headers, Extends: true})
}

func findBypasses(in *settings.Invocation, userFile string) (reasons []string, err error) {
	merged, managed, err := readLayers(in, userFile)
	if err != nil {
		return nil, err
	}
	usual := chosenProvider(merged, in.Getenv)
	if path := managed.SetIn("model_provider"); path != "" && usual.section == "" {
		return nil, fmt.Errorf("%s sets model_provider, which outranks your settings; "+
			"ask for it to be changed there", path)
	}
	// The only possible error is a folder whose name is a bad pattern. Its profiles are then not checked.
	profiles, _ := filepath.Glob(filepath.Join(filepath.Dir(userFile), "*.config.toml"))
	for _, path := range profiles {
		profile, err := settings.Read(path)
		if err != nil {
			continue // Codex cannot use it either
		}
		p := chosenProvider(settings.Layers{merged, profile}.Merged(userFile), in.Getenv)
		choosesBuiltIn := profile.Get("model_provider") != nil && p.section == ""
		if p.Key == "" && (p != usual || choosesBuiltIn) {
			reasons = append(reasons, fmt.Sprintf("the profile in %s chooses another provider", path))
		}
	}
	return reasons, usual.check(managed)
}

// checkForeground refuses a session whose calls another process would make.
func checkForeground(in *settings.Invocation) error {
	elsewhere := in.FindFlag("--remote", "--cloud")
	words := in.Positional(flagsWithValue...)
	subcommands := []string{"cloud", "app", "agents", "queue", "remote-control", "app-server daemon", "app-server proxy"}
	for _, subcommand := range subcommands {
		names := strings.Fields(subcommand)
		if len(words) >= len(names) && slices.Equal(words[:len(names)], names) {
			elsewhere = subcommand
		}
	}
	if elsewhere == "" {
		return nil
	}
	return fmt.Errorf("`codex %s` does its work in another process, which gasto does not start; "+
		"use `codex exec`, or `gasto setup codex --gateway`", elsewhere)
}

// redirect gives every provider an address at the gateway, and not only the chosen
// one, because an agent's role or a client of the app server may choose another.
func redirect(in *settings.Invocation, userFile string, g settings.Gateway, out *settings.Invocation) error {
	if err := checkForeground(in); err != nil {
		return err
	}
	merged, managed, err := readLayers(in, userFile)
	if err != nil {
		return err
	}
	chosen := chosenProvider(merged, in.Getenv)
	if err := chosen.check(managed); err != nil {
		return err
	}
	if strings.ContainsAny(chosen.section, ".=") {
		return fmt.Errorf("no flag of Codex's can name the provider %q; give it a name without . or =", chosen.section)
	}
	names := []string{chosen.section, ""}
	names = append(names, slices.Sorted(maps.Keys(merged.Table("model_providers")))...)

	var flags []string
	set := func(key, value string) { flags = append(flags, "-c", fmt.Sprintf("%s=%q", key, value)) }
	for i, name := range names {
		p := readProvider(merged, name, in.Getenv)
		if slices.Contains(names[:i], name) || p.section != name || strings.ContainsAny(name, ".=") {
			continue
		}
		address, err := g.Route("codex", p.Route, in.Getenv)
		if err != nil && name == chosen.section {
			return err
		} else if err != nil {
			address = g.Refuse(p.Format, err.Error())
		}
		switch {
		case name != "":
			out.Setenv(secretVariable, address.Secret)
			set("model_providers."+name+".base_url", address.URL())
			set("model_providers."+name+".env_http_headers."+settings.KeyHeader, secretVariable)
		case chosen.section == "": // the built-in provider cannot send a header
			set("openai_base_url", address.SecretURL())
		default: // other users can read a command line, so the secret is left out and these calls are refused
			set("openai_base_url", address.URL())
		}
	}
	// The flags go after the user's last -c. The last one for a key takes effect,
	// and one after a subcommand may cancel all of those before the subcommand.
	out.Args = slices.Insert(slices.Clone(in.Args), in.LastFlag("--config", "-c").End, flags...)
	return nil
}
