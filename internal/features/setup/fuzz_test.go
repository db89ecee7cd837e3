package setup

import (
	"path/filepath"
	"testing"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/formats/syntax"
)

// Whatever a file holds, a change is refused, or else can be undone to the byte.
func FuzzEdit(f *testing.F) {
	names := []string{"settings.json", "config.toml", ".env"}
	f.Add(uint8(0), "{\n  // mine\n  \"env\": {\"A\": \"1\", \"B\": [2, {}]},\n}\n")
	f.Add(uint8(1), "# mine\r\nmodel = 'a'\r\nx.y = { z = [1, \"\"\"b\"\"\"] }\r\n[env]\r\nA = \"1\" # why\r\n[[t]]\r\n")
	f.Add(uint8(1), "# mixed\r\n\n")
	f.Add(uint8(2), "# mine\nexport A=\"1\"\nB='two\nlines'\n")
	home := config.Home{DataDir: f.TempDir()}
	f.Fuzz(func(t *testing.T, which uint8, content string) {
		name := names[int(which)%len(names)]
		file := &settings.File{Path: filepath.Join(home.DataDir, name), Exists: true, Mode: settings.OwnerOnly, Content: content, Editor: syntax.EditorFor(name)}
		var err error
		if file.Values, err = file.Editor.Decode(file.EditableText()); err != nil || syntax.Blank(content) { // a blank file has nothing to keep
			return
		}
		change := settings.Change{Name: "fuzz", Edits: []settings.Edit{setVariable("A", "new"), setVariable("C", "x y")}}
		if name == ".env" {
			change.Edits = []settings.Edit{{Key: settings.Key{"A"}, Value: "new"}, {Key: settings.Key{"C"}, Value: "x y"}}
		}
		p, err := newPlan(file, home)
		if err != nil {
			t.Fatal(err)
		}
		if p.apply(change) != nil {
			return
		}
		if err := p.undo(change.Name); err != nil || p.text != file.EditableText() {
			t.Fatalf("the undo left %q: %v", p.text, err)
		}
	})
}
