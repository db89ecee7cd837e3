package meter

import (
	"path/filepath"
	"testing"

	"github.com/gasto-dev/gasto/internal/store"
	"github.com/gasto-dev/gasto/internal/testsupport/pgtest"
)

// openDB opens an empty database of the engine under test.
func openDB(t testing.TB) (*store.DB, error) {
	path := filepath.Join(t.TempDir(), "gasto.db")
	return store.Connect(t.Context(), pgtest.URL(t, path), path)
}
