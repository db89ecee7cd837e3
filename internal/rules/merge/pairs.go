package merge

import (
	"cmp"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Without ids, a sighting that comes before its own partner may pair with an
// equal call nearby. When a nearer sighting comes it takes that place, and the
// one that it displaces looks again. So the pairs do not depend on the order of
// arrival, and no two halves of a call are left too far apart to find each other.

// Mispaired returns a call in which s should take the place of its source's
// sighting, as it fits better there than that one does, and better than with its
// own matches. It is nil in all but rare cases.
func (set *Set) Mispaired(s *spend.Sighting, matches []*spend.Call) (best *spend.Call) {
	if set.inUse == s.Source || !mayLackIDs(s) {
		return nil
	}
	bestGap := widestGap
	for _, match := range matches {
		if match.Sources()&s.Source != 0 || anySighting(match, s, sharesID) {
			return nil
		}
		if g := gapTo(match, s); g.less(bestGap) {
			bestGap = g
		}
	}
	for _, call := range set.candidates(s) {
		if call.Sources()&s.Source == 0 || call.Sources() == s.Source {
			continue
		}
		if !anySighting(call, s, timesFit) {
			continue
		}
		if g := gapTo(call, s); g.less(bestGap) && g.less(heldGap(call, s.Source)) && set.fitsWithout(call, s) {
			best, bestGap = call, g
		}
	}
	return best
}

// heldGap is how well the best of one source's sightings fits the rest of its call.
func heldGap(call *spend.Call, source spend.Source) gap {
	least := widestGap
	for seen := range call.Sightings {
		if seen.Source != source {
			continue
		}
		if g := gapTo(call, seen); g.less(least) {
			least = g
		}
	}
	return least
}

// fitsWithout reports whether s would match the call, if that had nothing from its source.
func (set *Set) fitsWithout(call *spend.Call, s *spend.Sighting) bool {
	rest := &spend.Call{Merged: slices.DeleteFunc(slices.Clone(call.Merged), func(seen spend.Sighting) bool { return seen.Source == s.Source })}
	return set.admits(rest, s) && (anySighting(rest, s, sharesID) || anySighting(rest, s, resembles) && mayPair(rest, s))
}

// gap is how badly a sighting fits a call: the doubts that they are one, and
// then how far apart they are.
type gap struct{ doubts, millis int64 }

// The doubts. Each outweighs all those before it.
const (
	anotherKey = 1 << iota
	noSession
	otherCounts
	noCounts
	noID
)

var widestGap = gap{doubts: math.MaxInt64}

func (g gap) less(other gap) bool {
	return cmp.Or(cmp.Compare(g.doubts, other.doubts), cmp.Compare(g.millis, other.millis)) < 0
}

// gapTo measures to the nearest of the call's sightings from other sources or services.
func gapTo(call *spend.Call, s *spend.Sighting) gap {
	least := widestGap
	for seen := range call.Sightings {
		if seen.Source == s.Source && sameRecorder(seen, s) {
			continue
		}
		if g := (gap{doubts(seen, s), abs(int64(seen.At - s.At))}); g.less(least) {
			least = g
		}
	}
	return least
}

func doubts(a, b *spend.Sighting) (sum int64) {
	if !sameKey(a, b) {
		sum |= anotherKey
	}
	if !sameSession(a, b) {
		sum |= noSession
	}
	if !countsAgree(a, b) {
		sum |= otherCounts
	}
	if (a.Lacks()|b.Lacks())&spend.LacksUsage != 0 {
		sum |= noCounts
	}
	if !sharesID(a, b) {
		sum |= noID
	}
	return sum
}

// Displace takes one source's sightings out of a call, and returns them.
func Displace(call *spend.Call, source spend.Source) (displaced []*spend.Sighting) {
	var rest []spend.Sighting
	for seen := range call.Sightings {
		if seen.Source == source {
			displaced = append(displaced, seen)
		} else {
			rest = append(rest, *seen)
		}
	}
	*call = resolve(rest)
	return displaced
}
