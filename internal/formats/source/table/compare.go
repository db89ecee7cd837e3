package table

import (
	"time"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/spend"
)

// ImportPair is what is known about an earlier import and a new one, other than their rows.
type ImportPair struct {
	// SamePath says that both have the same path and format. SameContent says that their bytes are the same too.
	SamePath, SameContent bool
	// Legacy says that gasto 0.1.0 made the earlier import, and may have read the file differently.
	Legacy bool
	// Export says that the new file is a provider's export, which covers only the period that was requested.
	Export bool
	// Incomplete says that some lines of the new file could not be read.
	Incomplete bool
}

// Replacement says which rows of an earlier import a new import replaces.
type Replacement struct {
	// Related says that the new import is a version of the same table.
	Related bool
	// Whole says that it replaces all of the earlier import.
	Whole bool
	// Lookalike says that only the amounts make it a different table, so it may be a correction.
	Lookalike bool

	gone map[uint64]bool // the replaced rows, by the hash of their keys
}

// Replaces reports whether an earlier row must be removed from the bill. A row that
// the new import has under the same key is just overwritten.
func (s Replacement) Replaces(row *spend.Sighting) bool {
	if row.Key == "" {
		return s.Whole
	}
	return s.gone[xxh3.HashString(row.Key)]
}

// ReplacesAny reports whether any earlier row must be removed.
func (s Replacement) ReplacesAny() bool { return s.Whole || len(s.gone) > 0 }

// Compare decides whether an import is a new version of an earlier one. It is if it
// matches at least half of the earlier rows that are within its period. Matching rows
// have the same time. If the path is the same, they also have the same labels or the
// same amounts. Otherwise they must have both.
func Compare(earlier, later *Fingerprint, pair ImportPair) Replacement {
	c := newComparison(earlier, later, pair)
	c.pairBy(byTime | byLabels | byAmounts)
	// An export may have new amounts for a request that was still running in the earlier one.
	if pair.SamePath || pair.Export && earlier.hasSeconds && later.hasSeconds {
		c.pairBy(byTime | byLabels)
	}
	// An export with other labels is for another API key or project.
	if pair.SamePath && !pair.Export {
		c.pairBy(byTime | byAmounts)
	}
	paired, within, _ := c.count()
	c.pairBy(byTime | byLabels)
	if len(later.rows) == 0 || !pair.SameContent && (paired == 0 || paired < within) {
		paired, _, _ = c.count()
		return Replacement{Lookalike: !pair.Export && paired > 0 && paired == len(earlier.rows)}
	}
	if pair.SamePath {
		c.pairBy(byPosition | byLabels | byAmounts) // a date was corrected
	}

	s := Replacement{Related: true, Whole: pair.SameContent || c.replacesAll(), gone: map[uint64]bool{}}
	for i := range earlier.rows {
		old := &earlier.rows[i]
		var replaced bool
		if match := c.matches[i]; match == nil {
			replaced = s.Whole || pair.SamePath && !pair.Incomplete && c.inPeriod(old)
		} else {
			replaced = match.key != old.key || pair.SamePath && match.content != old.content
		}
		if replaced {
			s.gone[old.key] = true
		}
	}
	return s
}

// comparison pairs the rows of two imports, one to one.
type comparison struct {
	earlier, later *Fingerprint
	pair           ImportPair
	// matches has the later row, or nil, for each earlier row. taken says which later rows are matched.
	matches []*hashedRow
	taken   []bool
}

// newComparison starts by pairing the rows that have the same key.
func newComparison(earlier, later *Fingerprint, pair ImportPair) *comparison {
	c := &comparison{earlier, later, pair, make([]*hashedRow, len(earlier.rows)), make([]bool, len(later.rows))}
	byKey := make(map[uint64]int, len(later.rows))
	for i := range later.rows {
		byKey[later.rows[i].key] = i
	}
	for i := range earlier.rows {
		if j, found := byKey[earlier.rows[i].key]; found {
			c.match(i, j)
		}
	}
	return c
}

func (c *comparison) match(earlier, later int) {
	c.matches[earlier] = &c.later.rows[later]
	c.taken[later] = true
}

// criteria is a set of ways in which two rows must agree.
type criteria int

const (
	byTime criteria = 1 << iota
	byPosition
	byLabels
	byAmounts
)

// pairBy pairs the unmatched rows that agree by the criteria. A trait that no row of
// one of the imports has is not compared.
func (c *comparison) pairBy(by criteria) {
	var traits []trait
	hasAmount := false
	for t := range traitCount {
		isAmount := t >= firstAmountTrait
		wanted := t == traitID || !isAmount && by&byLabels != 0 || isAmount && by&byAmounts != 0
		if c.pair.Legacy && c.pair.Export && t > traitID && t < traitModel {
			wanted = false // gasto 0.1.0 read different labels from exports
		}
		if wanted && c.earlier.has[t] && c.later.has[t] {
			traits = append(traits, t)
			hasAmount = hasAmount || isAmount
		}
	}
	if by&byAmounts != 0 && !hasAmount {
		return
	}

	type signature struct {
		at       spend.Instant
		position int
		traits   [traitCount]uint32
	}
	signatureOf := func(r *hashedRow, position int) (s signature) {
		if by&byTime != 0 {
			s.at = c.timeOf(r.at)
		}
		if by&byPosition != 0 {
			s.position = position
		}
		for _, t := range traits {
			s.traits[t] = r.traits[t]
		}
		return s
	}
	unmatched := map[signature][]int{}
	for j := range c.later.rows {
		if !c.taken[j] {
			s := signatureOf(&c.later.rows[j], j)
			unmatched[s] = append(unmatched[s], j)
		}
	}
	for i := 0; i < len(c.matches) && len(unmatched) > 0; i++ {
		s := signatureOf(&c.earlier.rows[i], i)
		if candidates := unmatched[s]; c.matches[i] == nil && len(candidates) > 0 {
			c.match(i, candidates[0])
			unmatched[s] = candidates[1:]
		}
	}
}

// timeOf drops a time's seconds unless both imports have seconds, since a spreadsheet may have dropped them.
func (c *comparison) timeOf(at spend.Instant) spend.Instant {
	if c.earlier.hasSeconds && c.later.hasSeconds {
		return at.Truncate(time.Second)
	}
	return at.Truncate(time.Minute)
}

func (c *comparison) inPeriod(r *hashedRow) bool {
	return c.timeOf(r.at) >= c.timeOf(c.later.First) && c.timeOf(r.at) <= c.timeOf(c.later.Last)
}

// count returns how many of the earlier rows are paired, and how many of the others
// are within the later import's period and outside it.
func (c *comparison) count() (paired, within, outside int) {
	for i, match := range c.matches {
		switch {
		case match != nil:
			paired++
		case c.inPeriod(&c.earlier.rows[i]):
			within++
		default:
			outside++
		}
	}
	return paired, within, outside
}

// replacesAll reports whether the later import replaces even the earlier rows outside its
// period. It does if it is the same file with a few rows deleted at its start or end. It
// does not if it is an export of another period, since the earlier rows are then still true.
func (c *comparison) replacesAll() bool {
	paired, within, outside := c.count()
	switch {
	case within+outside == 0:
		return c.pair.SamePath || c.pair.Legacy
	case !c.pair.SamePath || c.pair.Incomplete:
		return false
	case outside == 0:
		return true
	}
	startsEarlier := c.timeOf(c.later.First) < c.timeOf(c.earlier.First)
	endsLater := c.timeOf(c.later.Last) > c.timeOf(c.earlier.Last)
	return !c.pair.Export && !startsEarlier && !endsLater && outside <= max(1, paired/10)
}
