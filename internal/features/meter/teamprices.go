package meter

import (
	"context"
	"errors"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/store"
)

// Machines that share a database may have different prices in their files, and
// must not reprice it in turns. So it holds the prices themselves, and all use
// those. A server replaces them when it starts and when its files change; any
// other command does so only on the machine that they came from.

var errOtherPrices = errors.New("another machine has set other prices than those in this one's files, and they are in use; give every replica the same gasto.toml and the same gasto")

// joinPrices is for the start of a process on a shared database.
func (m *Meter) joinPrices(ctx context.Context) error {
	var foreign bool
	err := m.db.Read(ctx, func(tx *store.Tx) (err error) {
		if foreign, err = tx.PricesAreForeign(); foreign {
			return m.adoptPrices(tx)
		}
		return err
	})
	if err != nil || foreign {
		return err
	}
	return m.db.Write(ctx, func(tx *store.Tx) error { return m.imposePrices(tx, m.Book()) })
}

// adoptPrices uses the prices that the database holds.
func (m *Meter) adoptPrices(tx *store.Tx) error {
	shared, err := tx.SharedPrices()
	if err != nil {
		return err
	}
	book, err := price.ReadShared(shared)
	if err == nil {
		m.book.Store(book)
	}
	return err
}

// refreshTeamPrices is RefreshPrices on a shared database.
func (m *Meter) refreshTeamPrices(ctx context.Context, own *price.Book) error {
	if m.offered.Load() != own.Fingerprint() {
		return m.db.Write(ctx, func(tx *store.Tx) error {
			tx.OnCommit(func() { m.offered.Store(own.Fingerprint()) })
			return m.imposePrices(tx, own)
		})
	}
	if err := m.db.Write(ctx, m.usePrices); err != nil || m.Book().Fingerprint() == own.Fingerprint() {
		return err
	}
	return errOtherPrices
}
