package explain

import (
	"context"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/store"
)

const (
	// manyRuns is from how many a diagnosis takes too long to make for every asker.
	manyRuns = 50_000
	// Such a diagnosis is given again for recentFor. A server gives it up to
	// keptFor, while it makes the next.
	recentFor = 15 * time.Minute
	keptFor   = 24 * time.Hour
	// recentSlots bounds the diagnoses that a workspace keeps, and maxStale those
	// that wait to be made anew.
	recentSlots = 256
	maxStale    = 16
)

// Why returns the anatomy of the spend that the query selects, its findings and
// its warnings. A diagnosis of very many runs may be an earlier one, whose AsOf says so.
func (e *Explainer) Why(ctx context.Context, q report.Query) (*diagnose.Diagnosis, error) {
	d, err := e.recall(ctx, q, keptFor)
	switch {
	case err != nil || d != nil && q.Now.Sub(d.AsOf) < recentFor:
		return d, err
	case d == nil || !e.refreshing.Load():
		return e.diagnose(ctx, q, recentFor)
	}
	select {
	case e.stale <- q:
	default: // the next to ask will find room
	}
	return d, nil
}

// FreshWhy is Why, with every call that has arrived.
func (e *Explainer) FreshWhy(ctx context.Context, q report.Query) (*diagnose.Diagnosis, error) {
	return e.diagnose(ctx, q, 0)
}

// RefreshDiagnoses makes anew those that Why gave out when they were no longer
// recent. Why relies on that from the first call on, so it must be called often.
func (e *Explainer) RefreshDiagnoses(ctx context.Context) error {
	e.refreshing.Store(true)
	for {
		select {
		case q := <-e.stale:
			if _, err := e.diagnose(ctx, q, recentFor); err != nil {
				return err
			}
		default:
			return nil
		}
	}
}

// diagnose makes a diagnosis, unless one younger than maxAge is kept by its turn.
// It makes one at a time, as each holds a profile of every run.
func (e *Explainer) diagnose(ctx context.Context, q report.Query, maxAge time.Duration) (d *diagnose.Diagnosis, err error) {
	select {
	case e.diagnosing <- struct{}{}:
		defer func() { <-e.diagnosing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if d, err = e.recall(ctx, q, maxAge); d != nil || err != nil {
		return d, err
	}
	var x *examination
	err = e.db.Read(ctx, func(tx *store.Tx) error {
		x = e.newExamination(tx, q)
		if d, err = x.diagnose(); err != nil || x.examined < manyRuns {
			return err
		}
		kept := *d
		kept.AsOf = q.Now.Truncate(time.Second)
		return x.keep(x.recentMemo(), kept)
	})
	if err == nil && x.memos != nil {
		// The answer is right all the same, and a full disk should not withhold it.
		_ = e.remember(ctx, x.memos)
	}
	return d, err
}

// recall returns the query's kept diagnosis if that is younger than maxAge, or nil.
func (e *Explainer) recall(ctx context.Context, q report.Query, maxAge time.Duration) (d *diagnose.Diagnosis, err error) {
	err = e.db.Read(ctx, func(tx *store.Tx) error {
		kept := blankDiagnosis()
		known, err := tx.Recall(e.newExamination(tx, q).recentMemo(), kept)
		if known && q.Now.Sub(kept.AsOf).Abs() < maxAge {
			d = kept
			kept.AsOf = kept.AsOf.In(q.Now.Location())
		}
		return err
	})
	return d, err
}

func (x *examination) recentMemo() store.Memo {
	selection := fmt.Sprintf("/%d/%d/%q/%q", x.Since, x.Until, x.Now.Location(), x.Where)
	memo := x.memo(fmt.Sprint("recent/", xxh3.HashString(selection)%recentSlots))
	memo.Stamp += selection
	return memo
}

// blankDiagnosis has lists that are empty and not nil, as a memo leaves them out.
func blankDiagnosis() *diagnose.Diagnosis {
	return &diagnose.Diagnosis{Findings: []diagnose.Finding{}, Warnings: []diagnose.Warning{}}
}

// remember keeps what a report has worked out, for the next one.
func (e *Explainer) remember(ctx context.Context, memos []store.Memo) error {
	return e.db.Write(ctx, func(tx *store.Tx) error {
		for _, memo := range memos {
			if err := tx.SaveMemo(memo); err != nil {
				return err
			}
		}
		return nil
	})
}
