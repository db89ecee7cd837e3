package store

import (
	"context"
	"errors"
	"time"
)

// doubtTimeout is how long a write waits to learn whether it was committed. It
// spans a dropped connection and a quick restart.
const doubtTimeout = 2 * time.Second

// ErrInDoubt says that the database went away while it committed a write.
var ErrInDoubt = errors.New("the database went away before it confirmed the change, which may or may not stand; look before you make it again")

var errNotCommitted = errors.New("the database went away, and nothing was changed; try again")

// await finds out what became of a group whose commit got no answer. If it
// cannot, that is left to the next write that reaches the database.
func (db *DB) await(g *group) error {
	ctx, cancel := context.WithTimeout(context.Background(), doubtTimeout)
	defer cancel()
	for db.doubted = g; db.begin(ctx, false) != nil; time.Sleep(redialAfter) {
		if ctx.Err() != nil {
			return ErrInDoubt
		}
	}
	db.rollBack()
	if !g.committed {
		return errNotCommitted
	}
	return nil
}

// resolve ends any doubt. It has the lock, so the doubted transaction is over.
func (db *DB) resolve(tx *Tx) error {
	if db.doubted == nil {
		return nil
	}
	landed, err := db.engine.landed(tx)
	if err == nil {
		db.doubted.tell(landed)
		db.doubted = nil
	}
	return err
}
