package api

import (
	"context"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register((*api).pricesRoutes) }

type pricesInput struct {
	Filter
	Models []string `query:"model,explode" doc:"Show today's rates for this model, in place of those that calls were priced at"`
}

func (a *api) pricesRoutes() {
	read(a, operation{path: "/prices", id: "prices", summary: "Each model's rates, and where they came from", need: access.Read},
		func(ctx context.Context, q report.Query, in *pricesInput) (report.Prices, error) {
			if len(in.Models) > 0 {
				return report.PricesOf(a.Meter.Book(), in.Models, spend.InstantOf(q.Now)), nil
			}
			return a.Reader.Prices(ctx, q, a.Meter.Book())
		})
}
