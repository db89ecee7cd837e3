package features

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/spend"
)

// OverviewFindings is the most findings in an overview.
const OverviewFindings = 3

// Overview is the spend, its course by day, where it went, and why.
type Overview struct {
	Total    report.Sum   `json:"total"`
	Days     []report.Row `json:"days"`
	Models   []report.Row `json:"models"`
	Projects []report.Row `json:"projects"`
	// Saving is that of all the findings, of which Findings has the dearest.
	Saving   spend.Money        `json:"saving_usd"`
	Findings []diagnose.Finding `json:"findings"`
	// FindingsAsOf is set if the findings were made earlier, and lack the calls since.
	FindingsAsOf time.Time `json:"findings_as_of,omitzero" required:"false"`
	// Alerts has the workspace's open ones, whatever the query selects.
	Alerts []watch.Alert `json:"alerts"`
}

// Overview returns the overview of the spend that a query selects.
func (f *Set) Overview(ctx context.Context, q report.Query) (Overview, error) {
	tables, err := f.Reader.Reports(ctx, q, []string{"day"}, []string{"model"}, []string{"project"})
	if err != nil {
		return Overview{}, err
	}
	d, err := f.Explainer.Why(ctx, q)
	if err != nil {
		return Overview{}, err
	}
	open, err := f.Watcher.Alerts(ctx, q.Workspace, false)
	return Overview{
		Total: tables[0].Total, Days: tables[0].Rows, Models: tables[1].Rows, Projects: tables[2].Rows,
		Saving: d.Saving, Findings: d.Findings[:min(len(d.Findings), OverviewFindings)], FindingsAsOf: d.AsOf, Alerts: open.Alerts,
	}, err
}
