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
	p := Provenance{db: db}
	err := db.Read(ctx, func(tx *store.Tx) (err error) {
		p.before, err = tx.LastRunRowID()
		return err
	})
	return p, err
}

// Note notes that runs, with all that is recorded of them, came from a server.
func (p Provenance) Note(ctx context.Context, server string, keys []spend.RunKey) error {
	return p.db.Write(ctx, func(tx *store.Tx) error {
		runs, err := storedRuns(tx, spend.DefaultWorkspace, keys)
		if err != nil {
			return err
		}
		runs = slices.DeleteFunc(runs, func(run *store.Run) bool { return run.RowID <= p.before })
		held := store.Pushed{}
		o := outbox{tx, server, func(p Part) error {
			held[p.part] = p.stamp
			return nil
		}}
		return cmp.Or(o.calls(runs), o.snapshots(runs), tx.SavePushed(server, held))
	})
}
