package report

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/spend"
)

// OverviewFindings is the most findings in an overview.
const OverviewFindings = 3

// Overview is the spend, its course by day, where it went, and why.
type Overview struct {
	Total    Sum   `json:"total"`
	Days     []Row `json:"days"`
	Models   []Row `json:"models"`
	Projects []Row `json:"projects"`
	// Saving is that of all the findings, of which Findings has the dearest.
	Saving   spend.Money        `json:"saving_usd"`
	Findings []diagnose.Finding `json:"findings"`
	// FindingsAsOf is set if the findings were made earlier, and lack the calls since.
	FindingsAsOf time.Time `json:"findings_as_of,omitzero" required:"false"`
	// Alerts has the workspace's open ones, whatever the query selects.
	Alerts []Alert `json:"alerts"`
}

// Overview returns the overview of the spend that a query selects.
func (r *Reader) Overview(ctx context.Context, q Query, keeper Keeper) (Overview, error) {
	tables, err := r.Reports(ctx, q, []string{"day"}, []string{"model"}, []string{"project"})
	if err != nil {
		return Overview{}, err
	}
	d, err := r.Why(ctx, q, keeper)
	if err != nil {
		return Overview{}, err
	}
	open, err := r.Alerts(ctx, q.Workspace, false)
	return Overview{
		Total: tables[0].Total, Days: tables[0].Rows, Models: tables[1].Rows, Projects: tables[2].Rows,
		Saving: d.Saving, Findings: d.Findings[:min(len(d.Findings), OverviewFindings)], FindingsAsOf: d.AsOf, Alerts: open.Alerts,
	}, err
}
