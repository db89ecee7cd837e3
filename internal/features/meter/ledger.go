package meter

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// ledger is a workspace's caps, accounts and runs as one transaction sees them.
// Each is read once, changed in memory, and written by save.
//
// The first error of the database sticks, and reads then give zeros. Nothing
// that was worked out from those is kept, since save fails.
type ledger struct {
	tx        *store.Tx
	workspace string
	now       spend.Instant
	err       error

	store.Ledger
	settingsChanged bool

	runs     *runSet
	controls map[int64]*store.Control
	edited   map[int64]bool
	trees    map[int64]store.Outlay
	accounts map[store.Account]*account
	periods  map[*limit.Budget]period
	// unconfirmed has, by key, the calls whose difference is out of the accounts while they change.
	unconfirmed map[string]*store.Unconfirmed
	answers     map[alias]string
	caps        map[capPeriod]*capAccounts
}

type account struct{ amount, saved spend.Money }

func openLedger(tx *store.Tx, workspace string, now spend.Instant) *ledger {
	l := newLedger(tx, workspace, now)
	l.accounts, l.caps = map[store.Account]*account{}, map[capPeriod]*capAccounts{}
	l.periods = map[*limit.Budget]period{}
	if l.Ledger, l.err = tx.Ledger(workspace); l.err != nil {
		l.Ledger = store.Ledger{Policy: &limit.Policy{}}
	}
	return l
}

// continued returns a ledger for the very next transaction, which keeps the caps
// and the accounts that this one has saved.
func (l *ledger) continued(tx *store.Tx, now spend.Instant) *ledger {
	next := newLedger(tx, l.workspace, now)
	next.Ledger, next.periods = l.Ledger, l.periods
	next.accounts, next.caps = l.accounts, l.caps
	return next
}

func newLedger(tx *store.Tx, workspace string, now spend.Instant) *ledger {
	return &ledger{
		tx: tx, workspace: workspace, now: now, runs: newRunSet(tx, workspace),
		controls: map[int64]*store.Control{}, edited: map[int64]bool{}, trees: map[int64]store.Outlay{},
		answers: map[alias]string{}, unconfirmed: map[string]*store.Unconfirmed{},
	}
}

func (m *Meter) eachLedger(tx *store.Tx, visit func(*ledger) error) error {
	workspaces, err := tx.Ledgered()
	for i := 0; err == nil && i < len(workspaces); i++ {
		err = visit(openLedger(tx, workspaces[i], m.now()))
	}
	return err
}

func (l *ledger) note(err error) { l.err = cmp.Or(l.err, err) }

func (l *ledger) account(name store.Account) *account {
	a := l.accounts[name]
	if a == nil {
		amount, err := l.tx.Account(l.workspace, name)
		l.note(err)
		a = &account{amount, amount}
		l.accounts[name] = a
	}
	return a
}

// loadAccounts reads, in one go, those of some accounts that were not read before.
func (l *ledger) loadAccounts(names []store.Account) {
	var missing []string
	for _, name := range names {
		if l.accounts[name] == nil {
			l.accounts[name] = &account{}
			missing = append(missing, string(name))
		}
	}
	if missing != nil {
		l.note(l.tx.AccountsNamed(l.workspace, missing, func(name store.Account, amount spend.Money) {
			*l.accounts[name] = account{amount, amount}
		}))
	}
}

// control returns a run's control, to read. Most runs have a zero one.
func (l *ledger) control(run *store.Run) *store.Control {
	if l.controls[run.RowID] == nil {
		stored, err := l.tx.Controls([]int64{run.RowID})
		l.note(err)
		l.controls[run.RowID] = cmp.Or(stored[run.RowID], &store.Control{})
	}
	return l.controls[run.RowID]
}

// edit returns a run's control, to change.
func (l *ledger) edit(run *store.Run) *store.Control {
	l.edited[run.RowID] = true
	return l.control(run)
}

// run returns a run by its row, or nil.
func (l *ledger) run(rowID int64) *store.Run {
	if row := l.runs.byRowID[rowID]; row != nil {
		return row.Run
	} else if rowID == 0 {
		return nil
	}
	runs, err := l.runs.withRowIDs([]int64{rowID})
	l.note(err)
	if len(runs) == 0 {
		return nil
	}
	return runs[0]
}

// find returns a run by its key, or nil. Unlike the set's get, it makes none.
func (l *ledger) find(key spend.RunKey) *store.Run {
	l.note(l.runs.seek(key))
	if row := l.runs.byKey[key]; row != nil {
		return row.Run
	}
	return nil
}

// lineage returns a run and its ancestors, the root last.
func (l *ledger) lineage(run *store.Run) (line []*store.Run) {
	for ; run != nil && !slices.Contains(line, run); run = l.run(run.ParentRowID) {
		line = append(line, run)
	}
	return line
}

func (l *ledger) alert(a spend.Alert) {
	a.At = l.now
	_, err := l.tx.RaiseAlert(l.workspace, a)
	l.note(err)
}

func (l *ledger) save() error {
	if l.err != nil {
		return l.err
	}
	l.note(l.runs.save())
	for _, rowID := range slices.Sorted(maps.Keys(l.edited)) {
		l.note(l.tx.SaveControl(rowID, l.controls[rowID]))
	}
	clear(l.edited)
	changed := map[store.Account]spend.Money{}
	for name, a := range l.accounts {
		if a.amount != a.saved {
			changed[name] = a.amount
			a.saved = a.amount
		}
	}
	l.note(l.tx.SetAccounts(l.workspace, changed))
	if l.settingsChanged || l.Credits != nil && len(l.Credits.Fresh) > 0 {
		l.note(l.tx.SaveLedger(l.workspace, l.Ledger))
	}
	return l.err
}

// adopt keeps a call in the tree that its caller declared. When a client's own
// log or telemetry gives the call to a run of the client's, that run's root
// becomes a child of the declared one.
func (l *ledger) adopt(run *store.Run, call *spend.Call) {
	for i := range call.Merged {
		s := &call.Merged[i]
		if s.Source&(spend.Gateway|spend.API) == 0 || s.Run.Client != "" || s.Run == run.RunKey || s.Run.ID == s.Key {
			continue
		}
		line := l.lineage(run)
		declared := l.find(s.Run)
		if root := line[len(line)-1]; declared != nil && !root.Managed && !slices.Contains(l.lineage(declared), root) {
			root.Parent, root.ParentRowID = declared.RunKey, declared.RowID
		}
	}
}
