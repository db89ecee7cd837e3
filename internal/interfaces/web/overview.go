package web

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/spend"
)

// How much of each list the overview has room for.
const (
	topFindings = 4
	topRows     = 6
	topAlerts   = 5
)

type overviewPage struct {
	*visit
	Total   report.Sum
	Caveats []phrase.Caveat
	Before  *periodBefore
	// Budget is the one that is nearest to its limit.
	Budget     *ledger.Budget
	Chart      *chart
	Stack      dimensionChoice
	Why        *diagnose.Diagnosis
	Findings   []diagnose.Finding
	Breakdowns []*report.Table
	Approvals  int64
	// MoreAlerts are folded away.
	Alerts, MoreAlerts []watch.Alert
}

func (v *visit) overview() error {
	q, err := v.query()
	if err != nil {
		return err
	}
	t, err := v.timeline(q)
	if err != nil {
		return err
	}
	stack := stackBy(v.Param("stack"))
	tables, err := v.site.Reader.Reports(v.ctx, q,
		t.grouping(stack), []string{stack}, []string{"model"}, []string{"project"}, []string{"agent"}, []string{"user"})
	if err != nil {
		return err
	}
	p := &overviewPage{
		visit: v, Total: tables[0].Total, Caveats: phrase.Caveats(tables[2]),
		Chart: v.spendChart(t, tables[0], tables[1]), Stack: v.chooseDimension("stack", stack, true),
		Breakdowns: breakdowns(tables[3], tables[4], tables[5], tables[2]),
	}
	if p.Total.Runs == 0 && len(v.params) == 0 {
		// Someone whose logs are all older should not be met by an empty page.
		q.Since = 0
		if all, err := v.site.Reader.Report(v.ctx, q); err != nil || all.Total.Runs > 0 {
			return v.redirect(err, v.With("since", allTime))
		}
	}
	if p.Why, err = v.site.Explainer.Why(v.ctx, q); err != nil {
		return err
	}
	p.Findings = first(p.Why.Findings, topFindings)
	if err := cmp.Or(p.compare(q), p.addConcerns()); err != nil {
		return err
	}
	v.render(http.StatusOK, "overview", "Overview", p)
	return nil
}

// breakdowns returns the top rows of the first three tables that split the spend.
func breakdowns(tables ...*report.Table) (shown []*report.Table) {
	for _, t := range tables {
		if len(t.Rows) > 1 {
			shown = append(shown, &report.Table{By: t.By, Rows: first(t.Rows, topRows), Total: t.Total})
		}
	}
	return first(shown, 3)
}

// periodBefore is the spend of as many days before the period.
type periodBefore struct {
	Cost, Change, Name, URL string
}

func (p *overviewPage) compare(q report.Query) error {
	if q.Since == 0 || p.Total.Runs == 0 {
		return nil
	}
	// A period that is under way is set against as much of the one before.
	zone := p.Now.Location()
	end := min(q.Until, spend.InstantOf(p.Now).Truncate(15*time.Minute).Add(15*time.Minute))
	days := max(int(math.Ceil(end.Sub(q.Since).Hours()/24-0.05)), 1) // a change of the clocks adds no day
	since := q.Since.Time().In(zone).AddDate(0, 0, -days)
	until := end.Time().In(zone).AddDate(0, 0, -days)
	q.Since, q.Until = spend.InstantOf(since), min(spend.InstantOf(until), q.Since)

	before, err := p.site.Reader.Report(p.ctx, q)
	if errors.Is(err, fault.ErrInvalid) { // no call of that time has an attribute that the filter names
		return nil
	} else if err != nil || before.Total.Cost <= 0 {
		return err
	}
	const minute = "2006-01-02T15:04"
	p.Before = &periodBefore{
		Cost: phrase.SumCost(before.Total), Name: "the day before", Change: "↑ " + phrase.Percent(p.Total.Cost-before.Total.Cost, before.Total.Cost),
		URL: p.With("since", since.Format(minute), "until", q.Until.Time().In(zone).Format(minute)),
	}
	if p.Total.Cost < before.Total.Cost {
		p.Before.Change = "↓ " + phrase.Percent(before.Total.Cost-p.Total.Cost, before.Total.Cost)
	}
	if days > 1 {
		p.Before.Name = fmt.Sprintf("the %d days before", days)
	}
	return nil
}

// addConcerns adds what holds for the workspace now, whatever the period.
func (p *overviewPage) addConcerns() error {
	site, workspace := p.site, p.Key.Workspace
	budgets, budgetsErr := site.Ledger.Budgets(p.ctx, workspace, p.Now)
	for i, b := range budgets.Budgets {
		if p.Budget == nil || b.Share > p.Budget.Share {
			p.Budget = &budgets.Budgets[i]
		}
	}
	approvals, approvalsErr := site.Ledger.Runs().Approvals(p.ctx, workspace, "", false)
	p.Approvals = int64(len(approvals.Approvals))
	alerts, err := site.Watcher.Alerts(p.ctx, workspace, false)
	p.Alerts = first(alerts.Alerts, topAlerts)
	p.MoreAlerts = first(alerts.Alerts[len(p.Alerts):], pageRows)
	return cmp.Or(budgetsErr, approvalsErr, err)
}
