package meter

import (
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// boundless is the limit of a cap that only keeps count.
const boundless = spend.Money(math.MaxInt64 / 2)

// ceiling is a cap that applies to a call or a run. It is a budget's, a run's,
// or else the credits'.
type ceiling struct {
	name store.CapName
	limit.Cap
	budget *limit.Budget
	value  string
	start  spend.Instant // of the budget's period
	run    *store.Run
}

// tree returns the outlay of a run and all below it, as its limits count it.
func (l *ledger) tree(run *store.Run) store.Outlay {
	outlay, known := l.trees[run.RowID]
	if !known {
		stored, err := l.tx.TreeOutlay(run.RowID)
		l.note(err)
		outlay = stored.Minus(store.Outlay{Cost: l.control(run).CarriedCost, Calls: l.control(run).CarriedCalls})
		l.trees[run.RowID] = outlay
	}
	return outlay
}

// ceilings returns every cap on spend with these labels in these runs.
func (l *ledger) ceilings(labels *spend.Labels, line []*store.Run) []ceiling {
	all := make([]ceiling, 1, 4)
	all[0] = ceiling{name: store.CreditsCap, Cap: limit.Cap{Limit: boundless}}
	l.advanceCredits()
	if l.Credits != nil {
		all[0].Limit = l.Credits.Left()
	}
	for i := range l.Policy.Budgets {
		b := &l.Policy.Budgets[i]
		if value, covered := b.Covers(labels); covered {
			all = append(all, ceiling{
				name: store.BudgetCap(b.Name, value), Cap: limit.Cap{Limit: b.Limit, Strict: b.Strict},
				budget: b, value: value, start: l.periodOf(b, l.now).start,
			})
		}
	}
	all = append(all, l.runCeilings(line)...)
	for i := range all {
		if c := &all[i]; c.Limit != boundless {
			l.accountsOf(c).fill(&c.Cap)
		}
	}
	return all
}

// capPeriod is a cap in one of its periods.
type capPeriod struct {
	name  store.CapName
	start spend.Instant
}

// capAccounts are a cap's accounts. Only a budget has one for what is spent.
type capAccounts struct{ spent, unconfirmed, reserved, held, overdrawn *account }

// accountsOf finds a cap's accounts once for all the calls of a transaction.
func (l *ledger) accountsOf(c *ceiling) *capAccounts {
	key := capPeriod{c.name, c.start}
	if known := l.caps[key]; known != nil {
		return known
	}
	names := []store.Account{c.name.Unconfirmed(c.start), c.name.Reserved(), c.name.Held(), c.name.Overdrawn()}
	if c.budget != nil {
		names = append(names, store.Spent(c.budget.Name, c.start, c.value))
	}
	l.loadAccounts(names)
	found := &capAccounts{unconfirmed: l.accounts[names[0]], reserved: l.accounts[names[1]], held: l.accounts[names[2]], overdrawn: l.accounts[names[3]]}
	if c.budget != nil {
		found.spent = l.accounts[names[4]]
	}
	l.caps[key] = found
	return found
}

func (a *capAccounts) fill(c *limit.Cap) {
	if a.spent != nil {
		c.Spent = a.spent.amount
	}
	c.Unconfirmed, c.Reserved = a.unconfirmed.amount, a.reserved.amount
	c.Held, c.Overdrawn = a.held.amount, a.overdrawn.amount
}

// runCeilings returns the caps of those of the runs whose cost or calls are limited.
func (l *ledger) runCeilings(line []*store.Run) (all []ceiling) {
	limits := l.limits(line)
	for i, run := range line {
		if cost := limits[i:].Limit(limit.MaxCost); cost != limit.None || limits[i:].Limit(limit.MaxCalls) != limit.None {
			all = append(all, ceiling{
				name: store.RunCap(run.RowID), Cap: limit.Cap{Limit: min(spend.Money(cost), boundless), Spent: l.tree(run).Cost}, run: run,
			})
		}
	}
	return all
}

// coverHolds puts the calls in flight under the limits that their runs have
// come by since they were admitted.
func (l *ledger) coverHolds() {
	holds, err := l.tx.Holds()
	l.note(err)
	for _, hold := range holds {
		if hold.Workspace != l.workspace || hold.Caps == nil || len(hold.Sightings) == 0 || alone(&hold.Sightings[0]) {
			continue
		}
		newer := store.Hold{ID: hold.ID, Amount: hold.Amount, Calls: hold.Calls}
		for _, c := range l.runCeilings(l.lineage(l.find(hold.Sightings[0].Run))) {
			if !slices.Contains(hold.Caps, c.name) {
				newer.Caps = append(newer.Caps, c.name)
			}
		}
		if newer.Caps != nil {
			l.claim(&newer, 1)
			hold.Caps = append(hold.Caps, newer.Caps...)
			l.note(l.tx.RefileHold(hold))
		}
	}
}

// obstacle is a refusal, with the run that it stops if it is a limit of one's.
type obstacle struct {
	*limit.Refusal
	run *store.Run
}

// fit holds a cost against caps, all in one step. It returns their names, or
// the worst of what stands in the way.
func (l *ledger) fit(ceilings []ceiling, cost limit.Cost) (names []store.CapName, o obstacle) {
	worst, blocker := limit.Fits, 0
	for i, c := range ceilings {
		if verdict := c.Fit(cost); verdict > worst {
			worst, blocker = verdict, i
		}
		names = append(names, c.name)
	}
	switch c := &ceilings[blocker]; {
	case worst <= limit.Overdraws:
		return names, o
	case c.budget != nil:
		o.Refusal = limit.BudgetRefusal(l.workspace, c.budget, c.value, c.Cap, cost)
	case c.run != nil:
		o = obstacle{limit.CostRefusal(l.workspace, c.run.ID, c.Cap, cost), c.run}
	default:
		o.Refusal = limit.CreditsRefusal(l.workspace, c.Cap, cost)
	}
	o.Busy = worst == limit.MustWait
	return nil, o
}

// overdrawn returns the caps that a cost overdraws.
func overdrawn(ceilings []ceiling, cost limit.Cost) (names []store.CapName) {
	for i := range ceilings {
		if ceilings[i].Fit(cost) == limit.Overdraws {
			names = append(names, ceilings[i].name)
		}
	}
	return names
}

// setAside changes a run's reserve, and what it has reserved under its caps.
func (l *ledger) setAside(run *store.Run, change spend.Money) {
	control := l.edit(run)
	control.Reserve += change
	for _, name := range control.Caps {
		l.account(name.Reserved()).amount += change
	}
}

// borrow takes up to an amount out of runs' reserves, the nearest run's first,
// so that what a call or a child sets aside is not set aside twice.
func (l *ledger) borrow(line []*store.Run, amount spend.Money) (loans []store.Loan) {
	for _, run := range line {
		if !run.Managed || amount == 0 {
			continue
		}
		if lent := min(amount, l.control(run).Reserve); lent > 0 {
			l.setAside(run, -lent)
			loans = append(loans, store.Loan{From: run.RowID, Amount: lent})
			amount = amount - lent
		}
	}
	return loans
}

// giveBack returns up to an amount to those of the lenders that have not ended.
func (l *ledger) giveBack(loans []store.Loan, amount spend.Money) {
	for _, loan := range loans {
		if lender := l.run(loan.From); lender != nil && !lender.State.Ended() && amount > 0 {
			l.setAside(lender, min(amount, loan.Amount))
			amount -= min(amount, loan.Amount)
		}
	}
}

// reserve sets a run's estimate aside, if it can be paid for.
func (l *ledger) reserve(line []*store.Run) *limit.Refusal {
	run, control := line[0], l.edit(line[0])
	if run.Started < l.now { // it made calls before it was declared
		l.coverHolds()
	}
	loans := l.borrow(line[1:], control.Estimate)
	// A run with no estimate still needs something to be left.
	need := max(control.Estimate, 1)
	caps, o := l.fit(l.ceilings(&run.Labels, line[1:]), limit.Cost{Worst: need, Expected: need})
	if o.Refusal != nil {
		l.giveBack(loans, boundless)
		return o.Refusal
	}
	control.Caps, control.Loans = caps, loans
	l.setAside(run, control.Estimate)
	return nil
}

// release frees what is left of a run's reserve.
func (l *ledger) release(run *store.Run) {
	control := l.edit(run)
	l.giveBack(control.Loans, control.Reserve)
	l.setAside(run, -control.Reserve)
	control.Loans = nil
}

// claim adds a hold to what is held under its caps, or with a sign of -1 takes it out.
func (l *ledger) claim(h *store.Hold, sign spend.Money) {
	for name, amount := range h.Accounts {
		l.account(name).amount += sign * amount
	}
}
