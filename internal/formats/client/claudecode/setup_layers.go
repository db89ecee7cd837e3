package claudecode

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

	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/formats/syntax"
)

// settingsLayers are the settings that one invocation would read. Each overrides those before it.
type settingsLayers struct {
	// state is .claude.json, which lists the trusted folders and may also set variables.
	state         *settings.File
	user, project settings.Layers
	flag          *settings.File
	managed       settings.Layers
}

func (s settingsLayers) all() settings.Layers {
	return slices.Concat(settings.Layers{s.state}, s.user, s.project, settings.Layers{s.flag}, s.managed)
}

func readLayers(in *settings.Invocation, userFile string) (s settingsLayers, err error) {
	stateDir := filepath.Dir(userFile)
	if in.Getenv("CLAUDE_CONFIG_DIR") == "" {
		stateDir = filepath.Dir(stateDir)
	}
	if s.state, err = settings.Read(filepath.Join(stateDir, ".claude.json")); err != nil {
		s.state = &settings.File{} // Claude Code rewrites it often, and repairs it by itself
	}
	sources := "user,project,local"
	if chosen := in.LastFlag("--setting-sources"); chosen.Given() {
		sources = chosen.Value
	}
	if in.HasFlag("--restricted") {
		sources = ""
	}
	var user, project []string
	if strings.Contains(sources, "user") {
		user = []string{userFile}
	}
	shared := filepath.Join(in.Dir, sharedProjectFile)
	if strings.Contains(sources, "project") && shared != userFile {
		project = []string{shared}
	}
	if strings.Contains(sources, "local") {
		for _, dir := range []string{in.Dir, repositoryRoot(in.Dir)} {
			project = append(project, filepath.Join(dir, localProjectFile))
		}
	}
	managed := in.ManagedPath(managedFile)
	dropInPattern := filepath.Join(filepath.Dir(managed), "managed-settings.d", "*.json")
	dropIns, _ := filepath.Glob(dropInPattern) // the pattern is well formed

	var errs [4]error
	s.user, errs[0] = settings.ReadLayers(user...)
	s.project, errs[1] = settings.ReadLayers(project...)
	s.managed, errs[2] = settings.ReadLayers(append([]string{managed}, dropIns...)...)
	s.flag, errs[3] = readSettingsFlag(in)
	return s, cmp.Or(errs[:]...)
}

// repositoryRoot returns the top of the Git repository that holds a folder, or else the folder.
func repositoryRoot(dir string) string {
	for _, above := range settings.Ancestors(dir) {
		if _, err := os.Stat(filepath.Join(above, ".git")); err == nil {
			return above
		}
	}
	return dir
}

// readSettingsFlag reads the last --settings, which is the only one that takes effect.
func readSettingsFlag(in *settings.Invocation) (*settings.File, error) {
	flag := in.LastFlag("--settings")
	if !flag.Given() {
		return &settings.File{}, nil
	}
	if text := strings.TrimSpace(flag.Value); strings.HasPrefix(text, "{") {
		file := &settings.File{}
		if json.Unmarshal([]byte(text), &file.Values) != nil {
			return nil, errors.New("the text after --settings is not a JSON object")
		}
		return file, nil
	}
	path := flag.Value
	if !filepath.IsAbs(path) {
		path = filepath.Join(in.Dir, path)
	}
	file, err := settings.ReadAs(path, syntax.JSON{})
	if err == nil && !file.Exists {
		return nil, fmt.Errorf("--settings names %s, which does not exist", path)
	}
	return file, err
}

// trustsFolder reports whether Claude Code applies the project's settings without asking.
func (s settingsLayers) trustsFolder(in *settings.Invocation) bool {
	accepted := func(dir string) bool {
		return s.state.Get("projects", filepath.ToSlash(dir), "hasTrustDialogAccepted") == true
	}
	return in.HasFlag("-p", "--print", "--output-format") || slices.ContainsFunc(settings.Ancestors(in.Dir), accepted)
}

// makePathsAbsolute changes a file's settings so that they mean the same in another
// folder. A rule such as Read(/secrets) is relative to the folder of its file.
func makePathsAbsolute(file *settings.File) {
	if file.Path == "" {
		return
	}
	dir := filepath.ToSlash(filepath.Dir(file.Path))
	if drive := filepath.VolumeName(file.Path); len(drive) == len("C:") { // rules write it as /c
		dir = "/" + strings.ToLower(drive[:1]) + dir[len(drive):]
	}
	pathRule := regexp.MustCompile(`^(Read|Edit|Write|Glob|NotebookEdit)\((/[^/].*)\)$`)
	rewriteLists(file.Table("permissions"), func(rule string) string {
		if parts := pathRule.FindStringSubmatch(rule); parts != nil {
			return parts[1] + "(/" + dir + parts[2] + ")"
		}
		return rule
	})
	rewriteLists(file.Table("sandbox", "filesystem"), func(path string) string {
		if strings.HasPrefix(path, "/") || strings.HasPrefix(path, "~") {
			return path
		}
		return dir + "/" + strings.TrimPrefix(path, "./")
	})
}

// rewriteLists changes every string in the lists of a table.
func rewriteLists(table map[string]any, rewrite func(string) string) {
	for _, list := range table {
		items, _ := list.([]any)
		for i, item := range items {
			if text, isText := item.(string); isText {
				items[i] = rewrite(text)
			}
		}
	}
}
