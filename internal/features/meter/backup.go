package meter

import (
	"cmp"
	"context"

	"github.com/gasto-dev/gasto/internal/store"
)

// Copied counts what a backup or a restore has copied.
type Copied = store.Copied

// Backup writes the database as it is at one moment into a new file.
func (m *Meter) Backup(ctx context.Context, path string) (Copied, error) {
	return m.db.Backup(ctx, path)
}

// Restore fills an empty database from a backup or a gasto.db, and prices it as
// this machine's files say. If it fails, the database is still empty.
func (m *Meter) Restore(ctx context.Context, path string) (Copied, error) {
	own, err := m.loadBook()
	if err != nil {
		return Copied{}, err
	}
	return m.db.Restore(ctx, path, func(tx *store.Tx) error {
		// With a new identity, the team's machines push again what the backup may lack,
		// and do not mistake this database for the one that it was copied from.
		return cmp.Or(tx.Settings().Set(IdentitySetting, ""), m.setPrices(tx, own))
	})
}

// IdentitySetting holds the random name by which a team's machines know this database.
const IdentitySetting = "identity"
