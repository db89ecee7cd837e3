package meter

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/merge"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// callsDerivedTogether lets small families share their queries, and keeps few calls in memory.
const callsDerivedTogether = 1024

// relate stores the snapshots, and which sessions share the changed calls. It
// returns the sessions that changed, each with the time of its earliest change.
func (p *Posting) relate(snapshots []spend.Snapshot) (map[*store.Run]spend.Instant, error) {
	sessions := map[*store.Run]spend.Instant{}
	relatives := map[[2]int64]bool{}
	for _, call := range p.changed {
		for s := range call.Sightings {
			client := s.Labels[spend.Client]
			if s.Session == "" || !spend.TraitsOf(client).KeepsSessionTotal {
				continue
			}
			session, err := p.Runs.GetOrCreate(spend.RunKey{Client: client, ID: s.Session})
			if err != nil {
				return nil, err
			}
			sessions[session] = spend.Earliest(sessions[session], call.At)
			if root := cmp.Or(call.Run.Scope, call.Run.ID); root != s.Session {
				owner, err := p.Runs.GetOrCreate(spend.RunKey{Client: call.Run.Client, ID: root})
				if err != nil {
					return nil, err
				}
				relatives[[2]int64{session.RowID, owner.RowID}] = true
			}
		}
	}
	for _, snapshot := range snapshots {
		session, err := p.Runs.GetOrCreate(snapshot.Run)
		if err != nil {
			return nil, err
		}
		sessions[session] = spend.Earliest(sessions[session], snapshot.At)
		if err := p.Tx.SaveSnapshot(session.RowID, snapshot); err != nil {
			return nil, err
		}
	}
	return sessions, p.Tx.Relate(slices.Collect(maps.Keys(relatives)))
}

// deriveHidden brings the hidden remainders up to date, in the families of the
// sessions whose changes can bear on any.
func (p *Posting) deriveHidden(sessions map[*store.Run]spend.Instant) error {
	var all, withSnapshots []int64
	byKey := map[spend.RunKey]*store.Run{}
	for session := range sessions {
		if session.Born == 0 && !session.HiddenKnown { // snapshots and copied calls come only from a log
			continue
		}
		all = append(all, session.RowID)
		byKey[session.RunKey] = session
		if session.HiddenKnown {
			withSnapshots = append(withSnapshots, session.RowID)
		}
	}
	due, err := p.Tx.Related(all)
	if err != nil {
		return err
	}
	snapshots, err := p.Tx.Snapshots(withSnapshots)
	if err != nil {
		return err
	}
	for _, s := range snapshots {
		// A resumed session's new calls lie after all of its snapshots.
		if session := byKey[s.Run]; s.Until == 0 || sessions[session] <= max(s.At, s.Until) {
			due = append(due, session.RowID)
		}
	}

	families, err := p.Tx.Families(p.Workspace, due)
	if err != nil {
		return err
	}
	if _, err := p.Runs.withRowIDs(slices.Concat(families...)); err != nil {
		return err
	}
	for from, to, calls := 0, 1, int64(0); to <= len(families); to++ {
		for _, rowID := range families[to-1] {
			calls += p.Run(rowID).Totals.Calls + 1
		}
		if calls < callsDerivedTogether && to < len(families) {
			continue
		}
		if err := p.deriveFamilies(families[from:to]); err != nil {
			return err
		}
		from, calls = to, 0
	}
	return p.flush()
}

// deriveFamilies reads all that some families have, with one query of each kind.
func (p *Posting) deriveFamilies(families [][]int64) error {
	familyOf := map[int64]int{}
	members := slices.Concat(families...)
	for i, family := range families {
		for _, rowID := range family {
			familyOf[rowID] = i
		}
	}
	snapshots, err := p.Tx.SnapshotsByRun(members)
	if err != nil {
		return err
	}
	below, err := p.Tx.Descendants(members)
	if err != nil {
		return err
	}
	for _, run := range below {
		familyOf[run.RowID] = familyOf[run.ParentRowID]
	}
	all, err := p.pagesOf(append(members, store.RowIDs(below)...))
	if err != nil {
		return err
	}
	pages := make([][]*store.Page, len(families))
	for _, page := range all {
		pages[familyOf[page.RunID]] = append(pages[familyOf[page.RunID]], page)
	}
	for i, family := range families {
		p.deriveFamily(family, snapshots, pages[i])
	}
	return nil
}

func (p *Posting) deriveFamily(rowIDs []int64, snapshotsOf map[spend.RunKey][]spend.Snapshot, pages []*store.Page) {
	var roots []spend.Run
	var snapshots []spend.Snapshot
	for _, rowID := range rowIDs {
		member := p.Run(rowID)
		roots = append(roots, member.Run)
		snapshots = append(snapshots, snapshotsOf[member.RunKey]...)
	}
	var calls []*spend.Call
	for _, page := range pages {
		calls = append(calls, page.Calls...)
	}
	family := merge.NewFamily(roots, snapshots, calls)

	origins := family.Origins()
	for _, rowID := range rowIDs {
		if member := p.Run(rowID); spend.TraitsOf(member.Client).KeepsSessionTotal {
			member.Origin = origins[member.RunKey]
		}
	}
	pages = slices.DeleteFunc(pages, func(page *store.Page) bool { return !slices.Contains(rowIDs, page.RunID) })
	p.replaceRemainders(pages, family.Remainders())
}

// pagesOf returns the runs' pages, and reads only those that are not in hand.
func (p *Posting) pagesOf(runRowIDs []int64) ([]*store.Page, error) {
	ids, err := p.Tx.PageIDs(runRowIDs)
	if err != nil {
		return nil, err
	}
	pages, err := p.Tx.Pages(slices.DeleteFunc(slices.Clone(ids), func(id int64) bool { return p.inHand[id] != nil }))
	for _, id := range ids {
		if page := p.inHand[id]; page != nil {
			pages = append(pages, page)
		}
	}
	return pages, err
}

// replaceRemainders leaves the stored ones that still hold, and opens no other
// page, so that memory holds a few families at a time.
func (p *Posting) replaceRemainders(pages []*store.Page, remainders []*spend.Sighting) {
	wanted := map[string]*spend.Sighting{}
	for _, s := range remainders {
		p.NameProvider(s)
		wanted[s.Key] = s
	}
	for _, page := range pages {
		for _, call := range page.Calls {
			if call.Kind != spend.Remainder || call.Source != spend.Logs {
				continue
			}
			if s := wanted[call.Key]; s != nil && s.Usage == call.Usage && s.Service == call.Service && s.At == call.At && s.Labels == call.Labels {
				delete(wanted, call.Key)
				continue
			}
			p.homes[call] = page
			p.take(call)
			*call = spend.Call{}
		}
	}
	for _, s := range remainders {
		if wanted[s.Key] != nil {
			p.changed = append(p.changed, &spend.Call{Sighting: *s})
		}
	}
}
