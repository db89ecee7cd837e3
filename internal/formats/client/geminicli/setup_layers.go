package geminicli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/settings"
)

// settingsLayers are the settings that one invocation would read.
type settingsLayers struct {
	layers settings.Layers
	merged *settings.File
	// dotenv is the one .env file that it would read.
	dotenv *settings.File
	// env looks in the environment, and then in that file.
	env client.Env
}

func readLayers(in *settings.Invocation, userFile string) (s settingsLayers, err error) {
	system := cmp.Or(in.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), in.ManagedPath(managedFile))
	defaults := filepath.Join(filepath.Dir(system), "system-defaults.json")
	defaults = cmp.Or(in.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), defaults)
	if s.layers, err = settings.ReadLayers(defaults, userFile, system); err != nil {
		return s, err
	}
	trusted := trustsFolder(in, userFile, s.layers.Merged(""))
	if trusted {
		project, err := settings.Read(filepath.Join(in.Dir, projectFile))
		if err != nil {
			return s, err
		}
		s.layers = slices.Insert(s.layers, len(s.layers)-1, project)
	}
	s.merged = s.layers.Merged(userFile)

	ignoreLocal := in.HasFlag("--ignore-env") || s.merged.Get("advanced", "ignoreLocalEnv") == true
	if s.dotenv, err = settings.Read(findDotenv(in.Dir, userFile, trusted, ignoreLocal)); err != nil {
		s.dotenv = &settings.File{} // Gemini CLI skips it too
	}
	if !trusted { // an untrusted folder may give a key, but must not give an address
		s.dotenv.Values = map[string]any{apiKeyVariable: s.dotenv.Text(apiKeyVariable)}
	}
	s.env = variables(s.dotenv, in.Getenv)
	return s, nil
}

// variables returns the environment that Gemini CLI sees, in which the shell overrides a .env file.
func variables(dotenv *settings.File, shell client.Env) client.Env {
	return func(name string) string { return cmp.Or(shell(name), dotenv.Text(name)) }
}

// findDotenv returns the .env file that is nearest to a folder, or else the user's.
func findDotenv(start, userFile string, trusted, ignoreLocal bool) string {
	home := filepath.Dir(filepath.Dir(userFile))
	var paths []string
	for _, dir := range append(settings.Ancestors(start), home) {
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

// userDotenv returns the user's own .env file. Gemini CLI reads only one, so an
// existing file is preferred: a new one would hide it.
func userDotenv(userFile string) string {
	dir := filepath.Dir(userFile)
	usual := filepath.Join(dir, ".env")
	for _, path := range []string{usual, filepath.Join(filepath.Dir(dir), ".env")} {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path
		}
	}
	return usual
}

// trustsFolder applies the trust rule of the nearest folder that has one.
func trustsFolder(in *settings.Invocation, userFile string, merged *settings.File) bool {
	override := in.Getenv("GEMINI_CLI_TRUST_WORKSPACE")
	switch {
	case override == "false" || in.Getenv("GEMINI_RESTRICTED_MODE") == "true":
		return false
	case override == "true" || in.HasFlag("--skip-trust") || merged.Get("security", "folderTrust", "enabled") == false:
		return true
	}
	rulesPath := filepath.Join(filepath.Dir(userFile), "trustedFolders.json")
	rules, err := settings.Read(cmp.Or(in.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), rulesPath))
	if err != nil {
		return false
	}
	nearest := ""
	trusted := false
	for path, level := range rules.Values {
		dir := filepath.Clean(path)
		if level == "TRUST_PARENT" {
			dir = filepath.Dir(dir)
		}
		isDir := func(above string) bool { return settings.SameFile(above, dir) }
		if len(path) > len(nearest) && slices.ContainsFunc(settings.Ancestors(in.Dir), isDir) {
			nearest = path
			trusted = level != "DO_NOT_TRUST"
		}
	}
	return trusted
}
