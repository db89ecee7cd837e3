package meter

import (
	"cmp"
	"context"

	"github.com/gasto-dev/gasto/internal/store"
)

// Repair makes the prices and totals agree with the calls. It holds the write lock
// for long only if faults remain after a repricing.
func (m *Meter) Repair(ctx context.Context) error {
	err := m.db.Write(ctx, func(tx *store.Tx) error { return cmp.Or(tx.Cache().DeleteAll(), beginRepricing(tx)) })
	if err != nil {
		return err
	}
	if err := m.FinishRepricing(ctx); err != nil {
		return err
	}
	audit, err := m.Check(ctx)
	if err == nil && audit.Faults != nil {
		err = m.db.Write(ctx, m.rebuildTotals)
	}
	if err != nil {
		return err
	}
	return m.BuildReportCache(ctx)
}

func (m *Meter) rebuildTotals(tx *store.Tx) error {
	var audit Audit
	missing, err := m.audit(tx, &audit)
	if err != nil {
		return err
	}
	if err := audit.index.repair(tx); err != nil {
		return err
	}
	if err := cmp.Or(missing.save(tx, newRunSet(tx, "")), rebuildSubtreeTotals(tx), m.rebuildTopUps(tx)); err != nil {
		return err
	}
	return m.eachWorkspaceWithCaps(tx, func(p *Posting) error { return cmp.Or(p.accounts.Audit(&Audit{}), p.Save()) })
}
