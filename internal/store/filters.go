package store

import (
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/spend"
)

// SuspectCondition returns a condition of a filter that looks like a mistake, and whose value no
// call or run of the workspace has had. It returns nil if there is none. Most filters
// have no condition that looks like a mistake, and then nothing is read.
func (tx *Tx) SuspectCondition(workspace string, f filter.Filter) (*filter.SuspectCondition, error) {
	doubts := f.SuspectConditions()
	if len(doubts) == 0 {
		return nil, nil
	}
	see := func(labels *spend.Labels) {
		doubts = slices.DeleteFunc(doubts, func(d filter.SuspectCondition) bool {
			return filter.Value(d.Dimension, labels.Get(d.Dimension)) == filter.Value(d.Dimension, d.Value)
		})
	}
	err := tx.Rollups().EachRange(workspace, 0, math.MaxInt64, func(s *RollupRange) error {
		for i := range s.Labels {
			see(&s.Labels[i])
		}
		if len(doubts) == 0 {
			return errEnough
		}
		return nil
	})
	if err == nil {
		err = tx.Runs().Each(workspace, func(runs []*Run) error {
			for _, run := range runs {
				see(&run.Labels)
			}
			return nil
		})
	}
	switch {
	case len(doubts) == 0:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return &doubts[0], nil
}
