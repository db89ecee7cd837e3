package api

import (
	"context"

	"github.com/gasto-dev/gasto/internal/features/explain"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

func init() { register((*api).policyRoutes) }

func (a *api) policyRoutes() {
	read(a, operation{path: "/shadow", id: "shadow", summary: "How often a cheaper model agreed, and whether to switch", need: access.Read},
		func(ctx context.Context, q report.Query, _ *Filter) (*explain.Shadows, error) {
			return a.Explainer.Shadows(ctx, q)
		})
	read(a, operation{path: "/tiers", id: "tiers", summary: "The spend by tier, and its cost on the top tier", need: access.Read},
		func(ctx context.Context, q report.Query, _ *Filter) (*explain.Tiers, error) {
			policies, err := a.Policies()
			if err != nil {
				return nil, err
			}
			return a.Explainer.Tiers(ctx, q, policies)
		})
	read(a, operation{path: "/savings", id: "savings", summary: "What the gateway's policies have saved", need: access.Read},
		func(ctx context.Context, q report.Query, _ *Filter) (*explain.Savings, error) {
			return a.Explainer.Savings(ctx, q)
		})
}
