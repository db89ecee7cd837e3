package meter

import (
	"context"

	"github.com/gasto-dev/gasto/internal/store"
)

// RefreshPrices takes in a change that was made to the prices since they were
// loaded, and reprices the history unless another process has.
func (m *Meter) RefreshPrices(ctx context.Context) error {
	book, err := m.loadBook()
	if err == nil && m.db.Shared() {
		return m.refreshTeamPrices(ctx, book)
	}
	if err != nil || book.Fingerprint() == m.Book().Fingerprint() {
		return err
	}
	return m.db.Write(ctx, func(tx *store.Tx) error { return m.imposePrices(tx, book) })
}

// Warm builds what lets this process record into a long history about as fast
// as into a short one. It changes nothing, and is soon done if nothing is due.
func (m *Meter) Warm(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		err = m.db.Write(ctx, func(tx *store.Tx) (err error) {
			more, err = tx.BuildSieves()
			return err
		})
	}
	return err
}
