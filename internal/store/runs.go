package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Run is a run as it is stored, with the totals of its own calls.
type Run struct {
	spend.Run
	RowID, ParentRowID int64
	Workspace          string
	Totals             spend.Totals
	// Revision rises whenever one of the run's calls changes.
	Revision int64
}

// RowIDs returns the ids of runs' rows.
func RowIDs(runs []*Run) []int64 {
	ids := make([]int64, len(runs))
	for i, run := range runs {
		ids[i] = run.RowID
	}
	return ids
}

var (
	runColumns = slices.Concat([]string{
		"id", "workspace", "name", "client", "scope", "parent_id", "origin", "cause", "state", "error_code",
		"labels", "born_at", "started_at", "ended_at", "hidden_known", "managed", "agent", "revision",
	}, totalsColumns)
	selectRuns = "SELECT r." + strings.Join(runColumns, ", r.") +
		", COALESCE(p.name, ''), COALESCE(p.client, ''), COALESCE(p.scope, '')" +
		" FROM runs r LEFT JOIN runs p ON p.id = r.parent_id WHERE "
	// The key is left out, so that its index is left alone.
	updateRun = "UPDATE runs SET " + strings.Join(runColumns[runKeyColumns:], " = ?, ") + " = ? WHERE id = ?"
	// Most changes are only more calls, and touch no index at all.
	growRun = "UPDATE runs SET ended_at = ?, revision = ?, " + strings.Join(totalsColumns, " = ?, ") + " = ? WHERE id = ?"
)

const runKeyColumns = 5

// joinRuns always finds its run. It is an outer join so that no plan begins with all of the runs.
const joinRuns = " LEFT JOIN runs r ON r.id = "

func collectRuns(runs *[]*Run) (fields []any, collect func() error) {
	var row Run
	var trigger, state, labels, agent string
	var born, started, ended, hiddenKnown, managed int64
	fields = slices.Concat([]any{
		&row.RowID, &row.Workspace, &row.ID, &row.Client, &row.Scope, &row.ParentRowID, &row.Origin.ID, &trigger, &state,
		&row.ErrorCode, &labels, &born, &started, &ended, &hiddenKnown, &managed, &agent, &row.Revision,
	}, totalsFields(&row.Totals), []any{&row.Parent.ID, &row.Parent.Client, &row.Parent.Scope})
	return fields, func() error {
		run := row
		run.Trigger, run.State, run.Labels = spend.Trigger(trigger), spend.State(state), splitLabels(labels)
		run.Born = spend.Instant(born)
		run.Started = spend.Instant(started)
		run.Ended = spend.Instant(ended)
		run.HiddenKnown = hiddenKnown != 0
		run.Managed = managed != 0
		if run.Origin.ID != "" {
			run.Origin.Client = run.Client
		}
		*runs = append(*runs, &run)
		return nil
	}
}

func runsIn[T any](tx *Tx, condition string, values []T) (runs []*Run, err error) {
	fields, collect := collectRuns(&runs)
	err = eachIn(tx, selectRuns+condition+" IN", values, fields, collect)
	return runs, err
}

func (tx *Tx) runsWhere(condition string, args ...any) (runs []*Run, err error) {
	fields, collect := collectRuns(&runs)
	err = tx.each(selectRuns+condition, args, fields, collect)
	return runs, err
}

// Runs returns runs by their rows' ids.
func (tx *Tx) Runs(rowIDs []int64) ([]*Run, error) { return runsIn(tx, "r.id", rowIDs) }

// RunsNamed returns a workspace's runs that have any of these ids, of any client.
func (tx *Tx) RunsNamed(workspace string, ids []string) ([]*Run, error) {
	runs, err := tx.cachedRunsNamed(distinct(ids))
	return slices.DeleteFunc(runs, func(r *Run) bool { return r.Workspace != workspace }), err
}

// RunsStartingWith returns at most limit runs whose ids have a prefix, in order of id.
func (tx *Tx) RunsStartingWith(workspace, prefix string, limit int) ([]*Run, error) {
	return tx.runsWhere("r.name >= ? AND r.name < ? AND r.workspace = ? ORDER BY r.name LIMIT ?",
		prefix, prefix+"\U0010FFFF", workspace, limit)
}

// AppendNeighbours appends the ids just before and after one, of those with a prefix.
func (tx *Tx) AppendNeighbours(ids []string, workspace, id, prefix string) ([]string, error) {
	var name string
	found := func() error {
		ids = append(ids, name)
		return nil
	}
	err := tx.each("SELECT name FROM runs WHERE name >= ? AND name < ? AND workspace = ? ORDER BY name DESC LIMIT 1",
		[]any{prefix, id, workspace}, []any{&name}, found)
	if err == nil {
		err = tx.each("SELECT name FROM runs WHERE name > ? AND name < ? AND workspace = ? ORDER BY name LIMIT 1",
			[]any{id, prefix + "\U0010FFFF", workspace}, []any{&name}, found)
	}
	return ids, err
}

// AllRuns returns the runs of every workspace.
func (tx *Tx) AllRuns() ([]*Run, error) { return tx.runsWhere("r.id > 0") }

// Descendants returns every run below the given ones, parents before children.
func (tx *Tx) Descendants(rowIDs []int64) (all []*Run, err error) {
	seen := map[int64]bool{} // a damaged log could make a run its own ancestor
	for len(rowIDs) > 0 {
		for _, id := range rowIDs {
			seen[id] = true
		}
		children, err := runsIn(tx, "r.parent_id > 0 AND r.parent_id", rowIDs)
		if err != nil {
			return nil, err
		}
		rowIDs = nil
		for _, child := range children {
			if !seen[child.RowID] {
				all = append(all, child)
				rowIDs = append(rowIDs, child.RowID)
			}
		}
	}
	return all, nil
}

// NewRunRowID returns an id for a new run, which need not be stored at once.
func (tx *Tx) NewRunRowID() (id int64, err error) {
	id = tx.lastRunRowID + 1
	if id == 1 {
		id, err = tx.nextID("runs")
	}
	tx.lastRunRowID = id
	return id, err
}

// InsertRuns stores new runs.
func (tx *Tx) InsertRuns(runs ...*Run) error {
	values := make([]any, 0, min(len(runs), maxRows)*len(runColumns))
	for some := range slices.Chunk(runs, maxRows) {
		values = values[:0]
		for _, r := range some {
			delete(tx.runs.byName, r.ID)
			values = r.appendValues(values)
		}
		if err := tx.insertRows("runs", len(runColumns), values, ""); err != nil {
			return err
		}
	}
	return nil
}

// UpdateRun stores how a run has changed since it was stored.
func (tx *Tx) UpdateRun(stored, r *Run) error {
	if err := tx.spoil(runsSeries, r.RowID-r.RowID%blockRuns); err != nil {
		return err
	}
	grown := *stored
	grown.Ended = r.Ended
	grown.Revision = r.Revision
	grown.Totals = r.Totals
	if grown == *r {
		args := append(make([]any, 0, 3+len(totalsColumns)), int64(r.Ended), r.Revision)
		return cmp.Or(tx.noteGrown(r), tx.exec(growRun, append(appendTotals(args, r.Totals), r.RowID)...))
	}
	delete(tx.runs.byName, r.ID)
	return tx.exec(updateRun, append(r.appendValues(nil)[runKeyColumns:], r.RowID)...)
}

func (r *Run) appendValues(values []any) []any {
	return appendTotals(append(values,
		r.RowID, r.Workspace, r.ID, r.Client, r.Scope, r.ParentRowID, r.Origin.ID, string(r.Trigger), string(r.State),
		r.ErrorCode, joinLabels(&r.Labels), int64(r.Born), int64(r.Started), int64(r.Ended),
		flag(r.HiddenKnown), flag(r.Managed), r.Labels[spend.Agent], r.Revision,
	), r.Totals)
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// LatestRunsOf returns an agent's latest runs, the newest first.
func (tx *Tx) LatestRunsOf(workspace, agent string, limit int) ([]*Run, error) {
	return tx.runsWhere("r.workspace = ? AND r.agent = ? AND r.agent <> '' ORDER BY r.id DESC LIMIT ?", workspace, agent, limit)
}
