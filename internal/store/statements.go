package store

import (
	"encoding/json"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/rules/statement"
	"github.com/gasto-dev/gasto/internal/spend"
)

// subscriptionsSetting, and a workspace, holds the subscriptions that its top-ups heed.
const subscriptionsSetting = "subscriptions/"

// StatedDay is a day of which a provider's statement was imported.
type StatedDay struct {
	Workspace, Provider string
	Day                 spend.Instant
}

// StatedDays returns those of a workspace that begin from since to until, both included, in order.
func (tx *Tx) StatedDays(workspace string, since, until spend.Instant) ([]StatedDay, error) {
	return tx.statedDays(" WHERE workspace = ? AND day_at >= ? AND day_at <= ?", workspace, int64(since), int64(until))
}

// AllStatedDays returns those of every workspace.
func (tx *Tx) AllStatedDays() ([]StatedDay, error) { return tx.statedDays("") }

func (tx *Tx) statedDays(where string, args ...any) (days []StatedDay, err error) {
	var d StatedDay
	query := "SELECT workspace, day_at, provider FROM statement_days" + where + " ORDER BY workspace, day_at, provider"
	err = tx.each(query, args, []any{&d.Workspace, &d.Day, &d.Provider}, func() error {
		days = append(days, d)
		return nil
	})
	return days, err
}

const whereStatedDay = " WHERE workspace = ? AND day_at = ? AND provider = ?"

// Seen returns what was metered on a day, or nil if the day has no statement.
func (tx *Tx) Seen(d StatedDay) (seen statement.Seen, err error) {
	var text []byte
	err = tx.get("SELECT seen FROM statement_days"+whereStatedDay, []any{d.Workspace, int64(d.Day), d.Provider}, &text)
	if err == nil && text != nil {
		err = json.Unmarshal(text, &seen)
	}
	return seen, err
}

// SaveSeen stores what was metered on a day that has a statement.
func (tx *Tx) SaveSeen(d StatedDay, seen statement.Seen) error {
	text, err := json.Marshal(seen)
	if err != nil {
		return err
	}
	return tx.exec("INSERT INTO statement_days VALUES (?, ?, ?, ?) ON CONFLICT (workspace, day_at, provider) DO UPDATE SET seen = excluded.seen",
		d.Workspace, int64(d.Day), d.Provider, string(text))
}

// DropStatedDay notes that a day has no statement any more.
func (tx *Tx) DropStatedDay(d StatedDay) error {
	return tx.exec("DELETE FROM statement_days"+whereStatedDay, d.Workspace, int64(d.Day), d.Provider)
}

// Subscriptions returns those that a workspace's top-ups heed.
func (tx *Tx) Subscriptions(workspace string) (all statement.Subscriptions, err error) {
	text, err := tx.Setting(subscriptionsSetting + workspace)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &all)
	}
	return all, err
}

// SaveSubscriptions stores them.
func (tx *Tx) SaveSubscriptions(workspace string, all statement.Subscriptions) error {
	text, err := json.Marshal(all)
	if err != nil {
		return err
	}
	return tx.SetSetting(subscriptionsSetting+workspace, string(text))
}

// Metered sums the rollups of a day that would be on its provider's statement.
func (tx *Tx) Metered(d StatedDay, subscriptions statement.Subscriptions, book *price.Book) (statement.Metered, error) {
	metered := statement.Metered{Billable: statement.Seen{}, Subscribed: statement.Seen{}}
	index := tx.NewRunIndex()
	var run Run
	err := tx.EachStretch(d.Workspace, d.Day, d.Day.Add(statement.Day), func(s *Stretch) error {
		if subscriptions != nil {
			index.Expect(s)
		}
		for i := range s.Rollups {
			r := &s.Rollups[i]
			labels, seen := &s.Labels[r.LabelsID], metered.Billable
			if statement.Biller(book, labels, r.Sources) != d.Provider {
				continue
			}
			if subscriptions != nil && index.Read(r.RunRowID, RunLabels, &run) && subscriptions.Cover(r.Quarter, new(labels.Within(&run.Labels))) {
				seen = metered.Subscribed
			}
			seen.Add(labels[spend.Model], &r.Totals)
		}
		return index.Err()
	})
	return metered, err
}

// TypicalCalls returns a call of each model on a day that would be on its
// provider's statement. It is taken from the model's dearest rollup.
func (tx *Tx) TypicalCalls(d StatedDay, book *price.Book) (map[string]*spend.Call, error) {
	dearest := map[string]Rollup{}
	err := tx.EachStretch(d.Workspace, d.Day, d.Day.Add(statement.Day), func(s *Stretch) error {
		for _, r := range s.Rollups {
			labels := &s.Labels[r.LabelsID]
			if statement.Biller(book, labels, r.Sources) != d.Provider {
				continue
			}
			if model := statement.Model(labels[spend.Model]); r.Totals.Cost >= dearest[model].Totals.Cost {
				dearest[model] = r
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	typical := map[string]*spend.Call{}
	for model, r := range dearest {
		calls, err := tx.Calls(r.RunRowID)
		if err != nil {
			return nil, err
		}
		for _, call := range calls {
			if call.At.Truncate(statement.Day) == d.Day && call.Sources() == r.Sources && statement.Model(call.Labels[spend.Model]) == model {
				typical[model] = call
				break
			}
		}
	}
	return typical, nil
}

// StatedRows returns every row that was imported for a day, and the pages that
// hold them and their top-ups.
func (tx *Tx) StatedRows(runRowID int64) (rows []spend.Sighting, pages []*Page, err error) {
	pages, err = tx.PagesOfRuns([]int64{runRowID})
	for _, page := range pages {
		for _, call := range page.Calls {
			if call.Kind == spend.Statement {
				rows = append(rows, call.Merged...)
			}
		}
	}
	return rows, pages, err
}
