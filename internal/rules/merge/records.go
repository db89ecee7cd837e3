package merge

import (
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// joinOtherRecord joins the nearest call that another service recorded with the
// same figures. Their users are not compared, as a proxy is the provider's user.
func (m *matching) joinOtherRecord() {
	var best *spend.Call
	bestGap := widestGap
	for _, call := range m.set.otherRecords(m.s) {
		if anySighting(call, m.s, sameRecorder) || anySighting(call, m.s, contradicts) || !anySighting(call, m.s, resembles) {
			continue
		}
		if g := gapTo(call, m.s); g.less(bestGap) && m.hasRoomFor(call, spend.Import) {
			best, bestGap = call, g
		}
	}
	if best != nil {
		m.join(best)
	}
}

// otherRecords returns the calls that other services recorded with the prompt of
// s at about its time. Of a crowd it returns only the nearest.
func (set *Set) otherRecords(s *spend.Sighting) (calls []*spend.Call) {
	set.hints = appendRecordProbes(set.hints[:0], s)
	for i, hint := range set.hints {
		if set.entries[set.filed[hint]].length > crowdSize {
			calls = set.crowdUnder(hint).appendNear(calls, s)
		} else {
			calls = slices.AppendSeq(calls, set.filedUnder(set.hints[i:i+1], math.MaxInt))
		}
	}
	return calls
}
