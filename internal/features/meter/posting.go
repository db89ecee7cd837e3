package meter

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/gasto-dev/gasto/internal/rules/merge"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// sourcesSetting holds the sources that have ever reported, so that a call is
// not looked for among those that have not.
const sourcesSetting = "sources"

// posting is the changes of one transaction to one workspace. A call is taken
// out of the totals before it changes, and flush puts it back as it then is.
type posting struct {
	*ledger
	book  *price.Book
	tally *tally
	audience

	changed []*spend.Call
	// homes has the page of each stored call that was loaded, and taken the
	// calls that are out of the totals, with what they stood at in the credits.
	homes map[*spend.Call]*store.Page
	taken map[*spend.Call]charge
	// inHand has the pages that were saved, by id.
	inHand map[int64]*store.Page
	// priced sums the calls that were priced, and stops just past maxSum.
	priced spend.Money
}

func (m *Meter) newPosting(tx *store.Tx, workspace string) *posting {
	return m.postingOn(openLedger(tx, workspace, m.now()))
}

func (m *Meter) postingOn(l *ledger) *posting {
	return &posting{
		ledger: l, book: m.Book(), tally: newTally(), audience: m.watchers.audience(),
		homes: map[*spend.Call]*store.Page{}, taken: map[*spend.Call]charge{}, inHand: map[int64]*store.Page{},
	}
}

func (p *posting) record(batch spend.Batch) (recorded Recorded, err error) {
	if batch, err = p.recordStatements(batch, &recorded); err != nil {
		return recorded, err
	}
	batch, stated := takeStatedCosts(batch)
	if batch, err = p.placeSpans(batch); err != nil {
		return recorded, err
	}
	if err := p.runs.record(batch, p.relabel); err != nil {
		return recorded, err
	}
	set, err := p.candidates(batch.Sightings)
	if err != nil {
		return recorded, err
	}
	var displaced []*spend.Sighting
	for _, s := range batch.Sightings {
		p.nameProvider(s)
		p.dropLoginName(s)
		matches := set.Match(s)
		if call := set.Mispaired(s, matches); call != nil {
			p.take(call)
			displaced = append(displaced, merge.Displace(call, s.Source)...)
			matches = []*spend.Call{call}
		}
		for _, match := range matches {
			p.take(match)
		}
		if call := set.Add(s, matches); len(matches) == 0 {
			p.changed = append(p.changed, call)
			recorded.New++
		} else {
			recorded.Known++
		}
	}

	sessions, err := p.relate(batch.Snapshots)
	if err != nil {
		return recorded, err
	}
	if err := p.flush(); err != nil {
		return recorded, err
	}
	if err := p.deriveHidden(sessions); err != nil {
		return recorded, err
	}
	if err := p.topUpSessions(stated, sessions); err != nil || displaced == nil {
		return recorded, err
	}
	again, err := p.record(spend.Batch{Sightings: displaced})
	return Recorded{recorded.New + again.New, recorded.Known - again.New}, err
}

func (p *posting) nameProvider(s *spend.Sighting) {
	if s.Labels[spend.Provider] == "" {
		s.Labels[spend.Provider] = p.book.Provider(s.Labels[spend.Model])
	}
}

// candidates loads the stored calls that the sightings may belong to.
func (p *posting) candidates(sightings []*spend.Sighting) (*merge.Set, error) {
	setting, err := p.tx.Setting(sourcesSetting)
	if err != nil {
		return nil, err
	}
	stored, _ := strconv.Atoi(setting) // none in a new database
	inUse := spend.Source(stored)
	for _, s := range sightings {
		inUse |= s.Source
	}
	if int(inUse) != stored {
		if err := p.tx.SetSetting(sourcesSetting, strconv.Itoa(int(inUse))); err != nil {
			return nil, err
		}
	}
	set := merge.NewSet(inUse, len(sightings))
	if stored == 0 {
		return set, nil
	}

	probes := make([]merge.Hint, 0, 2*len(sightings))
	guessedIn := map[int64]bool{}
	for _, s := range sightings {
		probes = merge.Probes(probes, s, inUse)
		if !merge.IsGuess(s) {
			continue
		}
		// The true call may have come first, and is then in the same run.
		if run := p.runs.byKey[s.Run]; run != nil && run.Client != "" {
			guessedIn[run.RowID] = true
		}
	}
	pages, err := p.tx.PagesHinted(probes)
	ofRuns, runsErr := p.tx.PagesOfRuns(slices.Collect(maps.Keys(guessedIn)))
	for _, page := range ofRuns {
		if !slices.ContainsFunc(pages, func(hinted *store.Page) bool { return hinted.ID == page.ID }) {
			pages = append(pages, page)
		}
	}
	for _, call := range p.open(pages) {
		set.Put(call)
	}
	return set, cmp.Or(err, runsErr)
}

// open returns the calls in those of the pages that are this workspace's.
func (p *posting) open(pages []*store.Page) (calls []*spend.Call) {
	for _, page := range pages {
		if page.Workspace != p.workspace {
			continue
		}
		for _, call := range page.Calls {
			p.homes[call] = page
		}
		calls = append(calls, page.Calls...)
	}
	return calls
}

// take takes a stored call out of the totals. Left zero, it is then removed.
func (p *posting) take(call *spend.Call) {
	if page := p.homes[call]; page != nil && p.taken[call].runRowID == 0 {
		p.taken[call] = charge{runRowID: page.RunID, cost: call.Cost, credited: call.Charged}
		p.noteBefore(call)
		p.takeUnconfirmed(call)
		p.changed = append(p.changed, call)
		p.tally.add(p.workspace, page.RunID, call, call.Totals().Negated())
	}
}

// flush prices the changed calls, and writes them with all that follows from them.
func (p *posting) flush() error {
	if err := p.adjustTopUps(); err != nil {
		return err
	}
	var charges charges
	var pages []*store.Page
	dirty := map[*store.Page]bool{}
	filling := map[int64]*store.Page{}
	homes := make([]*store.Page, len(p.changed))
	touch := func(page *store.Page) {
		if !dirty[page] {
			dirty[page] = true
			pages = append(pages, page)
		}
	}

	for i, call := range p.changed {
		var runRowID int64
		if call.Source != 0 {
			run, err := p.runs.get(call.Run)
			if err != nil {
				return err
			}
			runRowID = run.RowID
			call.Cost, call.Basis = p.book.Price(&call.Sighting)
			p.priced = min(p.priced+call.Cost, maxSum+1)
			p.tally.add(p.workspace, runRowID, call, call.Totals())
			p.linkRuns(run, call)
			p.putUnconfirmed(run, call)
		}
		due := p.chargeFor(runRowID, call, p.taken[call])
		call.Charged, charges = due.credited, charges.add(p.taken[call], due)
		if home := p.homes[call]; home != nil {
			touch(home)
			if home.RunID == runRowID {
				homes[i] = home
				continue
			}
			home.Calls = slices.DeleteFunc(home.Calls, func(c *spend.Call) bool { return c == call })
		}
		if runRowID == 0 {
			continue
		}
		page := filling[runRowID]
		if page == nil || len(page.Calls) == store.PageCalls {
			page = &store.Page{RunID: runRowID, Workspace: p.workspace}
			filling[runRowID] = page
			touch(page)
		}
		page.Calls, homes[i] = append(page.Calls, call), page
	}

	if err := p.tx.SavePages(pages); err != nil {
		return err
	}
	for _, page := range pages {
		p.inHand[page.ID] = page
	}
	if err := p.fileHints(homes); err != nil {
		return err
	}
	p.announce()
	p.changed = nil
	clear(p.homes)
	clear(p.taken)
	p.countBudgets(p.tally)
	p.charge(charges)
	clear(p.trees)
	return cmp.Or(p.err, p.tally.save(p.tx, p.runs))
}

func (p *posting) fileHints(homes []*store.Page) error {
	pairs := make([][2]int64, 0, 2*len(p.changed))
	var hints []merge.Hint
	for i, call := range p.changed {
		if homes[i] == nil || call.Kind == spend.Remainder || call.Kind == spend.Statement {
			continue
		}
		hints = hints[:0]
		for s := range call.Sightings {
			hints = merge.Hints(hints, s)
		}
		for _, hint := range hints {
			pairs = append(pairs, [2]int64{hint, homes[i].ID})
		}
	}
	return p.tx.FileHints(pairs)
}
