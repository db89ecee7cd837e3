package teamsync

import (
	"context"
	"crypto/rand"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/store"
)

const probeSetting = "probe"

// Identity names a workspace of this database among all others, whatever the
// address at which it is served.
func (t Sync) Identity(ctx context.Context, workspace string) (string, error) {
	var id string
	read := func(tx *store.Tx) (err error) {
		id, err = tx.Setting(meter.IdentitySetting)
		return err
	}
	err := t.db.Read(ctx, read)
	if err == nil && id == "" {
		err = t.db.Write(ctx, func(tx *store.Tx) error {
			if err := read(tx); err != nil || id != "" {
				return err
			}
			id = rand.Text()
			return tx.SetSetting(meter.IdentitySetting, id)
		})
	}
	return id + "/" + workspace, err
}

// Probe stores a new random word, by which Inbox tells this database from a
// copy that has its identity, as after a restore or a migration.
func (t Sync) Probe(ctx context.Context) (string, error) {
	word := rand.Text()
	return word, t.db.Write(ctx, func(tx *store.Tx) error { return tx.SetSetting(probeSetting, word) })
}

// Inbox describes a workspace to whoever would push to it.
func (t Sync) Inbox(ctx context.Context, workspace string) (inbox Inbox, err error) {
	if inbox.Identity, err = t.Identity(ctx, workspace); err != nil {
		return inbox, err
	}
	err = t.db.Read(ctx, func(tx *store.Tx) (err error) {
		inbox.Probe, err = tx.Setting(probeSetting)
		return err
	})
	return inbox, err
}
