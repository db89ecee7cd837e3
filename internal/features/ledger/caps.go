package ledger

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
func (a *accounts) tree(run *store.Run) store.Outlay {
	outlay, known := a.trees[run.RowID]
	if !known {
		stored, err := a.Tx.TreeOutlay(run.RowID)
		a.Note(err)
		outlay = stored.Minus(store.Outlay{Cost: a.control(run).CarriedCost, Calls: a.control(run).CarriedCalls})
		a.trees[run.RowID] = outlay
	}
	return outlay
}

// ceilings returns every cap on spend with these labels in these runs.
func (a *accounts) ceilings(labels *spend.Labels, line []*store.Run) []ceiling {
	all := make([]ceiling, 1, 4)
	all[0] = ceiling{name: store.CreditsCap, Cap: limit.Cap{Limit: boundless}}
	a.advanceCredits()
	if a.Credits != nil {
		all[0].Limit = a.Credits.Left()
	}
	for i := range a.Policy.Budgets {
		b := &a.Policy.Budgets[i]
		if value, covered := b.Covers(labels); covered {
			all = append(all, ceiling{
				name: store.BudgetCap(b.Name, value), Cap: limit.Cap{Limit: b.Limit, Strict: b.Strict},
				budget: b, value: value, start: a.periodOf(b, a.Now).start,
			})
		}
	}
	all = append(all, a.runCeilings(line)...)
	for i := range all {
		if c := &all[i]; c.Limit != boundless {
			a.accountsOf(c).fill(&c.Cap)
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
func (a *accounts) accountsOf(c *ceiling) *capAccounts {
	key := capPeriod{c.name, c.start}
	if known := a.caps[key]; known != nil {
		return known
	}
	names := []store.Account{c.name.Unconfirmed(c.start), c.name.Reserved(), c.name.Held(), c.name.Overdrawn()}
	if c.budget != nil {
		names = append(names, store.Spent(c.budget.Name, c.start, c.value))
	}
	a.loadAccounts(names)
	found := &capAccounts{unconfirmed: a.balances[names[0]], reserved: a.balances[names[1]], held: a.balances[names[2]], overdrawn: a.balances[names[3]]}
	if c.budget != nil {
		found.spent = a.balances[names[4]]
	}
	a.caps[key] = found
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
func (a *accounts) runCeilings(line []*store.Run) (all []ceiling) {
	limits := a.limits(line)
	for i, run := range line {
		if cost := limits[i:].Limit(limit.MaxCost); cost != limit.None || limits[i:].Limit(limit.MaxCalls) != limit.None {
			all = append(all, ceiling{
				name: store.RunCap(run.RowID), Cap: limit.Cap{Limit: min(spend.Money(cost), boundless), Spent: a.tree(run).Cost}, run: run,
			})
		}
	}
	return all
}

// coverHolds puts the calls in flight under the limits that their runs have
// come by since they were admitted.
func (a *accounts) coverHolds() {
	holds, err := a.Tx.Holds()
	a.Note(err)
	for _, hold := range holds {
		if hold.Workspace != a.Workspace || hold.Caps == nil || len(hold.Sightings) == 0 || alone(&hold.Sightings[0]) {
			continue
		}
		newer := store.Hold{ID: hold.ID, Amount: hold.Amount, Calls: hold.Calls}
		for _, c := range a.runCeilings(a.Lineage(a.FindRun(hold.Sightings[0].Run))) {
			if !slices.Contains(hold.Caps, c.name) {
				newer.Caps = append(newer.Caps, c.name)
			}
		}
		if newer.Caps != nil {
			a.claim(&newer, 1)
			hold.Caps = append(hold.Caps, newer.Caps...)
			a.Note(a.Tx.RefileHold(hold))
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
func (a *accounts) fit(ceilings []ceiling, cost limit.Cost) (names []store.CapName, o obstacle) {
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
		o.Refusal = limit.BudgetRefusal(a.Workspace, c.budget, c.value, c.Cap, cost)
	case c.run != nil:
		o = obstacle{limit.CostRefusal(a.Workspace, c.run.ID, c.Cap, cost), c.run}
	default:
		o.Refusal = limit.CreditsRefusal(a.Workspace, c.Cap, cost)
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
func (a *accounts) setAside(run *store.Run, change spend.Money) {
	control := a.edit(run)
	control.Reserve += change
	for _, name := range control.Caps {
		a.account(name.Reserved()).amount += change
	}
}

// borrow takes up to an amount out of runs' reserves, the nearest run's first,
// so that what a call or a child sets aside is not set aside twice.
func (a *accounts) borrow(line []*store.Run, amount spend.Money) (loans []store.Loan) {
	for _, run := range line {
		if !run.Managed || amount == 0 {
			continue
		}
		if lent := min(amount, a.control(run).Reserve); lent > 0 {
			a.setAside(run, -lent)
			loans = append(loans, store.Loan{From: run.RowID, Amount: lent})
			amount = amount - lent
		}
	}
	return loans
}

// giveBack returns up to an amount to those of the lenders that have not ended.
func (a *accounts) giveBack(loans []store.Loan, amount spend.Money) {
	for _, loan := range loans {
		if lender := a.Run(loan.From); lender != nil && !lender.State.Ended() && amount > 0 {
			a.setAside(lender, min(amount, loan.Amount))
			amount -= min(amount, loan.Amount)
		}
	}
}

// reserve sets a run's estimate aside, if it can be paid for.
func (a *accounts) reserve(line []*store.Run) *limit.Refusal {
	run, control := line[0], a.edit(line[0])
	if run.Started < a.Now { // it made calls before it was declared
		a.coverHolds()
	}
	loans := a.borrow(line[1:], control.Estimate)
	// A run with no estimate still needs something to be left.
	need := max(control.Estimate, 1)
	caps, o := a.fit(a.ceilings(&run.Labels, line[1:]), limit.Cost{Worst: need, Expected: need})
	if o.Refusal != nil {
		a.giveBack(loans, boundless)
		return o.Refusal
	}
	control.Caps, control.Loans = caps, loans
	a.setAside(run, control.Estimate)
	return nil
}

// release frees what is left of a run's reserve.
func (a *accounts) release(run *store.Run) {
	control := a.edit(run)
	a.giveBack(control.Loans, control.Reserve)
	a.setAside(run, -control.Reserve)
	control.Loans = nil
}

// claim adds a hold to what is held under its caps, or with a sign of -1 takes it out.
func (a *accounts) claim(h *store.Hold, sign spend.Money) {
	for name, amount := range h.Accounts {
		a.account(name).amount += sign * amount
	}
}

func (a *accounts) limits(line []*store.Run) limit.Lineage {
	lineage := make(limit.Lineage, len(line))
	for i, run := range line {
		lineage[i] = a.control(run).Member(a.Policy, run)
	}
	return lineage
}
