package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gasto-dev/gasto/internal/features/explain"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
)

func init() { register((*api).whyRoutes) }

type compareInput struct {
	Filter
	Per string `query:"per" enum:"day,week,month" default:"week"`
}

func (a *api) whyRoutes() {
	read(a, operation{path: "/why", id: "why", summary: "The bill's anatomy, and each cause of cost with its cure", need: access.Read},
		func(ctx context.Context, q report.Query, _ *Filter) (*diagnose.Diagnosis, error) {
			return a.Explainer.Why(ctx, q)
		})
	read(a, operation{path: "/why/{run}", id: "whyRun", summary: "A run's cost call by call, with the jumps named", need: access.Read},
		func(ctx context.Context, q report.Query, in *treeInput) (*explain.RunStory, error) {
			return a.Explainer.WhyRun(ctx, q, in.Run)
		})
	read(a, operation{path: "/compare", id: "compare", summary: "The change from one period to the next, explained", need: access.Read},
		func(ctx context.Context, q report.Query, in *compareInput) (*explain.Comparison, error) {
			if in.Since != "" {
				return nil, huma.Error400BadRequest("a comparison takes no since; choose its period with until")
			}
			return a.Explainer.Compare(ctx, q, in.Per)
		})
}
