package api

import (
	"context"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

func init() { register((*api).reconcileRoutes) }

func (a *api) reconcileRoutes() {
	read(a, operation{path: "/reconcile", id: "reconcile", summary: "The providers' statements beside what was metered, and why they differ", need: access.Read},
		func(ctx context.Context, q report.Query, _ *Filter) (report.Reconciliation, error) {
			declared, err := a.Costs(q.Workspace)
			if err != nil {
				return report.Reconciliation{}, err
			}
			return a.Reader.Reconcile(ctx, q, a.Meter.Book(), declared)
		})
}
