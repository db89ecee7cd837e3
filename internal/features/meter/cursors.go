package meter

import (
	"context"

	"github.com/gasto-dev/gasto/internal/store"
)

// Cursor says how far a log has been read.
type Cursor = store.Cursor

// Cursors returns every cursor by path, without its progress.
func (m *Meter) Cursors(ctx context.Context) (cursors map[string]Cursor, err error) {
	err = m.db.Read(ctx, func(tx *store.Tx) error {
		cursors, err = tx.Cursors().List()
		return err
	})
	return cursors, err
}

// Progress returns the progress of a path's cursor, or nil.
func (m *Meter) Progress(ctx context.Context, path string) (progress []byte, err error) {
	err = m.db.Read(ctx, func(tx *store.Tx) error {
		progress, err = tx.Cursors().Progress(path)
		return err
	})
	return progress, err
}

// Forget drops the cursors of files that are gone. Their calls stay.
func (m *Meter) Forget(ctx context.Context, paths []string) error {
	return m.db.Write(ctx, func(tx *store.Tx) error {
		for _, path := range paths {
			if err := tx.Cursors().Delete(path); err != nil {
				return err
			}
		}
		return nil
	})
}
