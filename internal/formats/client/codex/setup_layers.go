package codex

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/gasto-dev/gasto/internal/formats/settings"
)

// readLayers returns the settings that take effect for an invocation, and separately an
// administrator's. It leaves out a project's settings, which cannot choose a provider.
func readLayers(in *settings.Invocation, userFile string) (merged *settings.File, managed settings.Layers, err error) {
	managedPath := in.ManagedPath(managedFile)
	defaultsPath := filepath.Join(filepath.Dir(managedPath), "config.toml")
	paths := []string{defaultsPath}
	if !in.HasFlag("--ignore-user-config") {
		paths = append(paths, userFile)
	}
	profile := in.LastFlag("--profile", "-p").Value
	if profile != "" {
		paths = append(paths, filepath.Join(filepath.Dir(userFile), profile+".config.toml"))
	}
	all, err := settings.ReadLayers(paths...)
	if err != nil {
		return nil, nil, err
	}
	if all.SetIn("profiles", profile) != "" { // older versions keep their profiles in config.toml
		all = append(all, parseConfigFlag("profile="+profile))
	}
	for _, flag := range in.Flags("--config", "-c") {
		all = append(all, parseConfigFlag(flag.Value))
	}
	if in.HasFlag("--oss") {
		local := cmp.Or(in.LastFlag("--local-provider").Value, all.Merged("").Text("oss_provider"), "ollama")
		all = append(all, &settings.File{Values: map[string]any{"profile": "", "model_provider": local}})
	}
	if managedPath != defaultsPath { // on Windows an administrator can set only defaults
		if managed, err = settings.ReadLayers(managedPath); err != nil {
			return nil, nil, err
		}
	}
	return slices.Concat(all, managed).Merged(userFile), managed, nil
}

// parseConfigFlag reads the KEY=VALUE of a -c flag. A value that is not TOML is text.
func parseConfigFlag(text string) *settings.File {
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
	return &settings.File{Values: values}
}
