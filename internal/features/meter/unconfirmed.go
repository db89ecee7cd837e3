package meter

import (
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// A call whose final usage never came is booked at an estimate. It may have been
// billed more, so its caps also count the difference until a source corrects it.

// unconfirmedFor outlasts the longest period of a budget.
const unconfirmedFor = 32 * 24 * time.Hour

// expectUnconfirmed notes what a hold's call may have cost, if its usage is not
// final. It must come before the call is recorded.
func (l *ledger) expectUnconfirmed(hold *store.Hold) {
	if len(hold.Sightings) == 0 || hold.Sightings[0].Quality == spend.Final {
		return
	}
	u := &store.Unconfirmed{Workspace: l.workspace, Key: hold.Sightings[0].Key, Possible: hold.Amount, Worst: hold.Amount}
	if hold.Settled {
		u.Possible = hold.Possible
	}
	l.unconfirmed[u.Key] = u
}

// takeUnconfirmed takes a stored call's difference out of the caps, before the
// call changes.
func (l *ledger) takeUnconfirmed(call *spend.Call) {
	if call.Quality == spend.Final {
		return
	}
	for s := range call.Sightings {
		if s.Source != spend.Gateway {
			continue
		}
		for _, u := range l.uncount(l.tx.TakeUnconfirmedCall(l.workspace, s.Key)) {
			if l.unconfirmed[u.Key] == nil {
				l.unconfirmed[u.Key] = u
			}
		}
	}
}

// putUnconfirmed counts a changed call's difference, unless its usage is now final.
func (l *ledger) putUnconfirmed(run *store.Run, call *spend.Call) {
	if len(l.unconfirmed) == 0 || call.Quality == spend.Final {
		return
	}
	for s := range call.Sightings {
		if u := l.unconfirmed[s.Key]; u != nil && s.Source == spend.Gateway {
			delete(l.unconfirmed, s.Key)
			u.RunRowID, u.Labels, u.Booked = run.RowID, call.Labels, call.Cost
			u.At, u.Due = call.At, call.At.Add(unconfirmedFor)
			l.count(u, &run.Labels)
		}
	}
}

// count adds a call's difference to the accounts of its caps, and stores it.
// Every run above it gets an account, since any may be given a limit later.
func (l *ledger) count(u *store.Unconfirmed, runLabels *spend.Labels) {
	possible := max(u.Possible-u.Booked, 0)
	worst := max(u.Worst-u.Booked, 0)
	if max(possible, worst) == 0 {
		return
	}
	u.Counted = map[store.Account]spend.Money{}
	// Calls from before credits were on are not charged to them.
	if l.Credits != nil && u.At >= l.Credits.Since {
		u.Counted[store.CreditsCap.Unconfirmed(0)] = possible
	}
	for _, run := range l.lineage(l.run(u.RunRowID)) {
		u.Counted[store.RunCap(run.RowID).Unconfirmed(0)] = possible
	}
	labels := u.Labels.Within(runLabels)
	for i := range l.Policy.Budgets {
		b := &l.Policy.Budgets[i]
		value, covered := b.Covers(&labels)
		if !covered {
			continue
		}
		name := store.BudgetCap(b.Name, value).Unconfirmed(l.periodOf(b, u.At).start)
		u.Counted[name] = possible
		if b.Strict {
			u.Counted[name] = max(possible, worst)
		}
	}
	for name, amount := range u.Counted {
		l.account(name).amount += amount
	}
	l.note(l.tx.SaveUnconfirmed(u))
}

// uncount takes calls that have left the database out of the accounts.
func (l *ledger) uncount(taken []*store.Unconfirmed, err error) []*store.Unconfirmed {
	l.note(err)
	for _, u := range taken {
		for name, amount := range u.Counted {
			l.account(name).amount -= amount
		}
	}
	return taken
}

// recountUnconfirmed moves the differences under the budgets that now cover them.
func (l *ledger) recountUnconfirmed() {
	for _, u := range l.uncount(l.tx.TakeUnconfirmed(l.workspace)) {
		if run := l.run(u.RunRowID); run != nil {
			l.count(u, &run.Labels)
		}
	}
}

// lapseUnconfirmed stops counting the calls that are due.
func (ps postings) lapseUnconfirmed(now spend.Instant) error {
	due, err := ps.tx.TakeUnconfirmedDue(now)
	for _, u := range due {
		ps.in(u.Workspace).uncount([]*store.Unconfirmed{u}, nil)
	}
	return err
}
