package report

import "iter"

// chunkSize is how many values a ByRun allocates at a time.
const chunkSize = 1024

// ByRun maps the row id of a run to a value, which is zero until it is set.
// Row ids are dense, so this is much faster than a map for a million runs.
type ByRun[T comparable] struct{ chunks []*[chunkSize]T }

// At returns a pointer to a run's value, for reading or writing.
func (b *ByRun[T]) At(rowID int64) *T {
	number := int(rowID / chunkSize)
	if missing := number + 1 - len(b.chunks); missing > 0 {
		b.chunks = append(b.chunks, make([]*[chunkSize]T, missing)...)
	}
	if b.chunks[number] == nil {
		b.chunks[number] = new([chunkSize]T)
	}
	return &b.chunks[number][rowID%chunkSize]
}

// All yields the values that are not zero, from the highest row id to the lowest.
func (b *ByRun[T]) All() iter.Seq2[int64, T] {
	return func(yield func(int64, T) bool) {
		var zero T
		for number := len(b.chunks) - 1; number >= 0; number-- {
			for i := chunkSize - 1; i >= 0 && b.chunks[number] != nil; i-- {
				if value := b.chunks[number][i]; value != zero && !yield(int64(number*chunkSize+i), value) {
					return
				}
			}
		}
	}
}
