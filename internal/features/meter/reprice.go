package meter

import (
	"context"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/store"
)

// pricesSetting holds the fingerprint of the prices that history was priced with.
const pricesSetting = "prices"

// maxPendingRollups bounds the memory of a repricing.
const maxPendingRollups = 50_000

// syncPrices makes sure that history and new calls are priced alike.
func (m *Meter) syncPrices(tx *store.Tx) error {
	pricedWith, err := tx.Settings().Get(pricesSetting)
	if err != nil || pricedWith == m.Book().Fingerprint() {
		return err
	}
	book := m.Book()
	if pricedWith != "" {
		if m.db.Shared() {
			return m.loadSharedPrices(tx)
		}
		// Another process may have loaded a change to the price files that this one has not.
		if book, err = m.loadBook(); err != nil {
			return err
		}
	}
	return m.setPrices(tx, book)
}

// setPrices makes a book the one that history and new calls are priced with.
func (m *Meter) setPrices(tx *store.Tx, book *price.Book) error {
	m.book.Store(book)
	pricedWith, err := tx.Settings().Get(pricesSetting)
	if err == nil && pricedWith != "" && pricedWith != book.Fingerprint() {
		err = m.reprice(tx)
	}
	if err == nil && m.db.Shared() {
		var shared string
		if shared, err = book.Share(); err == nil {
			err = tx.Settings().SharePrices(shared)
		}
	}
	if err != nil {
		return err
	}
	return tx.Settings().Set(pricesSetting, book.Fingerprint())
}

// reprice changes the calls, their totals and the budgets, and leaves the
// charges to credits as they were made.
func (m *Meter) reprice(tx *store.Tx) error {
	book, changes := m.Book(), newTotalsDelta()
	err := tx.Calls().EachBlock(func(block *store.CallBlock) error {
		changed := false
		for _, call := range block.Calls {
			if cost, basis := book.Price(&call.Sighting); cost != call.Cost || basis != call.Basis {
				changes.add(block.Workspace, block.RunRowID, call, call.Totals().Negated())
				call.Cost, call.Basis = cost, basis
				changed = true
				changes.add(block.Workspace, block.RunRowID, call, call.Totals())
			}
		}
		if !changed {
			return nil
		}
		if err := tx.Calls().SaveBlocks([]*store.CallBlock{block}); err != nil || len(changes.rollups) < maxPendingRollups {
			return err
		}
		return changes.save(tx, newRunSet(tx, ""))
	})
	if err != nil {
		return err
	}
	if err := changes.save(tx, newRunSet(tx, "")); err != nil {
		return err
	}
	if err := m.rebuildTopUps(tx); err != nil {
		return err
	}
	return m.eachWorkspaceWithCaps(tx, func(p *Posting) error {
		p.accounts.Recount()
		return p.Save()
	})
}

// RefreshPrices loads the prices again. If they have changed, it reprices the stored
// calls, unless another process has done so.
func (m *Meter) RefreshPrices(ctx context.Context) error {
	book, err := m.loadBook()
	if err == nil && m.db.Shared() {
		return m.refreshSharedPrices(ctx, book)
	}
	if err != nil || book.Fingerprint() == m.Book().Fingerprint() {
		return err
	}
	return m.db.Write(ctx, func(tx *store.Tx) error { return m.setPrices(tx, book) })
}
