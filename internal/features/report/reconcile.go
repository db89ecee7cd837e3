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

// Reconciliation compares the providers' statements with what gasto metered.
type Reconciliation struct {
	Rows  []statement.Line `json:"rows"`
	Total statement.Split  `json:"total"`
	Added spend.Money      `json:"added_usd" doc:"What the statements add to the bill"`
	Cures []statement.Cure `json:"price_commands" doc:"What would close the gaps in rates"`
}

// Subscriptions returns the period of each declared subscription, and the usage that it covers.
func Subscriptions(declared bill.Declared) (all statement.Subscriptions) {
	for _, s := range declared.Subscriptions {
		all = append(all, statement.Subscription{Since: s.Term.Start, Until: s.Term.End, Covers: s.Covers})
	}
	return all
}

// Reconcile compares each day from a provider's first statement to its last. A day
// is in the query's period if its noon is, because its top-ups are booked at noon.
func (r *Reader) Reconcile(
	ctx context.Context, q Query, book *price.Book, declared bill.Declared,
) (Reconciliation, error) {
	all := Reconciliation{Rows: []statement.Line{}, Cures: []statement.Cure{}}
	if len(q.Where) > 0 {
		return all, fault.Invalid("a statement is of a provider's whole account; " + askUnfiltered)
	}
	subscriptions := Subscriptions(declared)
	err := r.db.Read(ctx, func(tx *store.Tx) error {
		days, err := tx.Statements().Days(q.Workspace, 0, math.MaxInt64)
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
					stated := store.StatementDay{Workspace: q.Workspace, Provider: provider, Day: day}
					err = all.addDay(tx, stated, book, subscriptions)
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

func (all *Reconciliation) addDay(
	tx *store.Tx, d store.StatementDay, book *price.Book, subscriptions statement.Subscriptions,
) error {
	run, err := RunByKey(tx, d.Workspace, statement.RunOf(d.Provider, d.Day))
	if err != nil {
		return err
	}
	var stated []spend.Sighting
	if run != nil {
		all.Added += run.Totals.Cost
		if stated, _, err = tx.Statements().Rows(run.RowID); err != nil {
			return err
		}
	}
	metered, err := tx.Statements().Metered(d, subscriptions, book)
	if err != nil {
		return err
	}
	lines := statement.Reconcile(d.Provider, d.Day, stated, metered, book)
	if slices.ContainsFunc(lines, func(l statement.Line) bool { return l.HasDollars && l.Difference != 0 }) {
		var typical map[string]*spend.Call
		typical, err = tx.Statements().TypicalCalls(d, book)
		for i := range lines {
			lines[i].NoteCall(typical[lines[i].Model])
		}
	}
	all.Rows = append(all.Rows, lines...)
	return err
}
