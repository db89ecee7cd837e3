package claudecode

import "github.com/gasto-dev/gasto/internal/formats/client"

var cures = client.Cures{
	SetVariable: setVariable,
	Restart:     "Restart every running Claude Code, and its background daemon: until then they keep the old setting.",
}
