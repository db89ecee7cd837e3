package e2e

import (
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

var releaseToStore = flag.String("store-release", "", "store a database of this `version`, for later ones to open")

// releases has a database of each released version, with what it answered.
const releases = "../internal/store/testdata/releases"

// releasePrices makes the answers independent of the catalogue, which changes.
const releasePrices = "[[price]]\nmodel = \"" + testModel + "\"\ninput = 3\ncache_read = 0.3\ncache_write = 3.75\noutput = 15\n"

// releaseData is what no upgrade may change, whatever the upgrade adds to the JSON.
type releaseData struct {
	Runs    map[string]sum
	Credits balance
	Keys    []struct{ Name, Role string }
	Budgets []struct {
		Name  string
		Limit float64 `json:"limit_usd"`
	}
}

func (h *home) releaseData() (all releaseData) {
	h.t.Helper()
	h.ok("check")
	all.Runs = h.by("run")
	h.json(&all.Credits, "credits")
	h.json(&struct{ Keys any }{&all.Keys}, "keys", "list")
	h.json(&struct{ Budgets any }{&all.Budgets}, "budgets")
	return all
}

func TestStoreRelease(t *testing.T) {
	if *releaseToStore == "" {
		t.Skip("this is for a release: go test ./e2e -run StoreRelease -store-release VERSION")
	}
	h := newSQLiteHome(t)
	h.write("gasto/gasto.toml", releasePrices)
	h.populate()
	answers, err := json.MarshalIndent(h.releaseData(), "", "  ")
	must(t, err)
	h.ok("backup", "backup.db")
	path := filepath.Join(releases, *releaseToStore)
	must(t, os.MkdirAll(releases, 0o755))
	must(t, os.WriteFile(path+".db", []byte(h.read("backup.db")), 0o644))
	must(t, os.WriteFile(path+".json", append(answers, '\n'), 0o644))
}

func TestEveryReleasesDatabaseOpens(t *testing.T) {
	t.Parallel()
	stored, err := filepath.Glob(releases + "/*.db")
	if must(t, err); stored == nil {
		t.Fatal("no database is stored")
	}
	for _, path := range stored {
		t.Run(filepath.Base(path), func(t *testing.T) {
			database, err := os.ReadFile(path)
			must(t, err)
			answers, err := os.ReadFile(path[:len(path)-len(".db")] + ".json")
			must(t, err)
			var want releaseData
			must(t, json.Unmarshal(answers, &want))

			h := newHome(t)
			h.write("gasto/gasto.toml", releasePrices)
			if h.write("gasto/gasto.db", string(database)); h.database != "" {
				h.ok("migrate")
			}
			if got := h.releaseData(); !reflect.DeepEqual(got, want) {
				t.Errorf("it holds\n%+v\nand held\n%+v", got, want)
			}
			calls := h.total().Calls
			if total := h.save(newTranscript("logged", morning).prompt("Go").call("a").call("b").call("c")).total(); total.Calls != calls+1 {
				t.Errorf("%d calls after two known ones and a new one, want %d", total.Calls, calls+1)
			}
		})
	}
}

// The database has the folder's four tables, as 0.1.0 imported them. It read
// Anthropic's days in New York's zone, and left out what an own key paid at OpenRouter.
func TestTheImportsOfTheFirstReleaseAreKnownAgain(t *testing.T) {
	t.Parallel()
	const dir = "testdata/imports-0.1.0/"
	h := newHome(t)
	if h.write("gasto/gasto.db", strings.Join(readLines(t, dir+"gasto.db.gz"), "")); h.database != "" {
		h.ok("migrate")
	}
	const stored = 1801.40 + 0.0427 + 1.35 + 12500
	wantUSD(t, "the bill", h.total().Cost, stored)

	for _, name := range []string{"anthropic-cost.csv", "openrouter-calls.csv", "runs.csv", "costs.csv"} {
		content, err := os.ReadFile(dir + name)
		must(t, err)
		h.write(name, string(content))
	}
	for range 2 {
		h.ok("import", "anthropic-cost.csv", "--tz", "America/New_York")
		h.ok("import", "openrouter-calls.csv", "runs.csv", "--tz", "UTC")
		wantUSD(t, "the bill after the same files", h.total().Cost, stored+0.1)
	}

	h.write("costs.csv", costs("12-20,1.25"))
	h.ok("import", "--undo", "costs.csv", "--tz", "UTC")
	h.ok("import", "costs.csv")
	wantUSD(t, "the bill after a mended row", h.total().Cost, stored+0.1-12500+1.25)
	h.ok("check")
}

// The file has what 0.1.0 pushed for a session with two calls, and hidden spend as large as a third.
func TestAServerTakesAPushOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	lines, err := os.ReadFile("testdata/push-0.1.0.jsonl")
	must(t, err)
	s := newHome(t).serve()
	key := s.key("agent")
	got := s.send(http.MethodPost, "/api/v1/push", key, packed(t, string(lines)), "Content-Type", "application/gzip")
	wantStatus(t, "the push", got, http.StatusOK)

	upgraded := newHome(t).save(newTranscript("pushed", morning).prompt("Go").call("a").call("b").exit(morning, 3))
	want := upgraded.total()
	if got := s.total(); !reflect.DeepEqual(got, want) || got.Calls != 2 {
		t.Errorf("the server has %+v, and the log %+v", got, want)
	}
	upgraded.joins(s.url, key).wantPushed(2, 0)
	s.ok("check")
}
