package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// maxRules bounds a workspace's budgets, and its rules of limits. Every call is
// checked against each. One budget with Each serves any number of users.
const maxRules = 1000

// SetBudget makes a budget, or changes the one that has the name. change is
// given it as it is, with no period if it is new. What was spent earlier in the
// present period counts.
func (l *Ledger) SetBudget(ctx context.Context, workspace, name string, change func(*limit.Budget) error) error {
	return l.post(ctx, workspace, func(p *posting) error {
		budgets := slices.Clone(p.Policy.Budgets)
		i := slices.IndexFunc(budgets, func(b limit.Budget) bool { return b.Name == name })
		if i < 0 {
			i = len(budgets)
			if i == maxRules {
				return fault.Invalid("a workspace has at most %d budgets; one with --each serves every user or project", maxRules)
			}
			budgets = append(budgets, limit.Budget{Name: name})
		}
		b := &budgets[i]
		b.Where = maps.Clone(b.Where)
		if err := change(b); err != nil {
			return fault.AsInvalid(err)
		}
		if err := cmp.Or(fault.AsInvalid(b.Check()), p.checkFilter(b.Where)); err != nil {
			return err
		}
		b.From, _ = b.Span(p.Now)
		p.setPolicy(limit.Policy{Budgets: budgets, Rules: p.Policy.Rules})
		p.recount(b)
		return nil
	})
}

// RemoveBudget removes a budget.
func (l *Ledger) RemoveBudget(ctx context.Context, workspace, name string) error {
	return l.post(ctx, workspace, func(p *posting) error {
		budgets := slices.DeleteFunc(slices.Clone(p.Policy.Budgets), func(b limit.Budget) bool { return b.Name == name })
		if len(budgets) == len(p.Policy.Budgets) {
			return fault.NotFound("no budget is named %q; `gasto budgets` lists them", name)
		}
		p.setPolicy(limit.Policy{Budgets: budgets, Rules: p.Policy.Rules})
		p.replaceAccounts(store.SpentPrefix(name), nil)
		return nil
	})
}

// setPolicy replaces the budgets and the rules of limits. It moves the holds, the
// unconfirmed costs and the reserves of open runs to the caps that now apply.
func (p *posting) setPolicy(policy limit.Policy) {
	p.Policy = &policy
	p.settingsChanged = true
	p.reassignHolds(func(hold *store.Hold) *spend.Labels { return p.labelsOf(&hold.Sightings[0]) })
	p.recountUnconfirmed()
	open, err := p.Tx.Controls().OpenRuns(p.Workspace)
	p.NoteError(err)
	p.Runs.Track(open)
	for _, stored := range open {
		run := p.Run(stored.RowID)
		control := p.editControl(run)
		reserve := control.Reserve
		p.changeReserve(run, -reserve)
		control.Caps = nil
		for _, c := range p.capsFor(&run.Labels, p.Lineage(run)[1:]) {
			control.Caps = append(control.Caps, c.name)
		}
		p.changeReserve(run, reserve)
	}
}

// labelsOf returns a call's labels, with its run's in the place of those that it lacks.
func (a *accounts) labelsOf(s *spend.Sighting) *spend.Labels {
	if namesNoRun(s) {
		return &s.Labels
	}
	if run := a.FindRun(s.Run); run != nil {
		return new(s.Labels.Inherit(&run.Labels))
	}
	return &s.Labels
}

// reassignHolds moves each hold to the budgets that cover the labels from labelsFor. If
// that returns nil, the hold stays as it is.
func (a *accounts) reassignHolds(labelsFor func(*store.Hold) *spend.Labels) {
	holds, err := a.Tx.Holds().List()
	a.NoteError(err)
	for _, hold := range holds {
		if hold.Workspace != a.Workspace || hold.Caps == nil || len(hold.Sightings) == 0 {
			continue
		}
		if labels := labelsFor(hold); labels != nil {
			a.subtractHeld(hold)
			a.assignBudgets(hold, labels)
			a.addHeld(hold)
			a.NoteError(a.Tx.Holds().SaveChangedCaps(hold))
		}
	}
}

// assignBudgets replaces the budgets among a hold's caps with those that cover some labels.
func (a *accounts) assignBudgets(hold *store.Hold, labels *spend.Labels) {
	isBudget := func(name store.CapName) bool { return name != store.CreditsCap && !name.OfRun() }
	hold.Caps = slices.DeleteFunc(slices.Clone(hold.Caps), isBudget)
	labels = a.expectedLabels(labels)
	for i := range a.Policy.Budgets {
		b := &a.Policy.Budgets[i]
		if value, covered := b.Covers(labels); covered {
			hold.Caps = append(hold.Caps, store.BudgetCap(b.Name, value))
		}
	}
}
