package report

import "slices"

// Page selects a part of a long list. The zero Page selects all of it.
type Page struct {
	Offset int
	// Limit is the maximum number of items, or zero for no limit.
	Limit int
}

// end returns where the page ends in a list of some length.
func (p Page) end(length int) int {
	if p.Limit <= 0 {
		return length
	}
	return p.start(length) + min(p.Limit, length-p.start(length))
}

func (p Page) start(length int) int { return min(max(p.Offset, 0), length) }

func pageOf[T any](items []T, p Page) []T { return items[p.start(len(items)):p.end(len(items))] }

// topN keeps the first few of very many items, without sorting them all.
type topN[T any] struct {
	limit   int // at least one
	compare func(a, b T) int

	items []T
	// full says that items[:limit] is sorted, so an item that sorts after all of those can be dropped.
	full bool
}

func (t *topN[T]) add(item T) {
	if t.full && t.compare(item, t.items[t.limit-1]) > 0 {
		return
	}
	t.items = append(t.items, item)
	if len(t.items)/2 >= t.limit {
		t.items = t.sorted()
		t.full = true
	}
}

func (t *topN[T]) sorted() []T {
	slices.SortFunc(t.items, t.compare)
	return t.items[:min(len(t.items), t.limit)]
}
