package report

import (
	"context"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Workspaces returns every workspace that can have spend.
func (r *Reader) Workspaces(ctx context.Context) (names []string, err error) {
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		names, err = tx.Workspaces()
		return err
	})
	if !slices.Contains(names, spend.DefaultWorkspace) {
		names = append(names, spend.DefaultWorkspace)
	}
	return names, err
}
