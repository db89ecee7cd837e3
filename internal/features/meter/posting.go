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

// Posting is the changes of one transaction to one workspace. A call is taken
// out of the totals before it changes, and flush puts it back as it then is.
type Posting struct {
	Tx        *store.Tx
	Workspace string
	// Now is the one reading of the clock that the transaction uses.
	Now  spend.Instant
	Book *price.Book
	Runs *RunSet
	// Err is the first error of the database. Reads then return zeros, and nothing
	// that was worked out from those is kept, since Save fails.
	Err error

	accounts Accounts
	tally    *tally
	audience

	changed []*spend.Call
	// homes has the page of each stored call that was loaded.
	homes map[*spend.Call]*store.Page
	// taken has the calls that are out of the totals, with how they were counted.
	taken map[*spend.Call]Counted
	// inHand has the pages that were saved, by id.
	inHand map[int64]*store.Page
	// priced sums the calls that were priced, and stops just past MaxSum.
	priced spend.Money
}

// NewPosting starts a posting in a transaction. One that may decide on a cap
// needs Prepare first.
func (m *Meter) NewPosting(tx *store.Tx, workspace string, openAccounts func(*Posting) Accounts) *Posting {
	p := &Posting{
		Tx: tx, Workspace: workspace, Now: m.Now(), Book: m.Book(), Runs: newRunSet(tx, workspace),
		tally: newTally(), audience: m.watchers.audience(),
		homes: map[*spend.Call]*store.Page{}, taken: map[*spend.Call]Counted{}, inHand: map[int64]*store.Page{},
	}
	p.accounts = openAccounts(p)
	return p
}

func (m *Meter) newPosting(tx *store.Tx, workspace string) *Posting {
	return m.NewPosting(tx, workspace, m.openAccounts)
}

// Note keeps an error in Err, unless there is one already.
func (p *Posting) Note(err error) { p.Err = cmp.Or(p.Err, err) }

// Save writes the runs and the accounts that have changed.
func (p *Posting) Save() error {
	if p.Err != nil {
		return p.Err
	}
	p.Note(p.Runs.Save())
	return p.accounts.Save()
}

// RecordRuns merges what a batch says of runs into the stored runs.
func (p *Posting) RecordRuns(batch spend.Batch) error {
	return p.Runs.record(batch, p.accounts.Relabel)
}

// StoredCopies returns copies of the stored calls that some sightings may belong
// to. Merging into those changes nothing.
func (p *Posting) StoredCopies(sightings []*spend.Sighting) (*merge.Set, error) {
	set, err := p.candidates(sightings)
	clear(p.homes)
	return set, err
}

func (p *Posting) Record(batch spend.Batch) (recorded Recorded, err error) {
	if batch, err = p.recordStatements(batch, &recorded); err != nil {
		return recorded, err
	}
	batch, stated := takeStatedCosts(batch)
	if batch, err = p.placeSpans(batch); err != nil {
		return recorded, err
	}
	if err := p.RecordRuns(batch); err != nil {
		return recorded, err
	}
	set, err := p.candidates(batch.Sightings)
	if err != nil {
		return recorded, err
	}
	var displaced []*spend.Sighting
	for _, s := range batch.Sightings {
		p.NameProvider(s)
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
	again, err := p.Record(spend.Batch{Sightings: displaced})
	return Recorded{recorded.New + again.New, recorded.Known - again.New}, err
}

func (p *Posting) NameProvider(s *spend.Sighting) {
	if s.Labels[spend.Provider] == "" {
		s.Labels[spend.Provider] = p.Book.Provider(s.Labels[spend.Model])
	}
}

// candidates loads the stored calls that the sightings may belong to.
func (p *Posting) candidates(sightings []*spend.Sighting) (*merge.Set, error) {
	setting, err := p.Tx.Setting(sourcesSetting)
	if err != nil {
		return nil, err
	}
	stored, _ := strconv.Atoi(setting) // none in a new database
	inUse := spend.Source(stored)
	for _, s := range sightings {
		inUse |= s.Source
	}
	if int(inUse) != stored {
		if err := p.Tx.SetSetting(sourcesSetting, strconv.Itoa(int(inUse))); err != nil {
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
		if run := p.Runs.byKey[s.Run]; run != nil && run.Client != "" {
			guessedIn[run.RowID] = true
		}
	}
	pages, err := p.Tx.PagesHinted(probes)
	ofRuns, runsErr := p.Tx.PagesOfRuns(slices.Collect(maps.Keys(guessedIn)))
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
func (p *Posting) open(pages []*store.Page) (calls []*spend.Call) {
	for _, page := range pages {
		if page.Workspace != p.Workspace {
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
func (p *Posting) take(call *spend.Call) {
	if page := p.homes[call]; page != nil && p.taken[call].RunRowID == 0 {
		p.taken[call] = Counted{RunRowID: page.RunID, Cost: call.Cost, Charged: call.Charged}
		p.noteBefore(call)
		p.accounts.BeforeChange(call)
		p.changed = append(p.changed, call)
		p.tally.add(p.Workspace, page.RunID, call, call.Totals().Negated())
	}
}

// flush prices the changed calls, and writes them with all that follows from them.
func (p *Posting) flush() error {
	if err := p.adjustTopUps(); err != nil {
		return err
	}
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
		var run *store.Run
		var runRowID int64
		if call.Source != 0 {
			var err error
			if run, err = p.Runs.GetOrCreate(call.Run); err != nil {
				return err
			}
			runRowID = run.RowID
			call.Cost, call.Basis = p.Book.Price(&call.Sighting)
			p.priced = min(p.priced+call.Cost, MaxSum+1)
			p.tally.add(p.Workspace, runRowID, call, call.Totals())
			p.linkRuns(run, call)
		}
		p.accounts.AfterChange(run, call, p.taken[call])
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
			page = &store.Page{RunID: runRowID, Workspace: p.Workspace}
			filling[runRowID] = page
			touch(page)
		}
		page.Calls, homes[i] = append(page.Calls, call), page
	}

	if err := p.Tx.SavePages(pages); err != nil {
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
	p.accounts.Flush(p.costChanges)
	return cmp.Or(p.Err, p.tally.save(p.Tx, p.Runs))
}

func (p *Posting) fileHints(homes []*store.Page) error {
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
	return p.Tx.FileHints(pairs)
}
