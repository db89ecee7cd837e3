package merge

import (
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// joinOtherRecord joins the nearest imported call that another service recorded with the same figures. Users are
// not compared, because the user that a provider records for a proxy's call is the proxy.
func (m *matcher) joinOtherRecord() {
	var best *spend.Call
	bestDistance := maxDistance
	for _, call := range m.set.otherRecords(m.s) {
		if anySighting(call, m.s, sameRecorder) || anySighting(call, m.s, idsDiffer) {
			continue
		}
		if !anySighting(call, m.s, resembles) {
			continue
		}
		if d := distanceTo(call, m.s); d.less(bestDistance) && m.canJoin(call, spend.Import) {
			best, bestDistance = call, d
		}
	}
	if best != nil {
		m.join(best)
	}
}

// otherRecords returns the calls that other services recorded with the prompt count of s, at about its time. If
// there are many, it returns only the nearest.
func (set *Set) otherRecords(s *spend.Sighting) (calls []*spend.Call) {
	set.keys = appendRecorderLookups(set.keys[:0], s)
	for i, key := range set.keys {
		if set.countUnder(key) > maxSmallBucket {
			calls = set.bucketUnder(key).appendNear(calls, s)
		} else {
			calls = slices.AppendSeq(calls, set.callsUnder(set.keys[i:i+1], math.MaxInt))
		}
	}
	return calls
}
