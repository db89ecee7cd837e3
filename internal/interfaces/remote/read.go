package remote

import (
	"context"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/features"
	"github.com/gasto-dev/gasto/internal/features/auth"
	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/explain"
	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/spend"
)

// These methods answer as those of report.Reader do. The key decides the
// workspace and the owner, and the server brings its own keeper, judge and clock.

// filter writes a query with its period worked out, so that "today" is the caller's.
func filter(q report.Query, more ...string) url.Values {
	parameters := url.Values{"tz": {q.Now.Location().String()}}
	if q.Now.Location() == time.Local {
		parameters.Set("tz", string(config.MachineZone()))
	}
	if q.Since > 0 {
		parameters.Set("since", q.Since.Time().Format(time.RFC3339Nano))
	}
	if q.Until != math.MaxInt64 {
		parameters.Set("until", q.Until.Time().Format(time.RFC3339Nano))
	}
	parameters["where"] = q.Where.Conditions()
	for i := 0; i < len(more); i += 2 {
		if more[i+1] != "" {
			parameters.Set(more[i], more[i+1])
		}
	}
	return parameters
}

type runs[T any] struct {
	Runs []T `json:"runs"`
}

// Overview returns the spend, its course by day, where it went, and why.
func (c Client) Overview(ctx context.Context, q report.Query) (features.Overview, error) {
	return get[features.Overview](ctx, c, "/overview", filter(q))
}

func paged(parameters url.Values, page report.Page) url.Values {
	parameters.Set("offset", strconv.Itoa(page.Offset))
	parameters.Set("limit", strconv.Itoa(page.Limit))
	return parameters
}

// PagedReports returns the totals by each of some groupings, with one page of the first.
func (c Client) PagedReports(ctx context.Context, q report.Query, page report.Page, groupings ...[]string) (tables []*report.Table, err error) {
	for _, by := range groupings {
		table, err := get[report.Table](ctx, c, "/report", paged(filter(q, "by", strings.Join(by, ",")), page))
		if err != nil {
			return nil, err
		}
		table.By = by
		if len(by) == 0 { // the API then groups by day
			table.Rows = []report.Row{{Sum: table.Total}}
		}
		for _, row := range table.Rows {
			if len(row.Values) != len(by) {
				return nil, errStranger
			}
		}
		tables = append(tables, &table)
		page = report.Page{}
	}
	return tables, nil
}

// ChosenRuns returns a list of runs.
func (c Client) ChosenRuns(ctx context.Context, q report.Query, choice report.RunChoice) (report.RunList, error) {
	parameters := filter(q, "state", choice.State)
	if choice.ByCost {
		parameters.Set("sort", "cost")
	}
	return get[report.RunList](ctx, c, "/runs", paged(parameters, choice.Page))
}

// FullTree returns a run and all below it.
func (c Client) FullTree(ctx context.Context, q report.Query, _, prefix string) ([]ledger.FullRun, error) {
	tree, err := get[runs[ledger.FullRun]](ctx, c, "/runs/"+url.PathEscape(prefix), filter(q))
	return tree.Runs, err
}

// Spread returns the runs in bands of size.
func (c Client) Spread(ctx context.Context, q report.Query) (*report.Spread, error) {
	return get[*report.Spread](ctx, c, "/spread", filter(q))
}

// Estimates compares estimates with final costs.
func (c Client) Estimates(ctx context.Context, q report.Query) (report.Estimates, error) {
	return get[report.Estimates](ctx, c, "/estimates", filter(q))
}

// Why returns the bill's anatomy and the findings.
func (c Client) Why(ctx context.Context, q report.Query) (*diagnose.Diagnosis, error) {
	return get[*diagnose.Diagnosis](ctx, c, "/why", filter(q))
}

// WhyRun returns a run's cost call by call.
func (c Client) WhyRun(ctx context.Context, q report.Query, prefix string) (*explain.RunStory, error) {
	return get[*explain.RunStory](ctx, c, "/why/"+url.PathEscape(prefix), filter(q))
}

// Compare explains the change from one period to the next.
func (c Client) Compare(ctx context.Context, q report.Query, per string) (*explain.Comparison, error) {
	return get[*explain.Comparison](ctx, c, "/compare", filter(q, "per", per))
}

// Alerts returns the alerts.
func (c Client) Alerts(ctx context.Context, _ string, dismissedToo bool) (watch.Alerts, error) {
	return get[watch.Alerts](ctx, c, "/alerts", url.Values{"all": {strconv.FormatBool(dismissedToo)}})
}

// Budgets returns the budgets.
func (c Client) Budgets(ctx context.Context, _ string, _ time.Time) (ledger.Budgets, error) {
	return get[ledger.Budgets](ctx, c, "/budgets", nil)
}

// Limits returns the limits on runs.
func (c Client) Limits(ctx context.Context, _ string) (ledger.Limits, error) {
	return get[ledger.Limits](ctx, c, "/limits", nil)
}

// Statement returns the balance of credits, and the entries that explain it.
func (c Client) Statement(ctx context.Context, _ string, page ledger.StatementPage) (ledger.Statement, error) {
	return get[ledger.Statement](ctx, c, "/credits/statement", url.Values{
		"limit": {strconv.Itoa(page.Lines)}, "before": {strconv.FormatInt(page.Before, 10)}, "entries": {strconv.FormatBool(page.Entries)},
	})
}

// Approvals returns the approvals.
func (c Client) Approvals(ctx context.Context, _, _ string, all bool) (ledger.Approvals, error) {
	return get[ledger.Approvals](ctx, c, "/approvals", url.Values{"all": {strconv.FormatBool(all)}})
}

// Team says when each member was last heard from.
func (c Client) Team(ctx context.Context, _ string, _ time.Time) (senders.Team, error) {
	return get[senders.Team](ctx, c, "/team", nil)
}

// WholeBill returns a period's bill with the server's fixed costs and seats.
func (c Client) WholeBill(ctx context.Context, q report.Query) (report.UnitCosts, error) {
	u, err := get[report.UnitCosts](ctx, c, "/unit", filter(q))
	if err != nil {
		return u, err
	}
	q.Since = spend.InstantOf(u.Start)
	q.Until = spend.InstantOf(u.End)
	tables, err := c.PagedReports(ctx, q, report.Page{}, []string{"model"})
	if err == nil {
		u.ByModel = tables[0]
	}
	return u, err
}

// Rates returns the prices of some models today, or else those that the spend was priced at.
func (c Client) Rates(ctx context.Context, q report.Query, models []string) (report.Prices, error) {
	parameters := filter(q)
	parameters["model"] = models
	return get[report.Prices](ctx, c, "/prices", parameters)
}

// ByTier returns the report by tier, with the cost on the server's top tiers.
func (c Client) ByTier(ctx context.Context, q report.Query) (*explain.Tiers, error) {
	return get[*explain.Tiers](ctx, c, "/tiers", filter(q))
}

// Savings returns what the policies have saved.
func (c Client) Savings(ctx context.Context, q report.Query) (*explain.Savings, error) {
	return get[*explain.Savings](ctx, c, "/savings", filter(q))
}

// Shadows returns what the shadow runs have found.
func (c Client) Shadows(ctx context.Context, q report.Query) (*explain.Shadows, error) {
	return get[*explain.Shadows](ctx, c, "/shadow", filter(q))
}

// Credits returns the balance of credits.
func (c Client) Credits(ctx context.Context, _ string) (ledger.Credits, error) {
	return get[ledger.Credits](ctx, c, "/credits", nil)
}

// KeysOf returns the workspace's keys, without their secrets.
func (c Client) KeysOf(ctx context.Context, _ string) ([]auth.Key, error) {
	list, err := get[struct{ Keys []auth.Key }](ctx, c, "/keys", nil)
	return list.Keys, err
}

// OwnKey returns what the server knows of the client's key.
func (c Client) OwnKey(ctx context.Context) (auth.Key, error) {
	return get[auth.Key](ctx, c, "/key", nil)
}
