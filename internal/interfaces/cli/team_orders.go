package cli

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// orders is what a team's server and the local database can both be told to do.
type orders interface {
	ChangeBudget(ctx context.Context, workspace, name string, change limit.BudgetChange) (ledger.Budgets, error)
	RemoveBudget(ctx context.Context, workspace, name string) error
	AddCredits(ctx context.Context, workspace string, t ledger.TopUp) (repeat bool, err error)
	ChangePlan(ctx context.Context, workspace string, change ledger.PlanChange) error
	ChangeLimits(ctx context.Context, workspace string, change limit.RuleChange) (ledger.Limits, error)
	LiftRun(ctx context.Context, workspace, prefix string, limits limit.Limits) (ledger.Standing, error)
	CancelRun(ctx context.Context, workspace, prefix, message string) (ledger.Standing, error)
	// Alerts raises no new one, which would be dismissed unseen.
	Alerts(ctx context.Context, workspace string, dismissedToo bool) (watch.Alerts, error)
	DismissAlerts(ctx context.Context, workspace string, keys ...string) error

	StartRun(ctx context.Context, key *access.Key, s ledger.Start) (ledger.Standing, error)
	ReportCall(ctx context.Context, key *access.Key, run string, c ledger.CallReport) (ledger.Standing, error)
	ReportTool(ctx context.Context, key *access.Key, run, id string, t spend.ToolReport) (ledger.Standing, error)
	ScoreRound(ctx context.Context, key *access.Key, run string, number int64, score float64) (ledger.Standing, error)
	ChangeState(ctx context.Context, key *access.Key, run, id string, c spend.Change) (ledger.Standing, error)
	Renew(ctx context.Context, key *access.Key, run string) (ledger.Standing, error)
	Finish(ctx context.Context, key *access.Key, run, errorCode, message string) (ledger.Standing, error)
	AskApproval(ctx context.Context, key *access.Key, run, id, reason string) (ledger.Standing, error)
	Decide(ctx context.Context, key *access.Key, id string, decision spend.Decision) (ledger.Standing, error)
}

// orders returns whoever the command writes to.
func (a *app) orders() orders {
	if a.server != nil {
		return a.server
	}
	return localOrders{a.Ledger, a.Ledger.Runs(), a.Watcher, a.Reader}
}

// localOrders is the meter, and reads what the API would answer with.
type localOrders struct {
	*ledger.Ledger
	ledger.Runs
	watch.Watcher
	reader *report.Reader
}

func (l localOrders) ChangeBudget(ctx context.Context, workspace, name string, change limit.BudgetChange) (ledger.Budgets, error) {
	if err := l.SetBudget(ctx, workspace, name, func(b *limit.Budget) error { return change.Apply(b, config.MachineZone()) }); err != nil {
		return ledger.Budgets{}, err
	}
	return l.BudgetsAfterSetting(ctx, workspace, name, time.Now())
}

func (l localOrders) ChangePlan(ctx context.Context, workspace string, change ledger.PlanChange) error {
	return l.SetPlan(ctx, workspace, change.In(config.MachineZone()))
}

func (l localOrders) ChangeLimits(ctx context.Context, workspace string, change limit.RuleChange) (ledger.Limits, error) {
	if err := l.Ledger.ChangeLimits(ctx, workspace, change); err != nil {
		return ledger.Limits{}, err
	}
	return l.LimitsAfterSetting(ctx, workspace, change.Where)
}

func (l localOrders) LiftRun(ctx context.Context, workspace, prefix string, limits limit.Limits) (ledger.Standing, error) {
	run, err := l.reader.FindRun(ctx, workspace, prefix)
	if err != nil {
		return ledger.Standing{}, err
	}
	return l.Lift(ctx, workspace, run, limits, ownerName)
}

func (l localOrders) CancelRun(ctx context.Context, workspace, prefix, message string) (ledger.Standing, error) {
	run, err := l.reader.FindRun(ctx, workspace, prefix)
	if err != nil {
		return ledger.Standing{}, err
	}
	return l.Cancel(ctx, workspace, run, message)
}

func (l localOrders) ScoreRound(ctx context.Context, key *access.Key, run string, number int64, score float64) (ledger.Standing, error) {
	_, standing, err := l.ReportRound(ctx, key, run, number, score)
	return standing, err
}
