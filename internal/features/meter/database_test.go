package meter

import (
	"path/filepath"
	"testing"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/store"
	"github.com/gasto-dev/gasto/internal/testsupport/pgtest"
)

// OpenTestAccounts is set by the external tests, which may import package ledger.
var OpenTestAccounts func(*Posting) Accounts

// newTestMeter returns a meter on an empty database of the engine under test.
func newTestMeter(t *testing.T) *Meter {
	path := filepath.Join(t.TempDir(), "gasto.db")
	db, err := store.Connect(t.Context(), pgtest.URL(t, path), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	loadBook := func() (*price.Book, error) { return price.NewBook(nil, price.Overrides{}) }
	m, err := New(t.Context(), db, loadBook, OpenTestAccounts)
	if err != nil {
		t.Fatal(err)
	}
	return m
}
