package remote

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/interfaces/api"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// These methods change the server's caps. The key decides the workspace.

// ChangeBudget makes a budget, or changes what is given of it.
func (c Client) ChangeBudget(ctx context.Context, _, name string, change limit.BudgetChange) (ledger.Budgets, error) {
	return send[ledger.Budgets](ctx, c, http.MethodPut, "/budgets/"+url.PathEscape(name), change)
}

// RemoveBudget removes a budget.
func (c Client) RemoveBudget(ctx context.Context, _, name string) error {
	_, err := ask[ledger.Budgets](ctx, c, http.MethodDelete, "/budgets/"+url.PathEscape(name), nil, "")
	return err
}

// AddCredits grants a top-up, unless it is a repeat.
func (c Client) AddCredits(ctx context.Context, _ string, t ledger.TopUp) (repeat bool, err error) {
	body := api.TopUpBody{ID: t.ID, Amount: t.Amount}
	if t.Expires != 0 {
		body.Expires = t.Expires.Time()
	}
	answer, err := send[api.ToppedUp](ctx, c, http.MethodPost, "/credits/top-ups", body)
	return answer.Repeat, err
}

// ChangePlan changes what is given of the plan of monthly grants.
func (c Client) ChangePlan(ctx context.Context, _ string, change ledger.PlanChange) error {
	_, err := send[ledger.Credits](ctx, c, http.MethodPut, "/credits/plan", change)
	return err
}

// ChangeLimits changes what is given of the limits on the runs that match a filter.
func (c Client) ChangeLimits(ctx context.Context, _ string, change limit.RuleChange) (ledger.Limits, error) {
	return send[ledger.Limits](ctx, c, http.MethodPatch, "/limits", change)
}

// LiftRun sets limits on the run whose id begins with a prefix.
func (c Client) LiftRun(ctx context.Context, _, prefix string, limits limit.Limits) (ledger.Standing, error) {
	return c.tell(ctx, prefix, "lift", limits.Stated())
}

// CancelRun cancels the run whose id begins with a prefix.
func (c Client) CancelRun(ctx context.Context, _, prefix, message string) (ledger.Standing, error) {
	tree, err := get[runs[report.Run]](ctx, c, "/runs/"+url.PathEscape(prefix), nil)
	if err != nil {
		return ledger.Standing{}, err
	} else if len(tree.Runs) == 0 {
		return ledger.Standing{}, errStranger
	}
	return c.tell(ctx, tree.Runs[0].ID, "cancel", api.CancelBody{Message: message})
}

// DismissAlerts closes the alerts that have these keys.
func (c Client) DismissAlerts(ctx context.Context, _ string, keys ...string) (err error) {
	for i := 0; i < len(keys) && err == nil; i++ {
		_, err = ask[watch.Alerts](ctx, c, http.MethodPost, "/alerts/"+(&spend.Alert{Key: keys[i]}).ID()+"/dismiss", nil, "")
	}
	return err
}

// Decide approves or denies.
func (c Client) Decide(ctx context.Context, _ *access.Key, id string, decision spend.Decision) (ledger.Standing, error) {
	verb := "/deny"
	if decision == spend.Approved {
		verb = "/approve"
	}
	return ask[ledger.Standing](ctx, c, http.MethodPost, "/approvals/"+url.PathEscape(id)+verb, nil, "")
}

// AwaitAnswer returns an approval once it is decided, or the wait is over.
func (c Client) AwaitAnswer(ctx context.Context, _, _, id string, wait time.Duration) (ledger.Answer, error) {
	for start := time.Now(); ; {
		left := max(wait-time.Since(start), 0)
		answer, err := get[ledger.Answer](ctx, c, "/approvals/"+url.PathEscape(id), url.Values{"wait_ms": {strconv.FormatInt(min(left, api.LongestWait).Milliseconds(), 10)}})
		if err != nil || answer.State != spend.Pending || left <= api.LongestWait {
			return answer, err
		}
	}
}
