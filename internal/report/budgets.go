package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Budgets is how a workspace's budgets stand.
type Budgets struct {
	Budgets []Budget `json:"budgets"`
	// Warnings are about a change that was just made.
	Warnings []string `json:"warnings,omitempty"`
}

// Budget is a budget in its present period. One with Each has the figures of
// the value that is nearest to the limit, and those of all in Values.
type Budget struct {
	Name   string       `json:"name"`
	Limit  spend.Money  `json:"limit_usd"`
	Per    limit.Period `json:"per"`
	Zone   spend.Zone   `json:"tz"`
	Where  []string     `json:"where"`
	Each   string       `json:"each,omitempty"`
	Strict bool         `json:"strict"`
	Start  time.Time    `json:"period_start"`
	End    time.Time    `json:"period_end"`
	BudgetUse
	Values []BudgetUse `json:"values,omitempty"`
}

// BudgetUse is how a pooled budget stands, or one value's part of another.
type BudgetUse struct {
	Value string      `json:"value,omitempty"`
	Spent spend.Money `json:"spent_usd"`
	// Held is set aside for runs and calls in flight.
	Held spend.Money `json:"held_usd"`
	// Left is negative once the limit is passed.
	Left spend.Money `json:"left_usd"`
	// Share is that of the limit which is spent.
	Share float64 `json:"share"`
	// RunsOut is when nothing will be left at the pace so far, or nil if that is
	// not within the period. It is now for a budget that has run out.
	RunsOut *time.Time `json:"runs_out_at"`
}

// Budgets returns a workspace's budgets, in order of name.
func (r *Reader) Budgets(ctx context.Context, workspace string, now time.Time) (all Budgets, err error) {
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		all.Budgets = []Budget{}
		ledger, err := tx.Ledger(workspace)
		if err != nil {
			return err
		}
		for _, b := range ledger.Policy.Budgets {
			caps, err := tx.BudgetCaps(workspace, &b, spend.InstantOf(now))
			if err != nil {
				return err
			}
			all.Budgets = append(all.Budgets, publishBudget(&b, caps, spend.InstantOf(now)))
		}
		return nil
	})
	slices.SortFunc(all.Budgets, func(a, b Budget) int { return cmp.Compare(a.Name, b.Name) })
	return all, err
}

func publishBudget(b *limit.Budget, caps map[string]limit.Cap, now spend.Instant) Budget {
	start, end := b.Span(now)
	zone := b.Zone.Location()
	var uses []BudgetUse
	for value, c := range caps {
		use := BudgetUse{Value: value, Spent: c.Spent, Held: c.Reserved + c.Held, Left: c.Free(), Share: 1}
		if c.Limit > 0 {
			use.Share = float64(c.Spent) / float64(c.Limit)
		}
		if out := limit.RunsOut(c.Limit, c.Spent, start, end, now); out != 0 {
			use.RunsOut = new(out.Time().In(zone))
		}
		uses = append(uses, use)
	}
	slices.SortFunc(uses, func(a, b BudgetUse) int { return cmp.Or(cmp.Compare(a.Left, b.Left), cmp.Compare(a.Value, b.Value)) })

	published := Budget{
		Name: b.Name, Limit: b.Limit, Per: b.Per, Zone: cmp.Or(b.Zone, "UTC"), Where: append([]string{}, b.Where.Conditions()...),
		Each: b.Each, Strict: b.Strict, Start: start.Time().In(zone), End: end.Time().In(zone), BudgetUse: BudgetUse{Left: b.Limit},
	}
	if len(uses) > 0 {
		published.BudgetUse = uses[0]
	}
	if b.Each != "" {
		published.Values = uses
	}
	return published
}

// unmatched words the parts of a filter that no call has had so far, and says so
// too of a label by which a budget is split. Each is most likely a slip.
func (r *Reader) unmatched(ctx context.Context, workspace string, where limit.Filter, each string) (warnings []string, err error) {
	seen := map[string]map[string]bool{}
	for name := range where {
		seen[name] = map[string]bool{}
	}
	if each != "" {
		seen[each] = map[string]bool{}
	}
	if len(seen) == 0 {
		return nil, nil
	}
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		v, labelOf := newView(tx, Query{Workspace: workspace, Until: math.MaxInt64}), map[string]dimension{}
		for name := range seen {
			labelOf[name] = labelNamed(name)
		}
		return v.scan(nil, func(l *line) {
			for name, values := range seen {
				if value := labelOf[name].value(l, &v.Query); value != "" && !values[value] && (len(values) == 0 || slices.Contains(where[name], value)) {
					values[strings.Clone(value)] = true
				}
			}
		})
	})
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		if len(seen[name]) == 0 {
			warnings = append(warnings, fmt.Sprintf("No call so far has the label %s; check its spelling.", name))
			continue
		}
		for _, value := range where[name] {
			if value != "" && !seen[name][value] {
				warnings = append(warnings, fmt.Sprintf("No call so far has %s=%s; `%s` lists the values.",
					name, value, limit.Command(workspace, "report", "", "--by", name)))
			}
		}
	}
	return warnings, err
}

// BudgetsAfterSetting is Budgets, with warnings about the filter of one of them.
func (r *Reader) BudgetsAfterSetting(ctx context.Context, workspace, name string, now time.Time) (Budgets, error) {
	all, err := r.Budgets(ctx, workspace, now)
	for _, b := range all.Budgets {
		if b.Name == name {
			where, _ := limit.ParseFilter(b.Where) // it was checked when it was set
			all.Warnings, err = r.unmatched(ctx, workspace, where, b.Each)
		}
	}
	return all, err
}
