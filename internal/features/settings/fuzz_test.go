package settings

import (
	"path/filepath"
	"testing"

	"github.com/gasto-dev/gasto/internal/features/config"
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
		file := &File{Path: filepath.Join(home.DataDir, name), Exists: true, mode: ownerOnly, content: content, syntax: syntaxOf(name)}
		var err error
		if file.values, err = file.syntax.decode(file.text()); err != nil || blank(content) { // a blank file has nothing to keep
			return
		}
		change := Change{Name: "fuzz", Edits: []Edit{Env("A", "new"), Env("C", "x y")}}
		if name == ".env" {
			change.Edits = []Edit{{Key: Key{"A"}, Value: "new"}, {Key: Key{"C"}, Value: "x y"}}
		}
		plan, err := NewPlan(file, home)
		if err != nil {
			t.Fatal(err)
		}
		if plan.Make(change) != nil {
			return
		}
		if err := plan.Undo(change.Name); err != nil || plan.text != file.text() {
			t.Fatalf("the undo left %q: %v", plan.text, err)
		}
	})
}
