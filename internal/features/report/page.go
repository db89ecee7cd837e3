package report

import "slices"

// Page is a part of a long list. The zero page is all of it.
type Page struct {
	Offset int
	// Limit is the most items, or zero for no limit.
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

func cut[T any](items []T, p Page) []T { return items[p.start(len(items)):p.end(len(items))] }

// leaders keeps the first few of very many items, without sorting them all.
type leaders[T any] struct {
	most    int // at least one
	compare func(a, b T) int

	items []T
	// full says that the first most items are in order, so that none after them need be kept.
	full bool
}

func (l *leaders[T]) offer(item T) {
	if l.full && l.compare(item, l.items[l.most-1]) > 0 {
		return
	}
	l.items = append(l.items, item)
	if len(l.items)/2 >= l.most {
		l.items, l.full = l.sorted(), true
	}
}

func (l *leaders[T]) sorted() []T {
	slices.SortFunc(l.items, l.compare)
	return l.items[:min(len(l.items), l.most)]
}
