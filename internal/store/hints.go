package store

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"slices"
)

// Hints are random numbers, so each one put straight into the index would dirty
// a disk page of its own. They are appended to hint_log instead. Once that holds
// a lap's worth, a sweep goes round the range of hints, a little with each write,
// and moves those that it passes to the index, many to a page. So no write has to
// move them all, and a new process reads the whole log in a few milliseconds.
const (
	// A row's id is the last one's plus its count of hints, or plus minRowHints,
	// which bounds the rows. The id alone says how far the sweep has come.
	lapHints    = 1 << 18
	minRowHints = 128

	// hintBits is the length of a hint. Any other would only be swept less evenly.
	hintBits    = 47
	bucketBits  = 12
	hintBuckets = 1 << bucketBits
)

// swept returns how many buckets the sweep has passed when a row is the last.
func swept(row int64) int64 { return max(row-lapHints, 0) / (lapHints / hintBuckets) }

// hintLog is a connection's copy of the pairs in hint_log that the sweep has yet
// to pass. A pair is a hint and a page's id.
type hintLog struct {
	// The last row that was copied. Rows are appended at one end and removed at
	// the other, so while that one stands the copy is right.
	lastRow, lastTag int64
	buckets          *[hintBuckets]hintBucket
}

// hintBucket is a part of the range of hints.
type hintBucket struct {
	logged [][2]int64
	// endings has a bit for the last bits of each logged hint. Most that are sought are new.
	endings [8]uint64
	indexed sieve
}

func (log *hintLog) bucket(hint int64) *hintBucket {
	return &log.buckets[uint64(hint)>>(hintBits-bucketBits)%hintBuckets]
}

func (log *hintLog) add(pair [2]int64) {
	bucket := log.bucket(pair[0])
	bucket.logged = append(bucket.logged, pair)
	word, bit := bucket.ending(pair[0])
	*word |= bit
}

func (b *hintBucket) ending(hint int64) (word *uint64, bit uint64) {
	return &b.endings[uint64(hint)/64%uint64(len(b.endings))], 1 << (uint64(hint) % 64)
}

// appendPages appends the pages that are logged under a hint.
func (b *hintBucket) appendPages(pages []int64, hint int64) []int64 {
	if word, bit := b.ending(hint); *word&bit == 0 {
		return pages
	}
	for _, pair := range b.logged {
		if pair[0] == hint {
			pages = append(pages, pair[1])
		}
	}
	return pages
}

// sweep moves on to a row, and appends the pairs that it passes to passed.
func (log *hintLog) sweep(passed [][2]int64, row, tag int64) [][2]int64 {
	for i := max(swept(log.lastRow), swept(row)-hintBuckets); i < swept(row); i++ {
		bucket := &log.buckets[i%hintBuckets]
		for _, pair := range bucket.logged {
			bucket.indexed.add(pair[0])
		}
		passed = append(passed, bucket.logged...)
		bucket.logged = bucket.logged[:0]
		clear(bucket.endings[:])
	}
	log.lastRow, log.lastTag = row, tag
	return passed
}

// readHintLog brings the connection's copy up to date.
func (tx *Tx) readHintLog() error {
	log := &tx.hints
	var row, tag int64
	if err := tx.get("SELECT tag FROM hint_log WHERE id = ?", []any{log.lastRow}, &tag); err != nil {
		return err
	}
	if log.buckets == nil || tag != log.lastTag {
		*log = hintLog{buckets: new([hintBuckets]hintBucket)}
	}
	var packed []byte
	var indexed [][2]int64
	return tx.each("SELECT id, tag, pairs FROM hint_log WHERE id > ? ORDER BY id", []any{log.lastRow}, []any{&row, &tag, &packed}, func() error {
		for rest := packed; len(rest) > 8; {
			page, size := binary.Uvarint(rest[8:])
			if size <= 0 {
				return errDamagedPage
			}
			log.add([2]int64{int64(binary.LittleEndian.Uint64(rest)), int64(page)})
			rest = rest[8+size:]
		}
		// Where the sweep stood before the first row is not known, so all of it is kept.
		log.lastRow = cmp.Or(log.lastRow, row)
		indexed = log.sweep(indexed[:0], row, tag)
		return nil
	})
}

// PagesHinted returns the pages that are filed under any of the hints.
func (tx *Tx) PagesHinted(hints []int64) ([]*Page, error) {
	if err := tx.readHintLog(); err != nil {
		return nil, err
	}
	var pages, mayBeIndexed []int64
	for _, hint := range hints {
		bucket := tx.hints.bucket(hint)
		pages = bucket.appendPages(pages, hint)
		if swept(tx.hints.lastRow) > 0 && !bucket.indexed.rulesOut(hint) {
			mayBeIndexed = append(mayBeIndexed, hint)
		}
	}
	indexed, err := column[int64](tx, "SELECT page_id FROM hints WHERE hint IN", distinct(mayBeIndexed))
	if err != nil {
		return nil, err
	}
	return tx.Pages(distinct(append(pages, indexed...)))
}

// FileHints files pages under hints, given as pairs of a hint and a page's id.
func (tx *Tx) FileHints(pairs [][2]int64) error {
	if len(pairs) == 0 {
		return nil
	}
	if err := tx.readHintLog(); err != nil {
		return err
	}
	log := &tx.hints
	packed := make([]byte, 0, 11*len(pairs))
	for _, pair := range pairs {
		log.add(pair)
		packed = binary.AppendUvarint(binary.LittleEndian.AppendUint64(packed, uint64(pair[0])), uint64(pair[1]))
	}
	row := log.lastRow + max(int64(len(pairs)), minRowHints)
	tag := rand.Int64() | 1
	passed := log.sweep(nil, row, tag)
	slices.SortFunc(passed, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	if err := tx.insertPairs("hints", passed); err != nil {
		return err
	}
	if swept(row) >= hintBuckets { // the sweep has been all the way round since these
		if err := tx.exec("DELETE FROM hint_log WHERE id <= ?", row-lapHints); err != nil {
			return err
		}
	}
	return tx.exec("INSERT INTO hint_log VALUES (?, ?, ?)", row, tag, packed)
}
