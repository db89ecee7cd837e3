package cli

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// orders is what a team's server and the local database can both be told to do.
type orders interface {
	ChangeBudget(ctx context.Context, workspace, name string, change limit.BudgetChange) (report.Budgets, error)
	RemoveBudget(ctx context.Context, workspace, name string) error
	AddCredits(ctx context.Context, workspace string, t meter.TopUp) (repeat bool, err error)
	ChangePlan(ctx context.Context, workspace string, change meter.PlanChange) error
	ChangeLimits(ctx context.Context, workspace string, change limit.RuleChange) (report.Limits, error)
	LiftRun(ctx context.Context, workspace, prefix string, limits limit.Limits) (meter.Standing, error)
	CancelRun(ctx context.Context, workspace, prefix, message string) (meter.Standing, error)
	// Alerts raises no new one, which would be dismissed unseen.
	Alerts(ctx context.Context, workspace string, dismissedToo bool) (report.Alerts, error)
	DismissAlerts(ctx context.Context, workspace string, keys ...string) error

	StartRun(ctx context.Context, key *access.Key, s meter.Start) (meter.Standing, error)
	ReportCall(ctx context.Context, key *access.Key, run string, c meter.CallReport) (meter.Standing, error)
	ReportTool(ctx context.Context, key *access.Key, run, id string, t spend.ToolReport) (meter.Standing, error)
	ScoreRound(ctx context.Context, key *access.Key, run string, number int64, score float64) (meter.Standing, error)
	ChangeState(ctx context.Context, key *access.Key, run, id string, c spend.Change) (meter.Standing, error)
	Renew(ctx context.Context, key *access.Key, run string) (meter.Standing, error)
	Finish(ctx context.Context, key *access.Key, run, errorCode, message string) (meter.Standing, error)
	AskApproval(ctx context.Context, key *access.Key, run, id, reason string) (meter.Standing, error)
	Decide(ctx context.Context, key *access.Key, id string, decision spend.Decision) (meter.Standing, error)
}

// orders returns whoever the command writes to.
func (a *app) orders() orders {
	if a.server != nil {
		return a.server
	}
	return localOrders{a.meter, a.reader}
}

// localOrders is the meter, and reads what the API would answer with.
type localOrders struct {
	*meter.Meter
	reader *report.Reader
}

func (l localOrders) ChangeBudget(ctx context.Context, workspace, name string, change limit.BudgetChange) (report.Budgets, error) {
	if err := l.SetBudget(ctx, workspace, name, func(b *limit.Budget) error { return change.Apply(b, config.MachineZone()) }); err != nil {
		return report.Budgets{}, err
	}
	return l.reader.BudgetsAfterSetting(ctx, workspace, name, time.Now())
}

func (l localOrders) ChangePlan(ctx context.Context, workspace string, change meter.PlanChange) error {
	return l.SetPlan(ctx, workspace, change.In(config.MachineZone()))
}

func (l localOrders) ChangeLimits(ctx context.Context, workspace string, change limit.RuleChange) (report.Limits, error) {
	if err := l.Meter.ChangeLimits(ctx, workspace, change); err != nil {
		return report.Limits{}, err
	}
	return l.reader.LimitsAfterSetting(ctx, workspace, change.Where)
}

func (l localOrders) LiftRun(ctx context.Context, workspace, prefix string, limits limit.Limits) (meter.Standing, error) {
	run, err := l.reader.FindRun(ctx, workspace, prefix)
	if err != nil {
		return meter.Standing{}, err
	}
	return l.Lift(ctx, workspace, run, limits, ownerName)
}

func (l localOrders) CancelRun(ctx context.Context, workspace, prefix, message string) (meter.Standing, error) {
	run, err := l.reader.FindRun(ctx, workspace, prefix)
	if err != nil {
		return meter.Standing{}, err
	}
	return l.Cancel(ctx, workspace, run, message)
}

func (l localOrders) Alerts(ctx context.Context, workspace string, dismissedToo bool) (report.Alerts, error) {
	return l.reader.Alerts(ctx, workspace, dismissedToo)
}

func (l localOrders) ScoreRound(ctx context.Context, key *access.Key, run string, number int64, score float64) (meter.Standing, error) {
	_, standing, err := l.ReportRound(ctx, key, run, number, score)
	return standing, err
}
