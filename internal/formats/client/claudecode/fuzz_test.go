package claudecode

import (
	"testing"

	"github.com/gasto-dev/gasto/internal/testsupport/sourcetest"
)

func FuzzLog(f *testing.F) { sourcetest.FuzzLog(f, ".claude", "projects/shop/s.jsonl", newParser) }
