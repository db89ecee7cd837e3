package answertext

import (
	"net/http"
	"testing"
)

func FuzzRead(f *testing.F) {
	types := []string{"application/json", "text/event-stream", "application/vnd.amazon.eventstream"}
	f.Add(uint8(0), []byte(`{"content":[{"type":"text","text":"yes"},{"type":"tool_use","name":"a","input":{"b":1}}]}`))
	f.Add(uint8(1), []byte(`data: {"choices":[{"delta":{"content":"a","tool_calls":[{"index":0,"function":{"name":"f","arguments":"{"}}]}}]}`+"\n\n"))
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		a := Read(http.Header{"Content-Type": {types[int(which)%len(types)]}}, body)
		// An invalid byte may grow to three, and the formats' keys may each find a block.
		if len(a.text) > 32*len(body) || len(a.calls) > len(body) {
			t.Fatalf("%d bytes became %d of text and %d tool uses", len(body), len(a.text), len(a.calls))
		}
	})
}
