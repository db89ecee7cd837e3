package meter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/rules/statement"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// A provider's statements of one day have a run of their own. The imported rows
// are the sightings of calls that cost nothing, called holders here, so that an
// export or a push carries them. The run's other calls are the top-ups, which
// are derived from those rows and from what gasto metered on that day.

// rowsPerHolder keeps a holder well within one row of an export.
const rowsPerHolder = 256

// statedDay is a day's run, open for changes.
type statedDay struct {
	store.StatedDay
	rows            []spend.Sighting
	holders, topUps []*spend.Call
}

func (p *Posting) openStatedDay(key store.StatedDay) (*statedDay, error) {
	d := &statedDay{StatedDay: key}
	run := p.FindRun(statement.RunOf(key.Provider, key.Day))
	if run == nil {
		return d, p.Err
	}
	rows, pages, err := p.Tx.StatedRows(run.RowID)
	d.rows = rows
	for _, call := range p.open(pages) {
		switch {
		case call.Kind != spend.Statement:
		case call.Merged != nil:
			d.holders = append(d.holders, call)
		default:
			d.topUps = append(d.topUps, call)
		}
	}
	return d, err
}

// recordStatements records a batch's retractions and its rows of statements, and returns the rest of it.
func (p *Posting) recordStatements(batch spend.Batch, recorded *Recorded) (spend.Batch, error) {
	batch, err := p.retract(batch)
	if err != nil {
		return batch, err
	}
	isStated := func(s *spend.Sighting) bool { return s.Kind == spend.Statement }
	if !slices.ContainsFunc(batch.Sightings, isStated) {
		return batch, nil
	}
	err = p.restate(batch.Sightings, func(rows []spend.Sighting, given []*spend.Sighting) []spend.Sighting {
		known := map[string]bool{}
		for i := range rows {
			known[rows[i].Key] = true
		}
		for _, s := range given {
			if known[s.Key] {
				recorded.Known++
			} else {
				recorded.New++
			}
			rows = append(rows, *s)
		}
		return latestRows(rows)
	})
	batch.Sightings = slices.DeleteFunc(slices.Clone(batch.Sightings), isStated)
	return batch, err
}

// latestRows keeps each import's latest revision, and each of its rows once.
func latestRows(rows []spend.Sighting) []spend.Sighting {
	latest := map[string]int64{}
	for i := range rows {
		latest[rows[i].ImportID] = max(latest[rows[i].ImportID], rows[i].Revision)
	}
	rows = slices.DeleteFunc(rows, func(s spend.Sighting) bool { return s.ImportID == "" || s.Revision < latest[s.ImportID] })
	slices.SortStableFunc(rows, func(a, b spend.Sighting) int {
		return cmp.Or(cmp.Compare(a.ImportID, b.ImportID), cmp.Compare(a.Key, b.Key))
	})
	return slices.CompactFunc(rows, func(a, b spend.Sighting) bool { return a.ImportID == b.ImportID && a.Key == b.Key })
}

// restate lets edit change the rows of each day that the statements' rows among
// some sightings are of, and derives those days' top-ups again.
func (p *Posting) restate(sightings []*spend.Sighting, edit func(rows []spend.Sighting, given []*spend.Sighting) []spend.Sighting) error {
	if err := p.flush(); err != nil { // so that no page is open twice
		return err
	}
	var days []store.StatedDay
	given := map[store.StatedDay][]*spend.Sighting{}
	for _, s := range sightings {
		if s.Kind != spend.Statement {
			continue
		}
		key := store.StatedDay{Workspace: p.Workspace, Provider: s.Labels[spend.Provider], Day: s.At.Truncate(statement.Day)}
		if given[key] == nil {
			days = append(days, key)
		}
		given[key] = append(given[key], s)
	}

	for _, key := range days {
		d, err := p.openStatedDay(key)
		if err != nil {
			return err
		}
		d.rows = edit(d.rows, given[key])
		if err := p.replaceHolders(d); err != nil {
			return err
		}
		seen, err := p.Tx.Seen(key)
		if seen == nil && err == nil {
			seen, err = scanSeen(p.Tx, p.Book, key)
		}
		if err := cmp.Or(err, p.deriveTopUps(d, seen)); err != nil {
			return err
		}
	}
	return p.flush()
}

func (p *Posting) replaceHolders(d *statedDay) error {
	var holders []*spend.Call
	run := statement.RunOf(d.Provider, d.Day)
	noon := statement.Noon(d.Day)
	for rows := range slices.Chunk(d.rows, rowsPerHolder) {
		holders = append(holders, &spend.Call{Merged: rows, Sighting: spend.Sighting{
			Source: spend.Import, Kind: spend.Statement, Key: fmt.Sprint("rows/", len(holders)), Run: run, At: noon,
			Labels: spend.Labels{spend.Provider: d.Provider, spend.Purpose: statement.Purpose}, Billed: new(spend.Money),
		}})
	}
	p.replaceCalls(d.holders, holders)
	return p.RecordRuns(spend.Batch{Runs: []spend.Run{
		{RunKey: run, Trigger: spend.Automation, State: spend.Succeeded, Started: noon, Ended: noon},
	}})
}

// replaceCalls puts wanted in the place of stored. One with the same key is
// changed where it stands, so that credits are charged only the difference.
func (p *Posting) replaceCalls(stored, wanted []*spend.Call) {
	byKey := map[string]*spend.Call{}
	for _, call := range wanted {
		byKey[call.Key] = call
	}
	for _, call := range stored {
		next := cmp.Or(byKey[call.Key], &spend.Call{})
		delete(byKey, call.Key)
		if call.Merged != nil || !reflect.DeepEqual(call.Sighting, next.Sighting) {
			p.take(call)
			*call = *next
		}
	}
	for _, call := range wanted {
		if byKey[call.Key] != nil {
			p.changed = append(p.changed, call)
		}
	}
}

func scanSeen(tx *store.Tx, book *price.Book, key store.StatedDay) (statement.Seen, error) {
	subscriptions, err := tx.Subscriptions(key.Workspace)
	if err != nil {
		return nil, err
	}
	metered, err := tx.Metered(key, subscriptions, book)
	return metered.Billable, err
}

func (p *Posting) deriveTopUps(d *statedDay, seen statement.Seen) error {
	var topUps []*spend.Call
	for _, s := range statement.TopUps(d.rows, seen, p.Book) {
		topUps = append(topUps, &spend.Call{Sighting: *s})
	}
	p.replaceCalls(d.topUps, topUps)
	if len(d.rows) == 0 {
		return p.Tx.DropStatedDay(d.StatedDay)
	}
	return p.Tx.SaveSeen(d.StatedDay, seen)
}

// adjustTopUps is the first step of a flush. Where the changed calls lie on a
// day that has a statement, it changes that day's top-ups along with them, so
// that no budget sees the one change without the other.
func (p *Posting) adjustTopUps() error {
	days, err := p.changedStatedDays()
	if err != nil || days == nil {
		return err
	}
	changes, err := p.changesToSeen(days)
	if err != nil {
		return err
	}
	for _, key := range days {
		if len(changes[key]) == 0 {
			continue
		}
		seen, err := p.Tx.Seen(key)
		if err != nil {
			return err
		}
		seen.AddAll(changes[key])
		d, err := p.openStatedDay(key)
		if err := cmp.Or(err, p.deriveTopUps(d, seen)); err != nil {
			return err
		}
	}
	return nil
}

// changedStatedDays returns the stated days from the earliest change to the latest.
func (p *Posting) changedStatedDays() ([]store.StatedDay, error) {
	first := spend.Instant(math.MaxInt64)
	last := spend.Instant(0)
	for _, call := range p.changed {
		if call.Source != 0 {
			first = min(first, call.At)
			last = max(last, call.At)
		}
	}
	for key := range p.tally.rollups {
		first = min(first, key.Quarter)
		last = max(last, key.Quarter)
	}
	if last == 0 {
		return nil, nil
	}
	return p.Tx.StatedDays(p.Workspace, first.Truncate(statement.Day), last)
}

// changesToSeen returns what the flush is about to add to some days' totals.
func (p *Posting) changesToSeen(days []store.StatedDay) (map[store.StatedDay]statement.Seen, error) {
	changes := map[store.StatedDay]statement.Seen{}
	for _, key := range days {
		changes[key] = statement.Seen{}
	}
	subscriptions, err := p.Tx.Subscriptions(p.Workspace)
	add := func(at spend.Instant, run *store.Run, labels *spend.Labels, sources spend.Source, change *spend.Totals) {
		key := store.StatedDay{Workspace: p.Workspace, Provider: statement.Biller(p.Book, labels, sources), Day: at.Truncate(statement.Day)}
		subscribed := run != nil && subscriptions != nil && subscriptions.Cover(at, new(labels.Within(&run.Labels)))
		if changes[key] != nil && !subscribed {
			changes[key].Add(labels[spend.Model], change)
		}
	}
	// So far the tally has only the calls that were taken out.
	for key, change := range p.tally.rollups {
		add(key.Quarter, p.Run(key.RunRowID), &p.tally.labelSets[key.LabelsID], key.Sources, change)
	}
	for _, call := range p.changed {
		if call.Source != 0 {
			call.Cost, call.Basis = p.Book.Price(&call.Sighting)
			add(call.At, p.FindRun(call.Run), &call.Labels, call.Sources(), new(call.Totals()))
		}
	}
	return changes, err
}

// SetSubscriptions says which of a workspace's calls are paid for by seats. No
// statement holds those, so they do not lessen what one adds to the bill.
func (m *Meter) SetSubscriptions(ctx context.Context, workspace string, declared statement.Subscriptions) error {
	var stored statement.Subscriptions
	err := m.db.Read(ctx, func(tx *store.Tx) (err error) {
		stored, err = tx.Subscriptions(workspace)
		return err
	})
	if err != nil || reflect.DeepEqual(stored, declared) {
		return err
	}
	return m.db.Write(ctx, func(tx *store.Tx) error {
		return cmp.Or(m.usePrices(tx), tx.SaveSubscriptions(workspace, declared), m.rebuildTopUps(tx))
	})
}

// rebuildTopUps derives every top-up anew from the rollups. Like a repricing,
// it leaves the charges to credits as they were made.
func (m *Meter) rebuildTopUps(tx *store.Tx) error {
	days, err := tx.AllStatedDays()
	for i := 0; i < len(days) && err == nil; i++ {
		err = m.newPosting(tx, days[i].Workspace).rebuildTopUps(days[i])
	}
	return err
}

func (p *Posting) rebuildTopUps(key store.StatedDay) error {
	seen, err := scanSeen(p.Tx, p.Book, key)
	if err != nil {
		return err
	}
	d, err := p.openStatedDay(key)
	if err != nil || d.holders == nil {
		return err
	}
	// The first holder keeps the charges of the top-ups that go.
	keeper := d.holders[0]
	charged := map[*spend.Call]spend.Money{keeper: keeper.Charged}
	homes := maps.Clone(p.homes)
	for _, call := range d.topUps {
		charged[call] = call.Charged
		call.Charged = 0
	}
	resumeCredits := p.accounts.SuspendCredits()
	if err := cmp.Or(p.deriveTopUps(d, seen), p.flush()); err != nil {
		return err
	}
	resumeCredits()

	keeper.Charged = 0
	for call, amount := range charged {
		if call.Source == 0 {
			call = keeper
		}
		call.Charged += amount
	}
	for call, amount := range charged {
		if amount != 0 {
			err = cmp.Or(err, p.Tx.SavePages([]*store.Page{homes[call], homes[keeper]}))
		}
	}
	return cmp.Or(err, p.Save())
}

// auditStatements checks that each statement is set against what the rollups hold.
func (m *Meter) auditStatements(tx *store.Tx, audit *Audit) error {
	days, err := tx.AllStatedDays()
	if err != nil {
		return err
	}
	for _, key := range days {
		stored, err := tx.Seen(key)
		scanned, scanErr := scanSeen(tx, m.Book(), key)
		if err := cmp.Or(err, scanErr); err != nil {
			return err
		}
		if !maps.Equal(stored, scanned) {
			audit.Fault("the statement of %s for %s is set against other calls than that day has", key.Provider, key.Day.Time().Format(time.DateOnly))
		}
	}
	return nil
}
