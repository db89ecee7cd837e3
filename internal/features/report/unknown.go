package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// maxUnknown limits the list, since the names in it come from outside.
const maxUnknown = 100

// Unknown is a usage field, tier or tool that gasto cannot price, and the calls
// of one model that had it.
type Unknown struct {
	Name  string      `json:"name"`
	Model string      `json:"model"`
	Calls int64       `json:"calls"`
	Cost  spend.Money `json:"estimated_usd"`
}

// unknownFinder collects the lines that have calls with something unknown, by the
// row id of their run. The calls of other runs then need not be read.
type unknownFinder map[int64]LineSet

func (f unknownFinder) add(l *Line) {
	if l.Totals.Usage.Detail == "" || l.Totals.Usage.Count(spend.UnknownCalls) == 0 {
		return
	}
	if f[l.Run.RowID] == nil {
		f[l.Run.RowID] = LineSet{}
	}
	f[l.Run.RowID].Add(&Line{Quarter: l.Quarter, Labels: new(*l.Labels), Sources: l.Sources})
}

func (f unknownFinder) find(tx *store.Tx, q *Query) ([]Unknown, error) {
	found := map[[2]string]Unknown{}
	for rowID, lines := range f {
		calls, err := tx.Calls().OfRun(rowID)
		if err != nil {
			return nil, err
		}
		for _, c := range calls {
			if !c.HasUnknown() || !lines.Includes(c, q) {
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
