package teamsync

import (
	"cmp"
	"context"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Provenance notes which runs came from another gasto, so that a push to that
// one does not send them back.
type Provenance struct {
	db *store.DB
	// The runs up to this row were here before, and may have calls of their own.
	before int64
}

// NewProvenance is for an import that is about to begin.
func NewProvenance(ctx context.Context, db *store.DB) (Provenance, error) {
	last, err := store.ReadValue(ctx, db, func(tx *store.Tx) (int64, error) {
		return tx.Runs().LastRowID()
	})
	return Provenance{db: db, before: last}, err
}

// MarkSent marks runs, with all that is recorded of them, as already sent to a server.
func (p Provenance) MarkSent(ctx context.Context, server string, keys []spend.RunKey) error {
	return p.db.Write(ctx, func(tx *store.Tx) error {
		runs, err := storedRuns(tx, spend.DefaultWorkspace, keys)
		if err != nil {
			return err
		}
		runs = slices.DeleteFunc(runs, func(run *store.Run) bool { return run.RowID <= p.before })
		pushed := store.PushedParts{}
		o := outbox{tx, server, func(p Part) error {
			pushed[p.id] = p.checksum
			return nil
		}}
		return cmp.Or(o.calls(runs), o.snapshots(runs), tx.Pushes().Save(server, pushed))
	})
}
