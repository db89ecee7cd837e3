package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/gasto-dev/gasto/internal/features"
	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// liveRunAge is how long ago the runs that are still in progress began.
const liveRunAge = 25 * time.Minute

func grantCredits(ctx context.Context, f *features.Set, now time.Time) error {
	plan := ledger.PlanChange{Monthly: new(900 * spend.Dollar), Day: new(min(now.Day(), 28))}
	if err := f.Ledger.SetPlan(ctx, workspace, plan.WithDefaultZone(config.MachineZone())); err != nil {
		return err
	}
	_, err := f.Ledger.AddCredits(ctx, workspace, ledger.TopUp{Amount: 250 * spend.Dollar})
	return err
}

func setBudgets(ctx context.Context, f *features.Set) error {
	for name, change := range map[string]limit.BudgetChange{
		"team":       {Limit: new(700 * spend.Dollar), Per: limit.Month},
		"storefront": {Limit: new(70 * spend.Dollar), Per: limit.Week, Where: &[]string{"project=storefront"}},
		"support":    {Limit: new(14 * spend.Dollar), Per: limit.Week, Where: &[]string{"project=support"}},
		"developers": {
			Limit: new(40 * spend.Dollar), Per: limit.Week, Where: &[]string{"mode=interactive"}, Each: new("user"),
		},
	} {
		apply := func(b *limit.Budget) error { return change.Apply(b, config.MachineZone()) }
		if err := f.Ledger.SetBudget(ctx, workspace, name, apply); err != nil {
			return err
		}
	}
	return nil
}

// startLiveRuns starts two runs: one keeps working, and one waits for an approval.
func startLiveRuns(ctx context.Context, f *features.Set) error {
	key := &access.Key{Workspace: workspace, Name: "production", Role: access.Agent}
	if _, err := f.Auth.CreateKey(ctx, key); err != nil {
		return err
	}
	const waiting = "migrate-orders"
	for id, agent := range map[string]string{waiting: "db-migration", "reindex-catalogue": "search-indexer"} {
		_, err := f.Ledger.Runs().StartRun(ctx, key, ledger.Start{
			ID: id, Trigger: spend.ByTask, Estimate: new(2 * spend.Dollar), Lease: 24 * time.Hour,
			Labels: spend.Labels{spend.Agent: agent, spend.Project: "data-pipeline", spend.User: "automation"},
		})
		for i := int64(0); i < 8 && err == nil; i++ {
			const turn = 3000
			usage := spend.Usage{CacheRead: i * turn, CacheWrite5m: turn, Output: 500 + 70*i}
			call := ledger.CallReport{ID: fmt.Sprint(i), Provider: "anthropic", Model: opus, Usage: usage}
			_, err = f.Ledger.Runs().ReportCall(ctx, key, id, call)
		}
		if err != nil {
			return err
		}
	}
	const question = "Drop the old table of orders, now that its rows are copied?"
	_, err := f.Ledger.Runs().AskApproval(ctx, key, waiting, "drop-table", question)
	return err
}
