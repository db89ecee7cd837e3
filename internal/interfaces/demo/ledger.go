package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// waitedFor is how long ago the runs that are under way began.
const waitedFor = 25 * time.Minute

func grantCredits(ctx context.Context, m *meter.Meter, now time.Time) error {
	plan := meter.PlanChange{Monthly: new(900 * spend.Dollar), Day: new(min(now.Day(), 28))}
	if err := m.SetPlan(ctx, workspace, plan.In(config.MachineZone())); err != nil {
		return err
	}
	_, err := m.AddCredits(ctx, workspace, meter.TopUp{Amount: 250 * spend.Dollar})
	return err
}

func setBudgets(ctx context.Context, m *meter.Meter) error {
	for name, change := range map[string]limit.BudgetChange{
		"team":       {Limit: new(700 * spend.Dollar), Per: limit.Month},
		"storefront": {Limit: new(70 * spend.Dollar), Per: limit.Week, Where: &[]string{"project=storefront"}},
		"developers": {Limit: new(40 * spend.Dollar), Per: limit.Week, Where: &[]string{"mode=interactive"}, Each: new("user")},
		"support":    {Limit: new(14 * spend.Dollar), Per: limit.Week, Where: &[]string{"project=support"}},
	} {
		if err := m.SetBudget(ctx, workspace, name, func(b *limit.Budget) error { return change.Apply(b, config.MachineZone()) }); err != nil {
			return err
		}
	}
	return nil
}

// startLiveRuns leaves one run at work, and one that waits for a decision.
func startLiveRuns(ctx context.Context, m *meter.Meter) error {
	key := &access.Key{Workspace: workspace, Name: "production", Role: access.Agent}
	if _, err := m.CreateKey(ctx, key); err != nil {
		return err
	}
	const waiting = "migrate-orders"
	for id, agent := range map[string]string{waiting: "db-migration", "reindex-catalogue": "search-indexer"} {
		_, err := m.StartRun(ctx, key, meter.Start{
			ID: id, Trigger: spend.ByTask, Estimate: new(2 * spend.Dollar), Lease: 24 * time.Hour,
			Labels: spend.Labels{spend.Agent: agent, spend.Project: "data-pipeline", spend.User: "automation"},
		})
		for i := int64(0); i < 8 && err == nil; i++ {
			const turn = 3000
			usage := spend.Usage{CacheRead: i * turn, CacheWrite5m: turn, Output: 500 + 70*i}
			_, err = m.ReportCall(ctx, key, id, meter.CallReport{ID: fmt.Sprint(i), Provider: "anthropic", Model: opus, Usage: usage})
		}
		if err != nil {
			return err
		}
	}
	_, err := m.AskApproval(ctx, key, waiting, "drop-table", "Drop the old table of orders, now that its rows are copied?")
	return err
}
