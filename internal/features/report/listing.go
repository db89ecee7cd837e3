package report

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// ShortIDLength is the least that a shortened id keeps.
const ShortIDLength = 8

// RunList is a page of a list of runs.
type RunList struct {
	Runs []Run `json:"runs"`
	// Count is that of the runs on all pages.
	Count int `json:"count"`
	// Similar has what a shortened id must be told from, beyond the page's own.
	Similar []string `json:"similar_ids,omitempty"`
}

// ChosenRuns lists the runs that have spend which the query selects, and those
// that spent nothing themselves but were declared, failed or delegated.
func (r *Reader) ChosenRuns(ctx context.Context, q Query, choice RunChoice) (list RunList, err error) {
	if choice.Owner != "" {
		// The owner narrows more, and a key that has made no call yet is no attribute.
		q.Where = maps.Clone(q.Where)
		delete(q.Where, access.KeyAttribute)
	}
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		v := NewView(tx, q)
		costs, err := v.costsByRun()
		if err != nil {
			return err
		}
		lists, err := v.runLists(costs, choice)
		if err != nil {
			return err
		}
		// Which ids there are beyond their own is not for owners to know.
		list = lists[0]
		if len(list.Runs) == list.Count || choice.Owner != "" {
			return nil
		}
		for _, run := range list.Runs {
			if id := []rune(run.ID); len(id) > ShortIDLength && err == nil {
				list.Similar, err = tx.AppendNeighbours(list.Similar, q.Workspace, run.ID, string(id[:ShortIDLength]))
			}
		}
		return err
	})
	return list, err
}

// RunsSurvey is a Spread, a report by model and some lists of runs.
type RunsSurvey struct {
	Spread  *Spread
	ByModel *Table
	Lists   []RunList
}

// SurveyRuns answers all that for the price of one.
func (r *Reader) SurveyRuns(ctx context.Context, q Query, choices ...RunChoice) (s RunsSurvey, err error) {
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		v := NewView(tx, q)
		whole := newGrouping(&q)
		byModel := newGrouping(&q, "model")
		costs, err := v.costsByRun(whole, byModel)
		if err != nil {
			return err
		}
		s.Spread = v.spreadOf(costs)
		s.ByModel = byModel.table(whole.total(), Page{})
		s.Lists, err = v.runLists(costs, choices...)
		return err
	})
	return s, err
}

func (v *View) runLists(costs *ByRun[selectedCost], choices ...RunChoice) (lists []RunList, err error) {
	for _, choice := range choices {
		if err := choice.check(); err != nil {
			return nil, err
		}
	}
	for _, l := range v.shortlists(costs, choices) {
		list, err := v.runList(l)
		if err != nil {
			return nil, err
		}
		lists = append(lists, list)
	}
	return lists, v.Index.Err()
}

// selectRuns returns the runs that ChosenRuns would list on all pages.
func (v *View) selectRuns(choice RunChoice) ([]*store.Run, error) {
	costs, err := v.costsByRun()
	if err != nil {
		return nil, err
	}
	return v.wholeRuns(v.shortlists(costs, []RunChoice{choice})[0].sorted()), v.Index.Err()
}

// listed is what a list of runs is ordered by.
type listed struct {
	rowID    int64
	treeCost spend.Money // zero unless the order is by cost
	ended    spend.Instant
}

// shortlist has the runs that may be on a choice's page, of count in all.
type shortlist struct {
	RunChoice
	leaders[listed]
	count int
}

func (v *View) shortlists(spent *ByRun[selectedCost], choices []RunChoice) (lists []*shortlist) {
	for _, choice := range choices {
		l := &shortlist{RunChoice: choice, leaders: leaders[listed]{most: math.MaxInt, compare: v.inListOrder()}}
		if !choice.needsControls() {
			l.most = choice.Page.end(math.MaxInt)
		}
		lists = append(lists, l)
	}
	f := v.survey()
	if slices.ContainsFunc(choices, func(c RunChoice) bool { return c.ByCost }) {
		v.priceTrees(f)
	}
	var run store.Run
	bands := newSpread()
	for rowID := range f.met.All() {
		if !v.Index.Read(rowID, store.RunOutline, &run) || !spent.At(rowID).any && !v.listsIdle(&run, *f.delegated.At(rowID)) {
			continue
		}
		for _, l := range lists {
			if !v.admits(&l.RunChoice, &run, bands) {
				continue
			}
			next := listed{rowID: rowID, ended: run.Ended}
			l.count++
			if l.ByCost {
				next.treeCost = *f.treeCosts.At(rowID)
			}
			l.offer(next)
		}
	}
	return lists
}

// runList reads and publishes the runs of a page, and no more than it must.
func (v *View) runList(l *shortlist) (RunList, error) {
	if !l.needsControls() {
		runs, err := v.Publish(v.wholeRuns(cut(l.sorted(), l.Page)))
		return RunList{Runs: runs, Count: l.count}, err
	}
	owned, err := OwnedBy(v.Tx, l.Owner, v.wholeRuns(l.sorted()))
	if err != nil {
		return RunList{}, err
	}
	runs, err := v.Publish(owned)
	if l.byWait() {
		longestWaitFirst(runs)
	}
	return RunList{Runs: cut(runs, l.Page), Count: len(runs)}, err
}

func (v *View) wholeRuns(all []listed) (runs []*store.Run) {
	for _, run := range all {
		runs = append(runs, v.LoadRun(run.rowID))
	}
	return runs
}

func (v *View) inListOrder() func(a, b listed) int {
	var one, other store.Run
	return func(a, b listed) int {
		if order := cmp.Or(cmp.Compare(b.treeCost, a.treeCost), cmp.Compare(b.ended, a.ended)); order != 0 {
			return order
		}
		v.Index.Read(a.rowID, store.RunNames, &one)
		v.Index.Read(b.rowID, store.RunNames, &other)
		return one.Compare(other.RunKey)
	}
}

// listsIdle reports whether a run is listed though it has spent nothing.
func (v *View) listsIdle(run *store.Run, delegated bool) bool {
	if !v.Index.Read(run.RowID, store.RunTotals, run) || run.Totals != (spend.Totals{}) || !v.Index.Read(run.RowID, store.WholeRun, run) {
		return false
	}
	idle := Line{Run: run, Labels: &run.Labels, Quarter: run.Started}
	return (run.Managed || run.State == spend.Failed || delegated || run.Origin.ID != "") && v.selects(&idle, false) && v.selects(&idle, true)
}
