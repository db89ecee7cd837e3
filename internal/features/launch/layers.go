package launch

import (
	"maps"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gasto-dev/gasto/internal/features/settings"
)

// layers are a client's settings from several places. Each outranks those before it.
type layers []*settings.File

func readLayers(paths ...string) (all layers, err error) {
	for _, path := range paths {
		file, err := settings.Read(path)
		if err != nil {
			return nil, err
		}
		all = append(all, file)
	}
	return all, nil
}

// merged returns the settings that hold, as if they were all in the file at a path.
func (all layers) merged(path string) *settings.File {
	values := map[string]any{}
	for _, file := range all {
		top, _ := file.Get().(map[string]any)
		values = merge(values, top)
	}
	return settings.FileOf(path, values)
}

// merge returns one table with another's values over it, and changes neither.
func merge(below, above map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, below)
	for name, value := range above {
		if table, isTable := value.(map[string]any); isTable {
			under, _ := merged[name].(map[string]any)
			value = merge(under, table)
		}
		merged[name] = value
	}
	return merged
}

// setter returns the path of the highest layer that sets a key, or "".
func (all layers) setter(key ...string) string {
	for _, file := range slices.Backward(all) {
		if file.Get(key...) != nil {
			return file.Path
		}
	}
	return ""
}

// managedPath returns where a client reads an administrator's settings on this system.
func (l *Launch) managedPath(client settings.Client) string {
	return l.systemRoot + client.ManagedPaths()[map[string]int{"darwin": 1, "windows": 2}[runtime.GOOS]]
}

// ancestors returns a folder and all above it, the nearest first.
func ancestors(dir string) []string {
	all := []string{dir}
	for parent := filepath.Dir(dir); parent != all[len(all)-1]; parent = filepath.Dir(parent) {
		all = append(all, parent)
	}
	return all
}
