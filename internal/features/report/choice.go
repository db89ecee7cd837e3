package report

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// anyWait stands for every state in which a run waits.
const anyWait = "waiting"

// RunChoice narrows and orders a list of runs.
type RunChoice struct {
	// Owner keeps to the runs that the agent key of this name started.
	Owner string
	// State is one of RunStates, or empty for all.
	State string
	// ByCost puts the dearest tree first, in the place of the latest run.
	ByCost bool
	// Band keeps to the runs in a Spread's band of this name.
	Band string
	// IDs, unless it is nil, keeps to the runs that have one of these.
	IDs  map[string]bool
	Page Page
	// declared keeps to the runs that a caller started.
	declared bool
}

// RunStates returns what runs can be chosen by.
func RunStates() []string {
	names := []string{anyWait}
	for _, state := range spend.States {
		names = append(names, string(state))
	}
	return names
}

// OwnerFor returns the owner to whose runs a key is kept, or "" if it reads all.
func OwnerFor(key *access.Key) string {
	if access.Read.MetBy(key.Role) {
		return ""
	}
	return key.Name
}

func (c RunChoice) check() error {
	if c.State != "" && !slices.Contains(RunStates(), c.State) {
		return fault.Invalid("%.40q is not a state; use one of %v", c.State, RunStates())
	}
	return nil
}

// admits reports whether a choice keeps a run, of which the outline has been read.
func (v *View) admits(c *RunChoice, run *store.Run, bands *Spread) bool {
	if c.State != "" {
		if state := run.StateAt(spend.InstantOf(v.Now)); c.State != string(state) && (c.State != anyWait || !state.Waits()) {
			return false
		}
	}
	return (run.Managed || !c.declared) &&
		(c.Band == "" || v.Index.Read(run.RowID, store.RunTotals, run) && bands.inBand(c.Band, &run.Totals)) &&
		(c.IDs == nil || v.Index.Read(run.RowID, store.RunNames, run) && c.IDs[run.ID])
}

// needsControls says that the runs' own rows do not tell which are on the page.
func (c RunChoice) needsControls() bool { return c.Owner != "" || c.byWait() }

func (c RunChoice) byWait() bool {
	return !c.ByCost && (c.State == anyWait || spend.State(c.State).Waits())
}

// longestWaitFirst puts first of all those that have waited too long.
func longestWaitFirst(runs []Run) {
	overdue := map[bool]int{true: 1}
	slices.SortStableFunc(runs, func(a, b Run) int {
		return cmp.Or(overdue[b.Overdue]-overdue[a.Overdue], a.WaitingSince.Compare(b.WaitingSince))
	})
}

// OwnedBy keeps the runs that an agent key started, or all if there is no owner.
func OwnedBy(tx *store.Tx, owner string, runs []*store.Run) ([]*store.Run, error) {
	if owner == "" {
		return runs, nil
	}
	controls, err := tx.Controls(store.RowIDs(runs))
	return slices.DeleteFunc(runs, func(run *store.Run) bool {
		return controls[run.RowID] == nil || controls[run.RowID].Owner != owner
	}), err
}
