package merge

import (
	"iter"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Set is the calls that new sightings may belong to.
type Set struct {
	inUse spend.Source
	// filed has the latest entry for each hint, and entries chains them: nearly
	// every hint has one call, and a slice for each would be most of the work.
	filed   map[Hint]int32
	entries []entry
	// crowds has the hints that have many calls and were looked up.
	crowds map[Hint]*crowd
	// These are buffers.
	hints []Hint
	found []*spend.Call
}

type entry struct {
	call   *spend.Call
	next   int32 // zero ends the chain
	length int32 // of the chain from here on
}

// NewSet returns an empty set, with room for about size calls of the sources
// in use.
func NewSet(inUse spend.Source, size int) *Set {
	return &Set{inUse: inUse, filed: make(map[Hint]int32, 2*size), entries: make([]entry, 1, 1+2*size), crowds: map[Hint]*crowd{}}
}

// Put adds a call that is known already.
func (set *Set) Put(call *spend.Call) {
	for s := range call.Sightings {
		set.file(call, s)
	}
}

func (set *Set) file(call *spend.Call, s *spend.Sighting) {
	set.hints = Hints(set.hints[:0], s)
	for _, hint := range set.hints {
		if latest := set.filed[hint]; set.entries[latest].call != call {
			set.filed[hint] = int32(len(set.entries))
			set.entries = append(set.entries, entry{call, latest, set.entries[latest].length + 1})
		}
		if c := set.crowds[hint]; c != nil {
			c.put(call)
		}
	}
}

// candidates returns the calls that s may repeat, or be another source's sighting
// of. Some may be there twice. The slice is good until the next call.
func (set *Set) candidates(s *spend.Sighting) []*spend.Call {
	set.hints = appendCallProbes(set.hints[:0], s, set.inUse)
	set.found = set.found[:0]
	for i, hint := range set.hints {
		switch length := set.entries[set.filed[hint]].length; {
		case length > crowdSize && !slices.Contains(appendNames(nil, s.Source, s.Key, s.Alias), hint):
			set.found = set.crowdUnder(hint).appendNear(set.found, s)
		case length > 0:
			set.found = slices.AppendSeq(set.found, set.filedUnder(set.hints[i:i+1], math.MaxInt))
		}
	}
	return set.found
}

func (set *Set) crowdUnder(hint Hint) *crowd {
	c := set.crowds[hint]
	if c == nil {
		c = newCrowd()
		set.crowds[hint] = c
		for _, call := range slices.Backward(slices.Collect(set.filedUnder([]Hint{hint}, math.MaxInt))) {
			c.put(call)
		}
	}
	return c
}

// filedUnder yields the calls under some hints, the latest first and no more
// than most for each hint. A call may come more than once.
func (set *Set) filedUnder(hints []Hint, most int) iter.Seq[*spend.Call] {
	return func(yield func(*spend.Call) bool) {
		for _, hint := range hints {
			for i, n := set.filed[hint], 0; i != 0 && n < most; i, n = set.entries[i].next, n+1 {
				absorbed := set.entries[i].call.Source == 0
				if !absorbed && !yield(set.entries[i].call) {
					return
				}
			}
		}
	}
}

func abs(n int64) int64 { return max(n, -n) }

func anySighting(call *spend.Call, s *spend.Sighting, rule func(a, b *spend.Sighting) bool) bool {
	for seen := range call.Sightings {
		if rule(seen, s) {
			return true
		}
	}
	return false
}

// Add makes s part of the first of the matches, or a new call if there are
// none, and returns that call. The other matches are absorbed and left zero.
func (set *Set) Add(s *spend.Sighting, matches []*spend.Call) *spend.Call {
	if len(matches) == 0 {
		call := &spend.Call{Sighting: *s}
		set.file(call, s)
		return call
	}

	call := matches[0]
	s = withoutClaims(call, s)
	if call.Merged == nil && len(matches) == 1 && sameReport(&call.Sighting, s) {
		fold(&call.Sighting, s)
		set.file(call, s)
		return call
	}
	all := make([]spend.Sighting, 0, max(len(call.Merged), 1)+len(matches))
	for _, match := range matches {
		for seen := range match.Sightings {
			all = include(all, seen)
		}
		*match = spend.Call{}
	}
	*call = resolve(include(all, s))
	set.Put(call)
	return call
}

func include(all []spend.Sighting, s *spend.Sighting) []spend.Sighting {
	for i := range all {
		if sameReport(&all[i], s) {
			fold(&all[i], s)
			return all
		}
	}
	return append(all, *s)
}

// sameReport tells a repeat from a copy in another run's log. A span has no
// copies, though its run depends on which of its ancestors came with it. Nor
// has a table's row, whose run may be corrected. No push repeats what this
// database's gateway measured.
func sameReport(a, b *spend.Sighting) bool {
	return a.Source == b.Source && a.Key == b.Key && a.Measured() == b.Measured() &&
		(a.Run == b.Run || a.Span != nil || a.Source == spend.Import)
}
