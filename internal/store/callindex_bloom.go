package store

import "math/bits"

const (
	// A filter is built with room for its keys to double, and then still has a byte for
	// each key. maxFilterWords keeps all the filters together within 64 MiB.
	keysPerWord    = 8
	minFilterWords = 64
	maxFilterWords = 2048
	// filtersPerWrite keeps other writes waiting for a few milliseconds at most.
	filtersPerWrite = 16
)

// bloomFilter covers one bucket's keys in call_index. Nearly every key that is looked
// up is new, and in a large index each look-up would read a disk page. The zero
// value rules out no key.
type bloomFilter struct {
	words []uint64
	keys  int
}

// locate returns the word that stands for a key, and the key's bits in that word.
func (f *bloomFilter) locate(key int64) (*uint64, uint64) {
	h := uint64(key)
	return &f.words[h>>24%uint64(len(f.words))], 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
}

func (f *bloomFilter) add(key int64) {
	if f.words != nil {
		word, mask := f.locate(key)
		*word |= mask
		f.keys++
	}
}

func (f *bloomFilter) rulesOut(key int64) bool {
	if f.words == nil || bits.Len64(uint64(key)) > indexKeyBits {
		return false
	}
	word, mask := f.locate(key)
	return *word&mask != mask
}

// needsBuilding reports whether the filter is missing, or is full and may still grow.
func (f *bloomFilter) needsBuilding() bool {
	return f.keys >= keysPerWord*len(f.words) && len(f.words) < maxFilterWords
}
