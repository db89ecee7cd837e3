package trace

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxDirect bounds the calls below a span that it is compared with. The latest are kept, because a span that wraps
// several calls takes its id from the last.
const maxDirect = 16

// callsBelow is the calls that were found below a span.
type callsBelow struct {
	// direct has the calls with no tool or agent in between. Only these can be the span's own call, because a call
	// that a tool makes is billed separately.
	direct []*spend.Sighting
	// any is one of the calls, direct or not, or nil if there are none.
	any *spend.Sighting
}

func (b *callsBelow) add(more callsBelow) {
	b.direct = append(b.direct, more.direct...)
	b.direct = b.direct[max(len(b.direct)-maxDirect, 0):]
	if b.any == nil {
		b.any = more.any
	}
}

// placeCall adds a span of a model call. If it only wraps a call below it, it is marked as part of that call.
func (p *placer) placeCall(n *node, here *ancestry, found *callsBelow) {
	s := p.sighting(n, here)
	find := func(rule func(outer, inner *spend.Sighting) bool) *spend.Sighting {
		i := slices.IndexFunc(found.direct, func(inner *spend.Sighting) bool { return rule(s, inner) })
		if i < 0 {
			return nil
		}
		return found.direct[i]
	}
	if inner := find(repeats); inner != nil {
		s.Span.Includes = []string{inner.Key}
	} else if inner := find(sums); inner != nil {
		markAsSum(s, inner)
	} else {
		found.add(callsBelow{[]*spend.Sighting{s}, s})
		if n.Role == spend.CallSpan {
			here.turns.calls = append(here.turns.calls, s)
		}
	}
}

// repeats reports whether outer is a report of the same request as inner.
func repeats(outer, inner *spend.Sighting) bool {
	if idsDiffer(outer, inner) || !spend.CountsAgree(outer, inner) {
		return false
	}
	counted := (outer.Lacks()|inner.Lacks())&spend.LacksUsage == 0
	return counted || sameModel(outer, inner) || sameID(outer, inner)
}

// sums reports whether outer's usage can be a sum that includes inner's.
func sums(outer, inner *spend.Sighting) bool {
	large := outer.Usage.Output >= inner.Usage.Output && outer.Usage.Prompt() >= inner.Usage.Input
	return sameID(outer, inner) || !idsDiffer(outer, inner) && large && sameModel(outer, inner)
}

func sameID(a, b *spend.Sighting) bool { return a.ResponseID != "" && a.ResponseID == b.ResponseID }

func idsDiffer(a, b *spend.Sighting) bool {
	return a.ResponseID != "" && b.ResponseID != "" && a.ResponseID != b.ResponseID
}

func sameModel(a, b *spend.Sighting) bool {
	x, y := a.Labels[spend.Model], b.Labels[spend.Model]
	return x == "" || y == "" || price.Canonical(x) == price.Canonical(y)
}

// markAsSum makes s part of a call below it. The call takes none of its values from s.
func markAsSum(s, inner *spend.Sighting) {
	s.Kind = spend.Summed
	s.Span.Includes = []string{inner.Key}
	s.RequestID = ""
	s.ResponseID = ""
}

func isSum(s *spend.Sighting) bool { return s.Kind == spend.Summed && len(s.Span.Includes) > 0 }
