package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() {
	register((*api).creditsRoutes)
	register((*api).budgetsRoutes)
	register((*api).limitsRoutes)
}

func managing(method, path, id, summary string) operation {
	return operation{method: method, path: path, id: id, summary: summary, need: access.Manage}
}

type statementInput struct {
	Lines   int   `query:"limit" minimum:"1" maximum:"10000" default:"100" doc:"At most this many lines"`
	Before  int64 `query:"before" minimum:"0" doc:"From an answer's before, for the page before it"`
	Entries bool  `query:"entries" doc:"Each charge apart, where a long statement would sum them by day"`
}

// TopUpBody adds credits.
type TopUpBody struct {
	ID      string      `json:"id,omitempty" doc:"With one, a retry is safe"`
	Amount  spend.Money `json:"usd"`
	Expires time.Time   `json:"expires_at,omitzero" required:"false" doc:"Never by default"`
}

// ToppedUp is the balance after a top-up.
type ToppedUp struct {
	ledger.Credits
	Repeat bool `json:"repeat,omitempty" doc:"The top-up was made before, and nothing was added now"`
}

func (a *api) creditsRoutes() {
	route(a, operation{path: "/credits", id: "credits", summary: "The balance of credits, by origin", need: access.Read},
		func(ctx context.Context, key *access.Key, _ *struct{}) (ledger.Credits, error) {
			return a.Ledger.Credits(ctx, key.Workspace)
		})
	route(a, operation{path: "/credits/statement", id: "statement", summary: "The balance, and the entries that explain it", need: access.Read},
		func(ctx context.Context, key *access.Key, in *statementInput) (ledger.Statement, error) {
			return a.Ledger.Statement(ctx, key.Workspace, ledger.StatementPage(*in))
		})
	route(a, managing(http.MethodPost, "/credits/top-ups", "addCredits", "Add credits, and turn them on"),
		func(ctx context.Context, key *access.Key, in *body[TopUpBody]) (answer ToppedUp, err error) {
			topUp := ledger.TopUp{ID: in.Body.ID, Amount: in.Body.Amount, Expires: givenInstant(in.Body.Expires)}
			if answer.Repeat, err = a.Ledger.AddCredits(ctx, key.Workspace, topUp); err == nil {
				answer.Credits, err = a.Ledger.Credits(ctx, key.Workspace)
			}
			return answer, err
		})
	route(a, managing(http.MethodPut, "/credits/plan", "setPlan", "Change what is given of the plan of monthly grants"),
		func(ctx context.Context, key *access.Key, in *body[ledger.PlanChange]) (ledger.Credits, error) {
			if in.Body == (ledger.PlanChange{}) {
				return ledger.Credits{}, huma.Error400BadRequest("give something to change, such as monthly_usd")
			}
			if err := a.Ledger.SetPlan(ctx, key.Workspace, in.Body.In(config.MachineZone())); err != nil {
				return ledger.Credits{}, err
			}
			return a.Ledger.Credits(ctx, key.Workspace)
		})
}

// givenInstant is zero for a time that was left out, and for no other.
func givenInstant(t time.Time) spend.Instant {
	if t.IsZero() {
		return 0
	}
	return cmp.Or(spend.InstantOf(t), -1)
}

type setBudgetInput struct {
	Name string `path:"name"`
	Body limit.BudgetChange
}

type removeBudgetInput struct {
	Name string `path:"name"`
}

func (a *api) budgetsRoutes() {
	route(a, operation{path: "/budgets", id: "listBudgets", summary: "The budgets, and when each runs out", need: access.Read},
		func(ctx context.Context, key *access.Key, _ *struct{}) (ledger.Budgets, error) {
			return a.Ledger.Budgets(ctx, key.Workspace, time.Now())
		})
	route(a, managing(http.MethodPut, "/budgets/{name}", "setBudget", "Make a budget, or change what is given of it"),
		func(ctx context.Context, key *access.Key, in *setBudgetInput) (ledger.Budgets, error) {
			change := func(b *limit.Budget) error { return in.Body.Apply(b, config.MachineZone()) }
			if err := a.Ledger.SetBudget(ctx, key.Workspace, in.Name, change); err != nil {
				return ledger.Budgets{}, err
			}
			return a.Ledger.BudgetsAfterSetting(ctx, key.Workspace, in.Name, time.Now())
		})
	route(a, managing(http.MethodDelete, "/budgets/{name}", "removeBudget", "Remove a budget"),
		func(ctx context.Context, key *access.Key, in *removeBudgetInput) (ledger.Budgets, error) {
			if err := a.Ledger.RemoveBudget(ctx, key.Workspace, in.Name); err != nil {
				return ledger.Budgets{}, err
			}
			return a.Ledger.Budgets(ctx, key.Workspace, time.Now())
		})
}

func (a *api) limitsRoutes() {
	route(a, operation{path: "/limits", id: "listLimits", summary: "The limits on runs", need: access.Read},
		func(ctx context.Context, key *access.Key, _ *struct{}) (ledger.Limits, error) {
			return a.Ledger.Limits(ctx, key.Workspace)
		})
	route(a, managing(http.MethodPut, "/limits", "setLimits", "Replace the limits on the runs that match a filter"), a.setLimits)
	route(a, managing(http.MethodPatch, "/limits", "changeLimits", "Change what is given of the limits on the runs that match a filter"),
		func(ctx context.Context, key *access.Key, in *body[limit.RuleChange]) (ledger.Limits, error) {
			if err := a.Ledger.ChangeLimits(ctx, key.Workspace, in.Body); err != nil {
				return ledger.Limits{}, err
			}
			return a.Ledger.LimitsAfterSetting(ctx, key.Workspace, in.Body.Where)
		})
	route(a, managing(http.MethodPost, "/runs/{run}/lift", "liftLimits", "Set limits on one run, and let it go on"),
		func(ctx context.Context, key *access.Key, in *runInput[limit.Stated]) (ledger.Standing, error) {
			run, err := a.Reader.FindRun(ctx, key.Workspace, in.Run)
			if err != nil {
				return ledger.Standing{}, err
			}
			return a.Ledger.Runs().Lift(ctx, key.Workspace, run, in.Body.Limits(), key.Name)
		})
}

func (a *api) setLimits(ctx context.Context, key *access.Key, in *body[ledger.LimitRule]) (ledger.Limits, error) {
	where, err := filter.ParseUnchecked(in.Body.Where)
	if err != nil {
		return ledger.Limits{}, huma.Error400BadRequest(err.Error())
	}
	if err := a.Ledger.SetLimits(ctx, key.Workspace, where, func(l *limit.Limits) error {
		*l = in.Body.Limits.Limits()
		return nil
	}); err != nil {
		return ledger.Limits{}, err
	}
	return a.Ledger.LimitsAfterSetting(ctx, key.Workspace, in.Body.Where)
}
