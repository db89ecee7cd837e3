package store

import "math/bits"

const (
	// A sieve is made with room for its hints to double, and then still has a
	// byte for each. maxSieveWords keeps all of them together within 64 MiB.
	hintsPerWord  = 8
	minSieveWords = 64
	maxSieveWords = 2048
	// sievesAtOnce keeps other writes waiting for some milliseconds at most.
	sievesAtOnce = 16
)

// sieve is a Bloom filter of one bucket's hints in the index. Nearly every hint
// that is looked up is new, and in a large index each would cost a disk page.
// The zero sieve rules nothing out.
type sieve struct {
	words []uint64
	hints int
}

// place returns the word and the bits in it that stand for a hint.
func (s *sieve) place(hint int64) (*uint64, uint64) {
	h := uint64(hint)
	return &s.words[h>>24%uint64(len(s.words))], 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
}

func (s *sieve) add(hint int64) {
	if s.words != nil {
		word, mask := s.place(hint)
		*word, s.hints = *word|mask, s.hints+1
	}
}

func (s *sieve) rulesOut(hint int64) bool {
	if s.words == nil || bits.Len64(uint64(hint)) > hintBits {
		return false
	}
	word, mask := s.place(hint)
	return *word&mask != mask
}

func (s *sieve) due() bool {
	return s.hints >= hintsPerWord*len(s.words) && len(s.words) < maxSieveWords
}

// BuildSieves makes a few of the sieves that the writer lacks or has outgrown,
// and reports whether there may be more. They last as long as its connection,
// so only a process that goes on writing gains by them.
func (tx *Tx) BuildSieves() (more bool, err error) {
	if err := tx.readHintLog(); err != nil || swept(tx.hints.lastRow) == 0 {
		return false, err
	}
	const span = 1 << (hintBits - bucketBits)
	var hint int64
	var hints []int64
	built := 0
	for i := range int64(hintBuckets) {
		s := &tx.hints.buckets[i].indexed
		if !s.due() {
			continue
		}
		hints = hints[:0]
		err := tx.each("SELECT hint FROM hints WHERE hint >= ? AND hint < ?", []any{i * span, (i + 1) * span}, []any{&hint}, func() error {
			hints = append(hints, hint)
			return nil
		})
		if err != nil {
			return false, err
		}
		*s = sieve{words: make([]uint64, min(max(2*len(hints)/hintsPerWord, minSieveWords), maxSieveWords))}
		for _, hint := range hints {
			s.add(hint)
		}
		built++
		if built == sievesAtOnce {
			return true, nil
		}
	}
	return false, nil
}
