package store

import (
	"errors"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/spend"
)

var errAllFound = errors.New("all found")

// Slip returns a doubtful condition of a filter whose value no call or run of
// the workspace has had, or nil. Most filters have no doubts, and cost no read.
func (tx *Tx) Slip(workspace string, f filter.Filter) (*filter.Doubt, error) {
	doubts := f.Doubts()
	if len(doubts) == 0 {
		return nil, nil
	}
	see := func(labels *spend.Labels) {
		doubts = slices.DeleteFunc(doubts, func(d filter.Doubt) bool {
			return filter.Value(d.Dimension, labels.Get(d.Dimension)) == filter.Value(d.Dimension, d.Value)
		})
	}
	err := tx.EachStretch(workspace, 0, math.MaxInt64, func(s *Stretch) error {
		for i := range s.Labels {
			see(&s.Labels[i])
		}
		if len(doubts) == 0 {
			return errAllFound
		}
		return nil
	})
	if err == nil {
		err = tx.EachRuns(workspace, func(runs []*Run) error {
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

// answerSetting names the setting that holds which model last answered a name.
func answerSetting(workspace, provider, requested string) string {
	return "answered" + labelSeparator + workspace + labelSeparator + provider + labelSeparator + requested
}

// AnsweredBy returns the model that last answered a provider's requests for a
// name, or "" if that was the named model itself.
func (tx *Tx) AnsweredBy(workspace, provider, requested string) (string, error) {
	return tx.Setting(answerSetting(workspace, provider, requested))
}

// SetAnsweredBy stores what AnsweredBy returns.
func (tx *Tx) SetAnsweredBy(workspace, provider, requested, model string) error {
	return tx.SetSetting(answerSetting(workspace, provider, requested), model)
}
