package report

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/bill"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/rules/statement"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Reconciliation sets the providers' statements beside what gasto metered.
type Reconciliation struct {
	Rows  []statement.Line `json:"rows"`
	Total statement.Split  `json:"total"`
	Added spend.Money      `json:"added_usd" doc:"What the statements add to the bill"`
	Cures []statement.Cure `json:"price_commands" doc:"What would close the gaps in rates"`
}

// Subscriptions returns the use that declared seats pay for.
func Subscriptions(declared bill.Declared) (all statement.Subscriptions) {
	for _, s := range declared.Subscriptions {
		all = append(all, statement.Subscription{Since: s.Term.Start, Until: s.Term.End, Covers: s.Covers})
	}
	return all
}

// Reconcile compares each day from a provider's first statement to its last. A
// day is in the period if its top-ups are.
func (r *Reader) Reconcile(ctx context.Context, q Query, book *price.Book, declared bill.Declared) (Reconciliation, error) {
	all := Reconciliation{Rows: []statement.Line{}, Cures: []statement.Cure{}}
	if len(q.Where) > 0 {
		return all, fault.Invalid("a statement is of a provider's whole account; ask without a filter, and with a key that has no labels")
	}
	err := r.db.Read(ctx, func(tx *store.Tx) error {
		days, err := tx.StatedDays(q.Workspace, 0, math.MaxInt64)
		if err != nil {
			return err
		}
		first := map[string]spend.Instant{}
		last := map[string]spend.Instant{}
		for _, d := range days {
			first[d.Provider] = spend.Earliest(first[d.Provider], d.Day)
			last[d.Provider] = d.Day
		}

		for _, provider := range slices.Sorted(maps.Keys(first)) {
			from := len(all.Rows)
			for day := first[provider]; day <= last[provider] && err == nil; day = day.Add(statement.Day) {
				if noon := statement.Noon(day); noon >= q.Since && noon < q.Until {
					err = all.addDay(tx, store.StatedDay{Workspace: q.Workspace, Provider: provider, Day: day}, book, Subscriptions(declared))
				}
			}
			all.Cures = append(all.Cures, statement.Cures(all.Rows[from:], book)...)
		}
		return err
	})
	for _, line := range all.Rows {
		all.Total.Add(line.Split)
	}
	slices.SortStableFunc(all.Rows, func(a, b statement.Line) int { return cmp.Compare(a.Day, b.Day) })
	return all, err
}

func (all *Reconciliation) addDay(tx *store.Tx, d store.StatedDay, book *price.Book, subscriptions statement.Subscriptions) error {
	key := statement.RunOf(d.Provider, d.Day)
	runs, err := tx.RunsNamed(d.Workspace, []string{key.ID})
	if err != nil {
		return err
	}
	var stated []spend.Sighting
	if i := slices.IndexFunc(runs, func(run *store.Run) bool { return run.RunKey == key }); i >= 0 {
		all.Added += runs[i].Totals.Cost
		if stated, _, err = tx.StatedRows(runs[i].RowID); err != nil {
			return err
		}
	}
	metered, err := tx.Metered(d, subscriptions, book)
	if err != nil {
		return err
	}
	lines := statement.Reconcile(d.Provider, d.Day, stated, metered, book)
	if slices.ContainsFunc(lines, func(l statement.Line) bool { return l.HasDollars && l.Difference != 0 }) {
		var typical map[string]*spend.Call
		typical, err = tx.TypicalCalls(d, book)
		for i := range lines {
			lines[i].NoteCall(typical[lines[i].Model])
		}
	}
	all.Rows = append(all.Rows, lines...)
	return err
}
