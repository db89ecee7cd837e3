package report

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// SessionKey returns the key that a browser's session acts for, or nil if the
// session has ended or the key was revoked.
func (r *Reader) SessionKey(ctx context.Context, session string, now time.Time) (key *access.Key, err error) {
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		key, err = tx.KeyOfPass(store.SessionPass, access.HashOf(session), spend.InstantOf(now))
		return err
	})
	return key, err
}
