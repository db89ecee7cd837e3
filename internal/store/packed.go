package store

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// PackedCalls is a run's pages as they are stored. Unpacking is most of the
// work of reading them, and any goroutine may do it.
type PackedCalls struct {
	run   *Run
	pages []packedPage
}

type packedPage struct {
	id    int64
	calls string
}

// PackedCalls returns a run's calls, still packed.
func (tx *Tx) PackedCalls(run *Run) (calls PackedCalls, err error) {
	err = tx.EachPackedCalls([]*Run{run}, func(_ int, packed PackedCalls) error {
		calls = packed
		return nil
	})
	return calls, err
}

// EachPackedCalls visits the calls of each run in turn. Small runs share a
// query, which would otherwise cost more than they do.
func (tx *Tx) EachPackedCalls(runs []*Run, visit func(i int, calls PackedCalls) error) error {
	const callsTogether = 1024
	var runID int64
	var page packedPage
	for next := 0; next < len(runs); {
		var ids []int64
		for calls := int64(0); next+len(ids) < len(runs) && calls < callsTogether; {
			run := runs[next+len(ids)]
			ids = append(ids, run.RowID)
			calls = calls + max(run.Totals.Calls, 1)
		}
		pages := make(map[int64][]packedPage, len(ids))
		err := eachIn(tx, "SELECT run_id, id, calls FROM pages WHERE run_id IN", ids, []any{&runID, &page.id, &page.calls}, func() error {
			pages[runID] = append(pages[runID], page)
			return nil
		})
		for i := 0; i < len(ids) && err == nil; i, next = i+1, next+1 {
			err = visit(next, PackedCalls{runs[next], pages[ids[i]]})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// EachPage unpacks one page at a time, in the order in which they were made.
func (p PackedCalls) EachPage(visit func(*Page) error) error {
	slices.SortFunc(p.pages, func(a, b packedPage) int { return cmp.Compare(a.id, b.id) })
	for _, page := range p.pages {
		calls, err := unpackCalls(page.calls)
		if err != nil {
			return fmt.Errorf("page %d: %w", page.id, err)
		}
		if err := visit(&Page{page.id, p.run.RowID, p.run.Workspace, calls}); err != nil {
			return err
		}
	}
	return nil
}

// Unpacker unpacks one run after another into the same memory.
type Unpacker struct {
	calls    []spend.Call
	pointers []*spend.Call
}

// Unpack returns a run's calls in order of time. Those of one moment are in the
// natural order of their keys, whatever the order in which they arrived. They
// are valid until the next run is unpacked, and their strings hold on to its pages.
func (u *Unpacker) Unpack(p PackedCalls) (calls []*spend.Call, err error) {
	u.calls = u.calls[:0]
	for _, page := range p.pages {
		if u.calls, err = appendCalls(u.calls, page.calls); err != nil {
			return nil, fmt.Errorf("page %d: %w", page.id, err)
		}
	}
	calls = u.pointers[:0]
	for i := range u.calls {
		calls = append(calls, &u.calls[i])
	}
	u.pointers = calls
	slices.SortFunc(calls, func(a, b *spend.Call) int {
		if a.At != b.At {
			return cmp.Compare(a.At, b.At)
		}
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(len(a.Key), len(b.Key)), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Source, b.Source))
	})
	return calls, nil
}
