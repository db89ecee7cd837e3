package store

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

var errEnough = errors.New("enough rows")

// LatestTurns returns, in order of time, up to n of a run's latest calls that
// served its conversation. It reads only the pages that it needs.
func (tx *Tx) LatestTurns(runID int64, n int) (turns []*spend.Call, err error) {
	var packed string
	err = tx.each("SELECT calls FROM pages WHERE run_id = ? ORDER BY id DESC", []any{runID}, []any{&packed}, func() error {
		calls, err := unpackCalls(packed)
		calls = slices.DeleteFunc(calls, func(c *spend.Call) bool { return c.Kind != spend.Single || c.Side() })
		turns = append(turns, calls...)
		if err == nil && len(turns) >= n {
			return errEnough
		}
		return err
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	slices.SortStableFunc(turns, func(a, b *spend.Call) int { return cmp.Compare(a.At, b.At) })
	return turns[max(len(turns)-n, 0):], err
}
