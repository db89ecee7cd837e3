package report

import (
	"context"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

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
func (r *Reader) Why(ctx context.Context, q Query, keeper Keeper) (*diagnose.Diagnosis, error) {
	d, err := r.recall(ctx, q, keeper, keptFor)
	switch {
	case err != nil || d != nil && q.Now.Sub(d.AsOf) < recentFor:
		return d, err
	case d == nil || !r.refreshing.Load():
		return r.diagnose(ctx, q, keeper, recentFor)
	}
	select {
	case r.stale <- q:
	default: // the next to ask will find room
	}
	return d, nil
}

// FreshWhy is Why, with every call that has arrived.
func (r *Reader) FreshWhy(ctx context.Context, q Query, keeper Keeper) (*diagnose.Diagnosis, error) {
	return r.diagnose(ctx, q, keeper, 0)
}

// RefreshDiagnoses makes anew those that Why gave out when they were no longer
// recent. Why relies on that from the first call on, so it must be called often.
func (r *Reader) RefreshDiagnoses(ctx context.Context, keeper Keeper) error {
	r.refreshing.Store(true)
	for {
		select {
		case q := <-r.stale:
			if _, err := r.diagnose(ctx, q, keeper, recentFor); err != nil {
				return err
			}
		default:
			return nil
		}
	}
}

// diagnose makes a diagnosis, unless one younger than maxAge is kept by its turn.
// It makes one at a time, as each holds a profile of every run.
func (r *Reader) diagnose(ctx context.Context, q Query, keeper Keeper, maxAge time.Duration) (d *diagnose.Diagnosis, err error) {
	select {
	case r.diagnosing <- struct{}{}:
		defer func() { <-r.diagnosing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if d, err = r.recall(ctx, q, keeper, maxAge); d != nil || err != nil {
		return d, err
	}
	var x *examination
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		x = newExamination(tx, q, keeper)
		if d, err = x.diagnose(); err != nil || x.examined < manyRuns {
			return err
		}
		kept := *d
		kept.AsOf = q.Now.Truncate(time.Second)
		return x.keep(x.recentMemo(), kept)
	})
	if err == nil && x.memos != nil {
		// The answer is right all the same, and a full disk should not withhold it.
		_ = keeper.Remember(ctx, x.memos)
	}
	return d, err
}

// recall returns the query's kept diagnosis if that is younger than maxAge, or nil.
func (r *Reader) recall(ctx context.Context, q Query, keeper Keeper, maxAge time.Duration) (d *diagnose.Diagnosis, err error) {
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		kept := blankDiagnosis()
		known, err := tx.Recall(newExamination(tx, q, keeper).recentMemo(), kept)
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
