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
func (s Sync) Identity(ctx context.Context, workspace string) (string, error) {
	var id string
	read := func(tx *store.Tx) (err error) {
		id, err = tx.Settings().Get(meter.IdentitySetting)
		return err
	}
	err := s.db.Read(ctx, read)
	if err == nil && id == "" {
		err = s.db.Write(ctx, func(tx *store.Tx) error {
			if err := read(tx); err != nil || id != "" {
				return err
			}
			id = rand.Text()
			return tx.Settings().Set(meter.IdentitySetting, id)
		})
	}
	return id + "/" + workspace, err
}

// probe stores a new random word. A server that then reports the word has this very
// database, and not a copy with the same identity, as after a restore or a migration.
func (s Sync) probe(ctx context.Context) (string, error) {
	word := rand.Text()
	return word, s.db.Write(ctx, func(tx *store.Tx) error { return tx.Settings().Set(probeSetting, word) })
}

// Inbox describes a workspace to whoever would push to it.
func (s Sync) Inbox(ctx context.Context, workspace string) (inbox Inbox, err error) {
	if inbox.Identity, err = s.Identity(ctx, workspace); err != nil {
		return inbox, err
	}
	inbox.Probe, err = store.ReadValue(ctx, s.db, func(tx *store.Tx) (string, error) {
		return tx.Settings().Get(probeSetting)
	})
	return inbox, err
}
