package meter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// maxRules bounds a workspace's budgets, and its rules of limits. Every call is
// held against each; a budget with Each serves any number of users.
const maxRules = 1000

// SetBudget makes a budget, or changes the one that has the name. change is
// given it as it is, with no period if it is new. What was spent earlier in the
// present period counts.
func (m *Meter) SetBudget(ctx context.Context, workspace, name string, change func(*limit.Budget) error) error {
	return m.post(ctx, workspace, func(p *posting) error {
		budgets := slices.Clone(p.Policy.Budgets)
		i := slices.IndexFunc(budgets, func(b limit.Budget) bool { return b.Name == name })
		if i < 0 {
			i = len(budgets)
			if i == maxRules {
				return wrong(ErrInvalid, "a workspace has at most %d budgets; one with --each serves every user or project", maxRules)
			}
			budgets = append(budgets, limit.Budget{Name: name})
		}
		b := &budgets[i]
		b.Where = maps.Clone(b.Where)
		if err := change(b); err != nil {
			return invalid(err)
		}
		if err := cmp.Or(invalid(b.Check()), p.checkFilter(b.Where)); err != nil {
			return err
		}
		b.From, _ = b.Span(p.now)
		p.setPolicy(limit.Policy{Budgets: budgets, Rules: p.Policy.Rules})
		p.recount(b)
		return nil
	})
}

// RemoveBudget removes a budget.
func (m *Meter) RemoveBudget(ctx context.Context, workspace, name string) error {
	return m.post(ctx, workspace, func(p *posting) error {
		budgets := slices.DeleteFunc(slices.Clone(p.Policy.Budgets), func(b limit.Budget) bool { return b.Name == name })
		if len(budgets) == len(p.Policy.Budgets) {
			return wrong(ErrNotFound, "no budget is named %q; `gasto budgets` lists them", name)
		}
		p.setPolicy(limit.Policy{Budgets: budgets, Rules: p.Policy.Rules})
		p.replaceAccounts(store.SpentUnder(name), nil)
		return nil
	})
}

// setPolicy also moves the reserves of open runs under the caps that now apply,
// and the holds of calls in flight under the budgets.
func (l *ledger) setPolicy(policy limit.Policy) {
	l.Policy, l.settingsChanged = &policy, true
	l.refileHolds(func(hold *store.Hold) *spend.Labels { return l.labelsOf(&hold.Sightings[0]) })
	l.recountUnconfirmed()
	open, err := l.tx.RunsOpen(l.workspace)
	l.note(err)
	l.runs.keep(open)
	for _, stored := range open {
		run := l.run(stored.RowID)
		control := l.edit(run)
		reserve := control.Reserve
		l.setAside(run, -reserve)
		control.Caps = nil
		for _, c := range l.ceilings(&run.Labels, l.lineage(run)[1:]) {
			control.Caps = append(control.Caps, c.name)
		}
		l.setAside(run, reserve)
	}
}

// labelsOf returns a call's labels, with its run's in the place of those that it lacks.
func (l *ledger) labelsOf(s *spend.Sighting) *spend.Labels {
	if alone(s) {
		return &s.Labels
	}
	if run := l.find(s.Run); run != nil {
		return new(s.Labels.Within(&run.Labels))
	}
	return &s.Labels
}

// refileHolds moves holds under the budgets that cover the labels given for
// them. One for which labelsFor returns nil stays as it is.
func (l *ledger) refileHolds(labelsFor func(*store.Hold) *spend.Labels) {
	holds, err := l.tx.Holds()
	l.note(err)
	for _, hold := range holds {
		if hold.Workspace != l.workspace || hold.Caps == nil || len(hold.Sightings) == 0 {
			continue
		}
		if labels := labelsFor(hold); labels != nil {
			l.claim(hold, -1)
			l.refile(hold, labels)
			l.claim(hold, 1)
			l.note(l.tx.RefileHold(hold))
		}
	}
}

// refile names the budgets that cover some labels among a hold's caps, in the
// place of those that it had.
func (l *ledger) refile(hold *store.Hold, labels *spend.Labels) {
	hold.Caps = slices.DeleteFunc(slices.Clone(hold.Caps), func(name store.CapName) bool { return name != store.CreditsCap && !name.OfRun() })
	labels = l.expectedLabels(labels)
	for i := range l.Policy.Budgets {
		b := &l.Policy.Budgets[i]
		if value, covered := b.Covers(labels); covered {
			hold.Caps = append(hold.Caps, store.BudgetCap(b.Name, value))
		}
	}
}

// period is one of a budget's.
type period struct{ start, end spend.Instant }

// periodOf remembers the last answer for each budget, as calendars are slow.
func (l *ledger) periodOf(b *limit.Budget, at spend.Instant) period {
	p := l.periods[b]
	if at < p.start || at >= p.end {
		p.start, p.end = b.Span(at)
		l.periods[b] = p
	}
	return p
}

// countBudgets follows a tally's changes in the budgets.
func (l *ledger) countBudgets(t *tally) {
	if len(l.Policy.Budgets) == 0 {
		return
	}
	// Changes that cancel out must not cross a threshold on their way.
	type place struct {
		quarter spend.Instant
		labels  spend.Labels
	}
	changes := map[place]spend.Money{}
	for key, change := range t.rollups {
		if run := l.run(key.RunRowID); run != nil && change.Cost != 0 {
			changes[place{key.Quarter, t.labelSets[key.LabelsID].Within(&run.Labels)}] += change.Cost
		}
	}
	for i := range l.Policy.Budgets {
		s := l.newSpending(&l.Policy.Budgets[i])
		for at, cost := range changes {
			s.add(at.quarter, &at.labels, cost)
		}
		s.apply()
	}
}

// relabel moves a run's calls and holds between budgets before its labels change, since
// they stand in for those that its calls lack.
func (l *ledger) relabel(run *store.Run, labels *spend.Labels) {
	isNew := run.Started == 0 && run.Totals.Cost == 0
	if isNew || run.Labels == *labels || !slices.ContainsFunc(l.Policy.Budgets, func(b limit.Budget) bool {
		return b.Distinguishes(&run.Labels, labels)
	}) {
		return
	}
	if l.account(store.CreditsCap.Held()).amount > 0 {
		l.refileHolds(func(hold *store.Hold) *spend.Labels {
			if hold.Sightings[0].Run != run.RunKey {
				return nil
			}
			return new(hold.Sightings[0].Labels.Within(labels))
		})
	}
	if run.Totals.Cost == 0 {
		return
	}
	for _, u := range l.uncount(l.tx.TakeUnconfirmedOfRun(run.RowID)) {
		l.count(u, labels)
	}
	calls, err := l.tx.Calls(run.RowID)
	l.note(err)
	for i := range l.Policy.Budgets {
		s := l.newSpending(&l.Policy.Budgets[i])
		for _, call := range calls {
			s.add(call.At, new(call.Labels.Within(&run.Labels)), -call.Cost)
			s.add(call.At, new(call.Labels.Within(labels)), call.Cost)
		}
		s.apply()
	}
}

// spending gathers spend under one budget, by period and value.
type spending struct {
	*ledger
	budget *limit.Budget
	sums   map[share]spend.Money
}

type share struct {
	period
	value string
}

func (l *ledger) newSpending(b *limit.Budget) spending {
	return spending{l, b, map[share]spend.Money{}}
}

func (s spending) add(at spend.Instant, labels *spend.Labels, cost spend.Money) {
	if value, covered := s.budget.Covers(labels); covered && at >= s.budget.From {
		s.sums[share{s.periodOf(s.budget, at), value}] += cost
	}
}

func (s spending) apply() {
	for part, cost := range s.sums {
		spent := s.account(store.Spent(s.budget.Name, part.start, part.value))
		spent.amount += cost
		s.warn(part, spent.amount-cost, spent.amount)
	}
}

// warn raises the alerts for the thresholds that the present period has passed.
func (s spending) warn(part share, before, after spend.Money) {
	b := s.budget
	if s.now < part.start || s.now >= part.end {
		return
	}
	for _, percent := range b.Crossed(before, after) {
		summary := fmt.Sprintf("The %s has passed %d%%: %s of %s %s.", b.Title(part.value), percent, after, b.Limit, b.Current())
		if out := limit.RunsOut(b.Limit, after, part.start, part.end, s.now); out > s.now {
			summary += " At this pace it runs out on " + out.Time().In(b.Zone.Location()).Format("2 Jan at 15:04") + "."
		}
		s.alert(spend.Alert{
			Key:  fmt.Sprintf("budget/%q/%q/%d/%d/%d", b.Name, part.value, part.start, b.Limit, percent),
			Kind: "budget", Summary: summary, Cost: after,
			Cure: "See why with `" + limit.Command(s.workspace, "why", "") + "`, or raise it with `" + limit.RaiseBudget(s.workspace, b, after) + "`.",
		})
	}
}

// counted sums a budget's spend anew from the stored rollups and runs. A damaged
// pack must not stop it, since new prices need it before a repair can begin.
func (l *ledger) counted(b *limit.Budget) spending {
	s, err := l.sumStretches(b)
	if errors.Is(err, store.ErrDamagedPack) {
		l.tx.ShunPacks()
		s, err = l.sumStretches(b)
	}
	l.note(err)
	return s
}

func (l *ledger) sumStretches(b *limit.Budget) (spending, error) {
	s := l.newSpending(b)
	runs := l.tx.NewRunIndex()
	var run store.Run
	return s, l.tx.EachStretch(l.workspace, b.From, math.MaxInt64, func(stretch *store.Stretch) error {
		runs.Expect(stretch)
		for _, r := range stretch.Rollups {
			if runs.Read(r.RunRowID, store.RunLabels, &run) {
				s.add(r.Quarter, new(stretch.Labels[r.LabelsID].Within(&run.Labels)), r.Totals.Cost)
			}
		}
		return runs.Err()
	})
}

func (s spending) accounts() map[store.Account]spend.Money {
	accounts := map[store.Account]spend.Money{}
	for part, cost := range s.sums {
		accounts[store.Spent(s.budget.Name, part.start, part.value)] = cost
	}
	return accounts
}

func (l *ledger) recount(b *limit.Budget) {
	s := l.counted(b)
	l.replaceAccounts(store.SpentUnder(b.Name), s.accounts())
	for part, cost := range s.sums {
		s.warn(part, 0, cost)
	}
}

// replaceAccounts makes the accounts under a prefix the given ones, and no others.
func (l *ledger) replaceAccounts(prefix store.Account, amounts map[store.Account]spend.Money) {
	stored, err := l.tx.Accounts(l.workspace, prefix)
	l.note(err)
	clear(l.caps)
	for name, amount := range stored {
		l.accounts[name] = &account{saved: amount}
	}
	for name, amount := range amounts {
		l.accounts[name] = &account{amount, stored[name]}
	}
}
