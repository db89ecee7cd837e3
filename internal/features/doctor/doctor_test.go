package doctor

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/features"
	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/client/registry"
)

func TestAClientGetsOnlyTheChecksThatItsSetupAllows(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE"} {
		t.Setenv(name, home)
	}
	logs := client.Logs{Places: func(client.Env) []client.Place { return []client.Place{{Path: home, Usual: true}} }}
	usual := registry.All
	t.Cleanup(func() { registry.All = usual })
	registry.All = []*client.Client{
		{ID: "no-setup", Logs: logs},
		{ID: "no-export", Logs: logs, Setup: client.Setup{
			Command:  "no-export",
			UserFile: func(client.Env) string { return filepath.Join(home, "settings.json") },
		}},
	}
	opened, err := features.Open(t.Context(), config.Home{ConfigDir: home, DataDir: home}, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })

	checks, err := Doctor{Features: opened}.Examine(t.Context())
	var got []string
	for _, check := range checks {
		got = append(got, strings.Join([]string{check.Client, check.Source, string(check.Health)}, " "))
	}
	want := []string{"no-setup logs waiting", "no-export logs waiting", " server off"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
