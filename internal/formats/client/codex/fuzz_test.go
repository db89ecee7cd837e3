package codex

import (
	"testing"

	"github.com/gasto-dev/gasto/internal/testsupport/sourcetest"
)

func FuzzLog(f *testing.F) { sourcetest.FuzzLog(f, ".codex", "sessions/rollout-s.jsonl", newParser) }
