package meter

import (
	"maps"
	"reflect"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/credit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// audit works out the accounts and the credits' balance again. It leaves them
// corrected in memory, for a repair to save.
func (l *ledger) audit(audit *Audit) error {
	due := l.dueAccounts()
	stored, err := l.tx.Accounts(l.workspace, "")
	l.note(err)
	names := slices.Concat(slices.Collect(maps.Keys(due)), slices.Collect(maps.Keys(stored)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if due[name] != stored[name] {
			audit.fault("the account %q of workspace %s has %s, and should have %s", name, l.workspace, stored[name].Decimal(), due[name].Decimal())
		}
	}
	l.replaceAccounts("", due)
	if l.Credits != nil {
		l.auditCredits(audit)
	}
	return l.err
}

// dueAccounts sums the holds, the reserves and the budgets' spend.
func (l *ledger) dueAccounts() map[store.Account]spend.Money {
	due := map[store.Account]spend.Money{}
	holds, err := l.tx.Holds()
	l.note(err)
	for _, hold := range holds {
		if hold.Workspace != l.workspace {
			continue
		}
		for name, amount := range hold.Accounts {
			due[name] += amount
		}
	}
	unconfirmed, err := l.tx.Unconfirmed(l.workspace)
	l.note(err)
	for _, u := range unconfirmed {
		for name, amount := range u.Counted {
			due[name] += amount
		}
	}
	open, err := l.tx.RunsOpen(l.workspace)
	l.note(err)
	for _, run := range open {
		control := l.control(run)
		for _, name := range control.Caps {
			due[name.Reserved()] += control.Reserve
		}
	}
	for i := range l.Policy.Budgets {
		maps.Copy(due, l.counted(&l.Policy.Budgets[i]).accounts())
	}
	return due
}

func (l *ledger) auditCredits(audit *Audit) {
	var balance credit.Balance
	l.note(l.tx.EachEntry(l.workspace, func(e credit.Entry) error {
		if e.Number != balance.Entries+1 {
			audit.fault("the credits of workspace %s lack entry %d", l.workspace, balance.Entries+1)
		}
		balance.Apply(e)
		return nil
	}))
	stored := l.Credits.Balance
	if !balance.Sound() {
		audit.fault("the grants of workspace %s do not hold the %s that its entries leave", l.workspace, balance.Left())
	}
	if charged := audit.charged[l.workspace]; charged != balance.Consumed {
		audit.fault("the credits of workspace %s have paid %s dollars, and its calls were charged %s", l.workspace, balance.Consumed.Decimal(), charged.Decimal())
	}
	if len(balance.Grants)+len(stored.Grants) == 0 {
		stored.Grants = balance.Grants // none and an empty list are the same
	}
	if !reflect.DeepEqual(balance, stored) {
		audit.fault("the credits of workspace %s stand at %s, and their entries come to %s", l.workspace, stored.Left().Decimal(), balance.Left().Decimal())
		l.Credits.Balance, l.settingsChanged = balance, true
	}
}
