package table

import (
	"time"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Kinship is what is known of an earlier import and a new one, beside their rows.
type Kinship struct {
	// SamePath says that both are of one path and format, and SameContent of the same bytes too.
	SamePath, SameContent bool
	// Unnamed says that gasto 0.1.0 made the earlier one, and may have read it otherwise.
	Unnamed bool
	// Export says that the new one is a provider's. It covers only the period that was asked for.
	Export bool
	// Incomplete says that some of the new one's lines could not be read.
	Incomplete bool
}

// Succession says what becomes of an earlier import's rows.
type Succession struct {
	// Related says that the new import is of the same table, and Whole that it
	// takes the place of all of the earlier one.
	Related, Whole bool
	// Lookalike says that it is another table by its amounts alone, so it may
	// still be a correction.
	Lookalike bool

	gone map[uint64]bool // by the hash of the key
}

// Replaces reports whether one of the earlier rows must leave the bill. One that
// comes again under its key is simply overwritten.
func (s Succession) Replaces(row *spend.Sighting) bool {
	if row.Key == "" {
		return s.Whole
	}
	return s.gone[xxh3.HashString(row.Key)]
}

// ReplacesAny reports whether there is anything to do.
func (s Succession) ReplacesAny() bool { return s.Whole || len(s.gone) > 0 }

// Compare decides whether a reading is a new version of an earlier one: it is
// if it has at least half of the earlier rows that lie within its period. Under
// the same path a row counts that has the same time and either the same labels
// or the same figures, and under another path one that has both.
func Compare(earlier, later *Outline, kin Kinship) Succession {
	c := newComparison(earlier, later, kin)
	c.pairBy(byTime | byLabels | byFigures)
	if kin.SamePath || kin.Export && earlier.hasSeconds && later.hasSeconds { // a request that was still running
		c.pairBy(byTime | byLabels)
	}
	if kin.SamePath && !kin.Export { // an export with other labels is of another key or project
		c.pairBy(byTime | byFigures)
	}
	paired, within, _ := c.count()
	if len(later.rows) == 0 || !kin.SameContent && (paired == 0 || paired < within) {
		c.pairBy(byTime | byLabels)
		paired, _, _ = c.count()
		return Succession{Lookalike: !kin.Export && paired > 0 && paired == len(earlier.rows)}
	}
	c.pairBy(byTime | byLabels)
	if kin.SamePath {
		c.pairBy(byPlace | byLabels | byFigures) // a date was mended
	}

	s := Succession{Related: true, Whole: kin.SameContent || c.replacesAll(), gone: map[uint64]bool{}}
	for i := range earlier.rows {
		old := &earlier.rows[i]
		var goes bool
		if partner := c.partners[i]; partner == nil {
			goes = s.Whole || kin.SamePath && !kin.Incomplete && c.inPeriod(old)
		} else {
			goes = partner.key != old.key || kin.SamePath && partner.content != old.content
		}
		if goes {
			s.gone[old.key] = true
		}
	}
	return s
}

// comparison pairs the rows of two readings, one to one.
type comparison struct {
	earlier, later *Outline
	Kinship
	// partners has the later row for each earlier one, and taken says which later ones those are.
	partners []*sketch
	taken    []bool
}

// newComparison begins with the rows that have the same key.
func newComparison(earlier, later *Outline, kin Kinship) *comparison {
	c := &comparison{earlier, later, kin, make([]*sketch, len(earlier.rows)), make([]bool, len(later.rows))}
	byKey := make(map[uint64]int, len(later.rows))
	for i := range later.rows {
		byKey[later.rows[i].key] = i
	}
	for i := range earlier.rows {
		if j, found := byKey[earlier.rows[i].key]; found {
			c.partners[i], c.taken[j] = &later.rows[j], true
		}
	}
	return c
}

// likeness is a set of ways in which two rows must agree.
type likeness int

const (
	byTime likeness = 1 << iota
	byPlace
	byLabels
	byFigures
)

// pairBy pairs the rows that are left and agree in some ways. A trait that one
// of the readings lacks altogether is not compared.
func (c *comparison) pairBy(like likeness) {
	var traits []trait
	hasFigure := false
	for t := range traitCount {
		wanted := t == traitID || t < firstFigure && like&byLabels != 0 || t >= firstFigure && like&byFigures != 0
		if c.Unnamed && c.Export && t > traitID && t < traitModel {
			wanted = false // 0.1.0 took other labels from it
		}
		if wanted && c.earlier.has[t] && c.later.has[t] {
			traits = append(traits, t)
			hasFigure = hasFigure || t >= firstFigure
		}
	}
	if like&byFigures != 0 && !hasFigure {
		return
	}

	type signature struct {
		at     spend.Instant
		place  int
		traits [traitCount]uint32
	}
	sign := func(r *sketch, place int) (s signature) {
		if like&byTime != 0 {
			s.at = c.timeOf(r.at)
		}
		if like&byPlace != 0 {
			s.place = place
		}
		for _, t := range traits {
			s.traits[t] = r.traits[t]
		}
		return s
	}
	free := map[signature][]int{}
	for j := range c.later.rows {
		if !c.taken[j] {
			s := sign(&c.later.rows[j], j)
			free[s] = append(free[s], j)
		}
	}
	for i := 0; i < len(c.partners) && len(free) > 0; i++ {
		s := sign(&c.earlier.rows[i], i)
		if candidates := free[s]; c.partners[i] == nil && len(candidates) > 0 {
			c.partners[i], c.taken[candidates[0]] = &c.later.rows[candidates[0]], true
			free[s] = candidates[1:]
		}
	}
}

// timeOf drops the seconds unless both readings have them, since a spreadsheet may.
func (c *comparison) timeOf(at spend.Instant) spend.Instant {
	if c.earlier.hasSeconds && c.later.hasSeconds {
		return at.Truncate(time.Second)
	}
	return at.Truncate(time.Minute)
}

func (c *comparison) inPeriod(r *sketch) bool {
	return c.timeOf(r.at) >= c.timeOf(c.later.First) && c.timeOf(r.at) <= c.timeOf(c.later.Last)
}

// count returns how many of the earlier rows have a partner, and how many of the
// others lie within the later reading's period and outside it.
func (c *comparison) count() (paired, within, outside int) {
	for i, partner := range c.partners {
		switch {
		case partner != nil:
			paired++
		case c.inPeriod(&c.earlier.rows[i]):
			within++
		default:
			outside++
		}
	}
	return paired, within, outside
}

// replacesAll tells a file from which a few rows at its start or end were deleted
// from an export of another period, whose earlier rows are still true.
func (c *comparison) replacesAll() bool {
	paired, within, outside := c.count()
	switch {
	case within+outside == 0:
		return c.SamePath || c.Unnamed
	case !c.SamePath || c.Incomplete:
		return false
	case outside == 0:
		return true
	}
	reachesFurther := c.timeOf(c.later.First) < c.timeOf(c.earlier.First) || c.timeOf(c.later.Last) > c.timeOf(c.earlier.Last)
	return !c.Export && !reachesFurther && outside <= max(1, paired/10)
}
