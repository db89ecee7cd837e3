package report

import "iter"

const sheetRuns = 1024

// ByRun has a value for every run's row, zero until it is set. Rows' ids are
// dense, so this is much quicker than a map for a million of them.
type ByRun[T comparable] struct{ sheets []*[sheetRuns]T }

func (b *ByRun[T]) At(rowID int64) *T {
	number := int(rowID / sheetRuns)
	if missing := number + 1 - len(b.sheets); missing > 0 {
		b.sheets = append(b.sheets, make([]*[sheetRuns]T, missing)...)
	}
	if b.sheets[number] == nil {
		b.sheets[number] = new([sheetRuns]T)
	}
	return &b.sheets[number][rowID%sheetRuns]
}

// All yields the values that are not zero, the latest row first.
func (b *ByRun[T]) All() iter.Seq2[int64, T] {
	return func(yield func(int64, T) bool) {
		var zero T
		for number := len(b.sheets) - 1; number >= 0; number-- {
			for i := sheetRuns - 1; i >= 0 && b.sheets[number] != nil; i-- {
				if value := b.sheets[number][i]; value != zero && !yield(int64(number*sheetRuns+i), value) {
					return
				}
			}
		}
	}
}
