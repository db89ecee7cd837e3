package digest

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
)

// A result must hash alike in a log and on the wire, however each lays it out.
func FuzzResult(f *testing.F) {
	f.Add([]byte(`"Chunk ID: 1a\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\nFAIL \u00f1"`))
	f.Add([]byte(`[{"type":"text","text":"Output: a\nProcess Group PGID: 7"}, {"command":"sleep 5 && ls"}]`))
	f.Fuzz(func(t *testing.T, value []byte) {
		Failed(value)
		Sleeps(value)
		Arguments(jsonscan.New(value))
		hash := Result(jsonscan.New(value)).Hash
		var indented bytes.Buffer
		if json.Indent(&indented, value, "", "\t") == nil && Result(jsonscan.New(indented.Bytes())).Hash != hash {
			t.Fatalf("it hashes otherwise as %s", &indented)
		}
	})
}
