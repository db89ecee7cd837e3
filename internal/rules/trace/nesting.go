package trace

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxDirect bounds the calls below a span that it is compared with. The latest
// are kept, as a span that wraps several takes its id from the last.
const maxDirect = 16

// below is the calls that were found under a span.
type below struct {
	// direct has those with no tool or agent in between. Only they can be the
	// span's own call: what its tools ask of a model is billed apart.
	direct []*spend.Sighting
	// any is one of them all, or nil.
	any *spend.Sighting
}

func (b *below) add(more below) {
	b.direct = append(b.direct, more.direct...)
	b.direct = b.direct[max(len(b.direct)-maxDirect, 0):]
	if b.any == nil {
		b.any = more.any
	}
}

// placeCall adds a model call, and says whether it only wraps one below it.
func (p *placer) placeCall(n *node, here *place, found *below) {
	s := p.sighting(n, here)
	find := func(rule func(outer, inner *spend.Sighting) bool) *spend.Sighting {
		i := slices.IndexFunc(found.direct, func(inner *spend.Sighting) bool { return rule(s, inner) })
		if i < 0 {
			return nil
		}
		return found.direct[i]
	}
	if inner := find(repeats); inner != nil {
		s.Span.Holds = []string{inner.Key}
	} else if inner := find(sums); inner != nil {
		asSum(s, inner)
	} else {
		found.add(below{[]*spend.Sighting{s}, s})
		if n.Role == spend.CallSpan {
			here.turns.calls = append(here.turns.calls, s)
		}
	}
}

// repeats reports whether outer tells of the same request as inner.
func repeats(outer, inner *spend.Sighting) bool {
	counted := (outer.Lacks()|inner.Lacks())&spend.LacksUsage == 0
	return !twoIDs(outer, inner) && spend.CountsAgree(outer, inner) && (counted || sameModel(outer, inner) || oneID(outer, inner))
}

// sums reports whether outer's usage can be a sum that has inner's in it.
func sums(outer, inner *spend.Sighting) bool {
	large := outer.Usage.Output >= inner.Usage.Output && outer.Usage.Prompt() >= inner.Usage.Input
	return oneID(outer, inner) || !twoIDs(outer, inner) && large && sameModel(outer, inner)
}

func oneID(a, b *spend.Sighting) bool { return a.ResponseID != "" && a.ResponseID == b.ResponseID }

func twoIDs(a, b *spend.Sighting) bool {
	return a.ResponseID != "" && b.ResponseID != "" && a.ResponseID != b.ResponseID
}

func sameModel(a, b *spend.Sighting) bool {
	x, y := a.Labels[spend.Model], b.Labels[spend.Model]
	return x == "" || y == "" || price.Canonical(x) == price.Canonical(y)
}

// asSum makes s a part of a call below it, in which it has no say.
func asSum(s, inner *spend.Sighting) {
	s.Kind = spend.Summed
	s.Span.Holds = []string{inner.Key}
	s.RequestID, s.ResponseID = "", ""
}

func isSum(s *spend.Sighting) bool { return s.Kind == spend.Summed && len(s.Span.Holds) > 0 }
