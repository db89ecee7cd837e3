package geminicli

import (
	"testing"

	"github.com/gasto-dev/gasto/internal/testsupport/sourcetest"
)

func FuzzLog(f *testing.F) {
	sourcetest.FuzzLog(f, ".gemini", "tmp/shop/chats/session-s.jsonl", newParser)
}
