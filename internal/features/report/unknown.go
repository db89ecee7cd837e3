package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// maxUnknown bounds the list, whose names come from outside.
const maxUnknown = 100

// Unknown is a usage field, tier or tool that gasto cannot price, and the calls
// of one model that had it.
type Unknown struct {
	Name  string      `json:"name"`
	Model string      `json:"model"`
	Calls int64       `json:"calls"`
	Cost  spend.Money `json:"estimated_usd"`
}

// unknownFinder has, by run, the lines with such calls. Only those runs are opened.
type unknownFinder map[int64]map[lineKey]bool

type lineKey struct {
	quarter spend.Instant
	labels  spend.Labels
	sources spend.Source
}

func (f unknownFinder) note(l *Line) {
	if l.Totals.Usage.Detail == "" || l.Totals.Usage.Count(spend.UnknownCalls) == 0 {
		return
	}
	if f[l.Run.RowID] == nil {
		f[l.Run.RowID] = map[lineKey]bool{}
	}
	f[l.Run.RowID][lineKey{l.Quarter, *l.Labels, l.Sources}] = true
}

func (f unknownFinder) find(tx *store.Tx, q *Query) ([]Unknown, error) {
	found := map[[2]string]Unknown{}
	for rowID, lines := range f {
		calls, err := tx.Calls(rowID)
		if err != nil {
			return nil, err
		}
		for _, c := range calls {
			selected := lines[lineKey{c.At.Truncate(store.Quarter), c.Labels, c.Sources()}] && c.At >= q.Since && c.At < q.Until
			if !selected || !c.HasUnknown() {
				continue
			}
			for _, name := range c.Service.Unknowns() {
				key := [2]string{name, c.Labels[spend.Model]}
				found[key] = Unknown{name, key[1], found[key].Calls + 1, found[key].Cost + c.Cost}
			}
		}
	}
	all := slices.AppendSeq([]Unknown{}, maps.Values(found))
	slices.SortFunc(all, func(a, b Unknown) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Model, b.Model))
	})
	return all[:min(len(all), maxUnknown)], nil
}
