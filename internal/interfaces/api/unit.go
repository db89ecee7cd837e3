package api

import (
	"context"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

func init() { register((*api).unitRoutes) }

func (a *api) unitRoutes() {
	read(a, operation{path: "/unit", id: "unitCosts", summary: "The whole bill, and the cost per user and per finished run", need: access.Read},
		func(ctx context.Context, q report.Query, _ *Filter) (report.UnitCosts, error) {
			declared, err := a.Costs(q.Workspace)
			if err != nil {
				return report.UnitCosts{}, err
			}
			return a.Reader.UnitCosts(ctx, q, declared)
		})
}
