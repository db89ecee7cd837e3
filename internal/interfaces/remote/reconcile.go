package remote

import (
	"context"

	"github.com/gasto-dev/gasto/internal/features/report"
)

// Reconciliation returns the server's statements beside what it metered.
func (c Client) Reconciliation(ctx context.Context, q report.Query) (report.Reconciliation, error) {
	return get[report.Reconciliation](ctx, c, "/reconcile", filter(q))
}
