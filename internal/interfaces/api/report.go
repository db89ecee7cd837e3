package api

import (
	"context"
	"strings"

	"github.com/gasto-dev/gasto/internal/features"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

func init() { register((*api).reportRoutes) }

// Paging chooses a part of a long list.
type Paging struct {
	Offset int `query:"offset" minimum:"0" doc:"Leave out this many at the start"`
	Limit  int `query:"limit" minimum:"0" doc:"At most this many; all by default"`
}

type reportInput struct {
	Filter
	Paging
	By []string `query:"by,explode" doc:"The dimensions to group by, with commas between them; day by default"`
}

func (a *api) reportRoutes() {
	read(a, operation{path: "/overview", id: "overview", summary: "The spend, its course by day, and where it went", need: access.Read},
		func(ctx context.Context, q report.Query, _ *Filter) (features.Overview, error) {
			return a.Overview(ctx, q)
		})
	read(a, operation{path: "/report", id: "report", summary: "Totals, by day or by any other dimensions", need: access.AnyKey},
		func(ctx context.Context, q report.Query, in *reportInput) (*report.Table, error) {
			by := []string{"day"}
			if len(in.By) > 0 {
				by = strings.Split(strings.Join(in.By, ","), ",")
			}
			for i := range by {
				by[i] = strings.TrimSpace(by[i])
			}
			tables, err := a.Reader.PagedReports(ctx, q, report.Page(in.Paging), by)
			if err != nil {
				return nil, err
			}
			return tables[0], nil
		})
}
