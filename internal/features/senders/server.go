package senders

import (
	"context"

	"github.com/gasto-dev/gasto/internal/store"
)

// SetServer stores the URL at which a server listens, for local commands to find.
func (s Senders) SetServer(ctx context.Context, url string) error {
	return s.db.Write(ctx, func(tx *store.Tx) error { return tx.Settings().SetServerURL(url) })
}

// ClearServer forgets a server's URL, unless another server has stored its own since.
func (s Senders) ClearServer(ctx context.Context, url string) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		if stored, err := tx.Settings().ServerURL(); err != nil || stored != url {
			return err
		}
		return tx.Settings().SetServerURL("")
	})
}

// ServerURL returns where this database's server listens, or "" if none runs.
// A server that was killed leaves its URL behind, so check its /healthz to be sure.
func (s Senders) ServerURL(ctx context.Context) (string, error) {
	return store.ReadValue(ctx, s.db, func(tx *store.Tx) (string, error) {
		return tx.Settings().ServerURL()
	})
}
