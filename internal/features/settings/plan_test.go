package settings

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/features/config"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

// desk is a file of settings, with a home for its journal.
type desk struct {
	t    rapid.TB
	path string
	home config.Home
}

func newDesk(t rapid.TB, dir, name, text string) desk {
	d := desk{t, filepath.Join(dir, name), config.Home{DataDir: dir}}
	d.write(text)
	return d
}

func (d desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatalf("%v\n%s", err, d.text())
	}
}

func (d desk) write(text string) { d.must(os.WriteFile(d.path, []byte(text), 0o600)) }

func (d desk) text() string {
	content, _ := os.ReadFile(d.path)
	return string(content)
}

func (d desk) plan() *Plan {
	file, err := Read(d.path)
	d.must(err)
	plan, err := NewPlan(file, d.home)
	d.must(err)
	return plan
}

func (d desk) make(change Change) *Plan {
	plan := d.plan()
	d.must(plan.Make(change))
	d.must(plan.Commit())
	return plan
}

func (d desk) undo(name string) *Plan {
	plan := d.plan()
	d.must(plan.Undo(name))
	d.must(plan.Commit())
	return plan
}

func (d desk) want(text string) {
	d.t.Helper()
	if got := d.text(); got != text {
		d.t.Fatalf("the file is\n%q\nwant\n%q", got, text)
	}
}

var (
	variable = Change{Name: "variable", Edits: []Edit{Env("A", "1")}}
	another  = Change{Name: "another", Edits: []Edit{Env("B", "2")}}
	hook     = Change{Name: "hook", Edits: []Edit{{Key: Key{"hooks", "Stop"}, Value: map[string]any{"run": "gasto"}, Append: true}}}
	exporter = Change{Name: "exporter", Edits: []Edit{{Key: Key{"otel", "exporter"}, Value: map[string]any{"url": "u"}}}}
	provider = Change{Name: "provider", Edits: []Edit{{Key: Key{"provider"}, Value: "g"}, {Key: Key{"providers", "g", "url"}, Value: "u"}}}
)

func TestEditsFollowTheFilesOwnLayout(t *testing.T) {
	for _, c := range []struct {
		name          string
		change        Change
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
		d := newDesk(t, t.TempDir(), c.name, c.before)
		d.make(c.change)
		d.want(c.after)
		d.undo(c.change.Name)
		d.want(c.before)
	}
}

func TestUndoKeepsWhatTheUserDidSince(t *testing.T) {
	d := newDesk(t, t.TempDir(), "a.json", `{"hooks":{"Stop":[]}}`)
	d.make(hook)
	d.make(Change{Name: "both", Edits: slices.Concat(variable.Edits, another.Edits)})
	d.write(`{"env": {"A": "1", "C": "3", "B": "mine"}, "hooks": {"Stop": [{"run":"mine"}, { "run" : "gasto" }]}}`)
	if left := d.undo("both").Left; !slices.Equal(left, []string{"env.B"}) {
		t.Errorf("undo left %q, want env.B", left)
	}
	d.undo("hook")
	d.want(`{"env": {"C": "3", "B": "mine"}, "hooks": {"Stop": [{"run":"mine"}]}}`)
}

func TestASecondValueStillUndoesToTheUsers(t *testing.T) {
	const mine = `{"statusLine":{"type":"command","command":"curl -u me:hunter2"}}`
	d := newDesk(t, t.TempDir(), "a.json", mine)
	first, second := d.make(StatusLine(Command{Program: "a"})), d.make(StatusLine(Command{Program: "b"}))
	if len(first.Displaced) != 1 || len(second.Displaced) != 0 || strings.Contains(compactJSON(first.Differences), "hunter2") {
		t.Errorf("displaced %q and then %q, and showed %v", first.Displaced, second.Displaced, first.Differences)
	}
	d.undo("statusline")
	d.want(mine)
}

func TestAFileThatChangesMeanwhileIsLeftAlone(t *testing.T) {
	d := newDesk(t, t.TempDir(), "a.json", "{}")
	plan := d.plan()
	d.must(plan.Make(variable))
	d.write(`{"env":{"A":"1"}}`)
	if plan.Commit() == nil {
		t.Error("the commit went through")
	}
	d.undo(variable.Name)
	d.want(`{"env":{"A":"1"}}`)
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
		name, text, changes := "a.toml", anyTOML(r), []Change{exporter, provider}
		if rapid.Bool().Draw(r, "json") {
			name, text, changes = "a.json", anyJSON(r, "env", "hooks", "x"), []Change{variable, another, hook}
		}
		if rapid.Bool().Draw(r, "crlf") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		d := newDesk(r, dir, name, text)
		plan := d.plan()
		for _, change := range rapid.Permutation(changes).Draw(r, "made") {
			d.must(plan.Make(change))
			made := plan.text
			if d.must(plan.Make(change)); plan.text != made {
				r.Fatalf("a second time turns\n%s\ninto\n%s", made, plan.text)
			}
		}
		for _, change := range rapid.Permutation(changes).Draw(r, "undone") {
			d.must(plan.Undo(change.Name))
		}
		if plan.text != text {
			r.Fatalf("the text is\n%q\nwant\n%q", plan.text, text)
		}
	})
}
