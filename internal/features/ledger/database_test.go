package ledger

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
	"github.com/gasto-dev/gasto/internal/testsupport/pgtest"
)

// openDB opens an empty database of the engine under test.
func openDB(t testing.TB) (*store.DB, error) {
	path := filepath.Join(t.TempDir(), "gasto.db")
	return store.Connect(t.Context(), pgtest.URL(t, path), path)
}

// fixture has all the operations of one process.
type fixture struct {
	*meter.Meter
	*Ledger
	Runs
	Batches
}

func listPrices() (*price.Book, error) { return price.NewBook(nil, price.Overrides{}) }

func newFixture(ctx context.Context, db *store.DB, loadBook func() (*price.Book, error)) (*fixture, error) {
	m, err := meter.New(ctx, db, loadBook, OpenAccounts)
	if err != nil {
		return nil, err
	}
	l, err := New(ctx, m, report.New(db))
	return &fixture{m, l, l.Runs(), l.Batches()}, err
}

var opening = spend.InstantOf(time.Date(2026, 12, 1, 10, 0, 0, 0, time.UTC))
