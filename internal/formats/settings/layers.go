package settings

import (
	"maps"
	"path/filepath"
	"runtime"
	"slices"
)

// Layers are a client's settings from several places. Each overrides those before it.
type Layers []*File

// ReadLayers reads a layer from each path.
func ReadLayers(paths ...string) (all Layers, err error) {
	for _, path := range paths {
		file, err := Read(path)
		if err != nil {
			return nil, err
		}
		all = append(all, file)
	}
	return all, nil
}

// Merged returns the settings that take effect, as if they were all in the file at a path.
func (all Layers) Merged(path string) *File {
	values := map[string]any{}
	for _, file := range all {
		values = Merge(values, file.Values)
	}
	return &File{Path: path, Values: values}
}

// Merge returns a table with another's values applied to it, and changes neither.
func Merge(base, overrides map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, base)
	for name, value := range overrides {
		if table, isTable := value.(map[string]any); isTable {
			baseTable, _ := merged[name].(map[string]any)
			value = Merge(baseTable, table)
		}
		merged[name] = value
	}
	return merged
}

// SetIn returns the path of the last layer that sets a key, or "".
func (all Layers) SetIn(key ...string) string {
	for _, file := range slices.Backward(all) {
		if file.Get(key...) != nil {
			return file.Path
		}
	}
	return ""
}

// ManagedFile is where a client reads an administrator's settings, on each system.
type ManagedFile struct{ Linux, MacOS, Windows string }

// Path returns the path for this system.
func (m ManagedFile) Path() string {
	switch runtime.GOOS {
	case "darwin":
		return m.MacOS
	case "windows":
		return m.Windows
	}
	return m.Linux
}

// Ancestors returns a folder and all the folders above it, the nearest first.
func Ancestors(dir string) []string {
	all := []string{dir}
	for parent := filepath.Dir(dir); parent != all[len(all)-1]; parent = filepath.Dir(parent) {
		all = append(all, parent)
	}
	return all
}
