package setup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/formats/syntax"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

// testFile is a file of settings, with a home for its journal.
type testFile struct {
	t    rapid.TB
	path string
	home config.Home
}

func newTestFile(t rapid.TB, dir, name, text string) testFile {
	f := testFile{t, filepath.Join(dir, name), config.Home{DataDir: dir}}
	f.write(text)
	return f
}

func (f testFile) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatalf("%v\n%s", err, f.text())
	}
}

func (f testFile) write(text string) { f.must(os.WriteFile(f.path, []byte(text), 0o600)) }

func (f testFile) text() string {
	content, _ := os.ReadFile(f.path)
	return string(content)
}

func (f testFile) plan() *plan {
	file, err := settings.Read(f.path)
	f.must(err)
	p, err := newPlan(file, f.home)
	f.must(err)
	return p
}

func (f testFile) apply(change settings.Change) *plan {
	p := f.plan()
	f.must(p.apply(change))
	f.must(p.commit())
	return p
}

func (f testFile) undo(name string) *plan {
	p := f.plan()
	f.must(p.undo(name))
	f.must(p.commit())
	return p
}

func (f testFile) want(text string) {
	f.t.Helper()
	if got := f.text(); got != text {
		f.t.Fatalf("the file is\n%q\nwant\n%q", got, text)
	}
}

func setVariable(name, value string) settings.Edit {
	return settings.Edit{Key: settings.Key{"env", name}, Value: value}
}

var (
	variable = settings.Change{Name: "variable", Edits: []settings.Edit{setVariable("A", "1")}}
	another  = settings.Change{Name: "another", Edits: []settings.Edit{setVariable("B", "2")}}
	hook     = settings.Change{Name: "hook", Edits: []settings.Edit{{Key: settings.Key{"hooks", "Stop"}, Value: map[string]any{"run": "gasto"}, Append: true}}}
	exporter = settings.Change{Name: "exporter", Edits: []settings.Edit{{Key: settings.Key{"otel", "exporter"}, Value: map[string]any{"url": "u"}}}}
	provider = settings.Change{Name: "provider", Edits: []settings.Edit{{Key: settings.Key{"provider"}, Value: "g"}, {Key: settings.Key{"providers", "g", "url"}, Value: "u"}}}
)

func TestEditsFollowTheFilesOwnLayout(t *testing.T) {
	for _, c := range []struct {
		name          string
		change        settings.Change
		before, after string
	}{
		{"a.json", variable, "", "{\n  \"env\": {\n    \"A\": \"1\"\n  }\n}\n"},
		{"a.json", variable, "{}", "{\n  \"env\": {\n    \"A\": \"1\"\n  }\n}"},
		{"a.json", variable, `{"z":1e999,"a":2}`, `{"z":1e999,"a":2,"env":{"A":"1"}}`},
		{"a.json", variable, "\ufeff{\r\n\t\"env\": {}\r\n}\r\n", "\ufeff{\r\n\t\"env\": {\r\n\t\t\"A\": \"1\"\r\n\t}\r\n}\r\n"},
		{"a.json", variable, "{\n    \"env\": {\n        \"U\": \"//\" // mine }\n    }\n}", "{\n    \"env\": {\n        \"U\": \"//\", // mine }\n        \"A\": \"1\"\n    }\n}"},
		{"a.json", variable, `{"env": {"A": 0}, "env": {"A" /* a */ : 0}}`, `{"env": {"A": 0}, "env": {"A" /* a */ : "1"}}`},
		{"a.json", hook, `{"hooks":{"Stop":[{"run":"mine"}]}}`, `{"hooks":{"Stop":[{"run":"mine"},{"run":"gasto"}]}}`},
		{"a.toml", exporter, "model = 'm' # mine\r\n", "model = 'm' # mine\r\n\r\n[otel]\r\nexporter = { url = \"u\" }\r\n"},
		{"a.toml", exporter, "[otel] # mine\n  a = 1\n\n[z]", "[otel] # mine\n  a = 1\n  exporter = { url = \"u\" }\n\n[z]"},
		{"a.toml", exporter, "[otel]\nexporter = \"none\" # off\n", "[otel]\nexporter = { url = \"u\" } # off\n"},
		{"a.toml", exporter, "otel.a = 1\n[z]\n", "otel.a = 1\notel.exporter = { url = \"u\" }\n[z]\n"},
		{"a.toml", exporter, "[otel.exporter.x]\nb = 2\n",
			"# gasto replaced otel.exporter: [otel.exporter.x]\n# gasto replaced otel.exporter: b = 2\n\n[otel]\nexporter = { url = \"u\" }\n"},
		{"a.toml", provider, "[z]\n", "provider = \"g\"\n[z]\n\n[providers.g]\nurl = \"u\"\n"},
	} {
		f := newTestFile(t, t.TempDir(), c.name, c.before)
		f.apply(c.change)
		f.want(c.after)
		f.undo(c.change.Name)
		f.want(c.before)
	}
}

func TestUndoKeepsWhatTheUserDidSince(t *testing.T) {
	f := newTestFile(t, t.TempDir(), "a.json", `{"hooks":{"Stop":[]}}`)
	f.apply(hook)
	f.apply(settings.Change{Name: "both", Edits: slices.Concat(variable.Edits, another.Edits)})
	f.write(`{"env": {"A": "1", "C": "3", "B": "mine"}, "hooks": {"Stop": [{"run":"mine"}, { "run" : "gasto" }]}}`)
	if left := f.undo("both").kept; !slices.Equal(left, []string{"env.B"}) {
		t.Errorf("undo left %q, want env.B", left)
	}
	f.undo("hook")
	f.want(`{"env": {"C": "3", "B": "mine"}, "hooks": {"Stop": [{"run":"mine"}]}}`)
}

func TestASecondValueStillUndoesToTheUsers(t *testing.T) {
	const mine = `{"statusLine":{"type":"command","command":"curl -u me:hunter2"}}`
	f := newTestFile(t, t.TempDir(), "a.json", mine)
	statusLine := func(command string) settings.Change {
		edit := settings.Edit{Key: settings.Key{"statusLine", "command"}, Value: command, Replaces: "yours"}
		return settings.Change{Name: "statusline", Edits: []settings.Edit{edit}}
	}
	first := f.apply(statusLine("a"))
	second := f.apply(statusLine("b"))
	if len(first.replaces) != 1 || len(second.replaces) != 0 || strings.Contains(syntax.CompactJSON(first.differences), "hunter2") {
		t.Errorf("replaced %q and then %q, and showed %v", first.replaces, second.replaces, first.differences)
	}
	f.undo("statusline")
	f.want(mine)
}

func TestAFileThatChangesMeanwhileIsLeftAlone(t *testing.T) {
	f := newTestFile(t, t.TempDir(), "a.json", "{}")
	p := f.plan()
	f.must(p.apply(variable))
	f.write(`{"env":{"A":"1"}}`)
	if p.commit() == nil {
		t.Error("the commit went through")
	}
	f.undo(variable.Name)
	f.want(`{"env":{"A":"1"}}`)
}

// anyJSON draws an object in any layout, with the keys that the changes touch.
func anyJSON(t *rapid.T, names ...string) string {
	gap := func() string {
		return rapid.SampledFrom([]string{"", " ", "\n", "\n  ", "\n\n\t", " // a, }\n", "/* \"b\" */"}).Draw(t, "gap")
	}
	var members []string
	for _, name := range rapid.Permutation(names).Draw(t, "order")[:rapid.IntRange(0, len(names)).Draw(t, "size")] {
		value := rapid.SampledFrom([]string{`"\"//"`, "null", "[1, 2]"}).Draw(t, "value")
		switch name {
		case "env":
			value = anyJSON(t, "A", "x", "y")
		case "hooks":
			value = anyJSON(t, "Stop", "x")
		case "Stop":
			value = "[" + gap() + rapid.SampledFrom([]string{"", "{}", "1,\n2"}).Draw(t, "list") + gap() + "]"
		}
		members = append(members, gap()+`"`+name+`":`+gap()+value+gap())
	}
	return "{" + strings.Join(members, ",") + gap() + "}"
}

func anyTOML(t *rapid.T) string {
	one := func(forms ...string) string { return rapid.SampledFrom(forms).Draw(t, "form") }
	sections := []string{
		one("", "[otel]\n", "[otel] # a\nx = 1\n\n", "[otel]\nexporter = 'none'\n", "[otel]\nexporter.a = [\n1]\n", "[otel.exporter.a]\nb = 1 # c\n"),
		one("", "[providers.mine]\nurl = 'm'\n", "[providers]\n"),
		one("", "[[list]]\ntext = '''\n[otel]\n'''\n", "\n# the end\n"),
	}
	text := one("", "# top\n", "provider = 'p'\n", "a = 1\n\n") + strings.Join(rapid.Permutation(sections).Draw(t, "order"), "")
	return text[:len(text)-min(len(text), rapid.IntRange(0, 1).Draw(t, "unended"))]
}

func TestChangesUndoneInAnyOrderGiveBackEveryByte(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		name, text, changes := "a.toml", anyTOML(r), []settings.Change{exporter, provider}
		if rapid.Bool().Draw(r, "json") {
			name, text, changes = "a.json", anyJSON(r, "env", "hooks", "x"), []settings.Change{variable, another, hook}
		}
		if rapid.Bool().Draw(r, "crlf") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		f := newTestFile(r, dir, name, text)
		p := f.plan()
		for _, change := range rapid.Permutation(changes).Draw(r, "made") {
			f.must(p.apply(change))
			made := p.text
			f.must(p.apply(change))
			if p.text != made {
				r.Fatalf("a second time turns\n%s\ninto\n%s", made, p.text)
			}
		}
		for _, change := range rapid.Permutation(changes).Draw(r, "undone") {
			f.must(p.undo(change.Name))
		}
		if p.text != text {
			r.Fatalf("the text is\n%q\nwant\n%q", p.text, text)
		}
	})
}
