package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var updateGolden = flag.Bool("update", false, "rewrite the files in testdata/golden")

// wantGolden compares an output with a file in testdata/golden. To accept a change, run
// `go test ./e2e -run Golden -update` and review the diff.
func wantGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", "golden", name)
	if *updateGolden {
		must(t, os.MkdirAll(filepath.Dir(path), 0o750))
		must(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	// Git may check the file out with Windows line endings.
	wantSame(t, path+" (-update rewrites it)", got, strings.ReplaceAll(string(want), "\r\n", "\n"))
}

// importFixedSpend imports recorded sessions of three clients, and a session with hidden spend.
func (h *home) importFixedSpend() *home {
	h.t.Helper()
	for _, name := range []string{"claude-subagent", "claude-compact", "codex-subagent", "gemini-compact"} {
		must(h.t, os.CopyFS(h.path("fixed/"+name), os.DirFS("testdata/captures/"+name+"/home")))
	}
	session := newTranscript("shop-1", morning).prompt("go").call("a").call("b").exit(morning, 3)
	h.write("fixed/shop/"+session.file(), session.String())
	h.ok("import", "fixed")
	return h
}

func TestGoldenOutputs(t *testing.T) {
	t.Parallel()
	h := newHome(t).importFixedSpend()
	for name, command := range map[string]string{
		"overview": "--since 2026-01", // without a period it also shows today's spend
		"report":   "report --by day,model",
		"runs":     "runs",
		"run-tree": "runs 64b94d5e",
		"why":      "why",
	} {
		wantGolden(t, name+".txt", h.ok(strings.Fields(command)...))
		wantGolden(t, name+".json", h.ok(strings.Fields(command+" --json")...))
	}
}

// One budget has run out and one is unused, since any other forecast depends on the date.
func TestGoldenBudgets(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.ok("runs", "start", "r", "--label", "user=ana")
	h.ok("runs", "call", "r", "--cost", "25")
	h.ok("runs", "finish", "r")
	h.ok("budgets", "set", "shop", "--limit", "300", "--per", "month", "--where", "project=shop")
	h.ok("budgets", "set", "people", "--limit", "20", "--per", "month", "--each", "user", "--strict")
	wantGolden(t, "budgets.txt", h.ok("budgets"))
	wantGolden(t, "budgets.json", clockTime.ReplaceAllString(h.ok("budgets", "--json"), "TIME"))
}

func TestGoldenOpenAPIDocument(t *testing.T) {
	t.Parallel()
	document := newHome(t).serve().send(http.MethodGet, "/api/v1/openapi.json", "", "")
	var indented bytes.Buffer
	must(t, json.Indent(&indented, []byte(document.body), "", " "))
	wantGolden(t, "openapi.json", indented.String()+"\n")
}
