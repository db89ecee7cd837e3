package merge

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// maxRestated bounds the calls that are looked at under one id of a source's
// own, so that a server that gives all its answers one id costs little time.
const maxRestated = 64

// Match returns the calls that s is a sighting of. There are several when s
// shows them to be one.
func (set *Set) Match(s *spend.Sighting) []*spend.Call {
	m := matching{set: set, s: s, sources: s.Source}
	var own, others []*spend.Call
	for _, call := range set.candidates(s) {
		switch {
		case call.Sources()&s.Source == 0:
			others = append(others, call)
		case anySighting(call, s, repeatsOwn) && !slices.Contains(own, call):
			own = append(own, call)
		}
	}
	for _, call := range own {
		m.join(call)
	}
	if s.Span != nil {
		for _, call := range set.matchSpans(s, own) {
			if !slices.Contains(m.calls, call) && m.hasRoomFor(call, s.Source) {
				m.join(call)
			}
		}
	}

	set.hints = appendRestatedProbes(set.hints[:0], s)
	for call := range set.filedUnder(set.hints, maxRestated) {
		if m.calls == nil && anySighting(call, s, restates) && m.hasRoomFor(call, s.Source) {
			m.join(call)
		}
	}

	if m.calls == nil && recorder(s) != "" {
		m.joinOtherRecord()
	}

	if IsGuess(s) { // no hint leads from a guess to the truth
		for _, e := range set.entries[1:] {
			if e.call.Source != 0 && e.call.Sources()&s.Source == 0 {
				others = append(others, e.call)
			}
		}
	}
	if others != nil {
		m.joinBest(others, func(call *spend.Call) bool { return anySighting(call, s, sharesID) })
		m.joinBest(others, func(call *spend.Call) bool { return m.pairs(call, resembles) })
		m.joinBest(others, func(call *spend.Call) bool { return m.pairs(call, corrects) && m.mayHavePassedGateway(call) })
	}
	return m.calls
}

// mayHavePassedGateway reports whether no report of s, the calls so far or another call rules that out.
func (m *matching) mayHavePassedGateway(call *spend.Call) bool {
	for seen := range call.Sightings {
		if bypassedGateway(seen) {
			return false
		}
	}
	return !bypassedGateway(m.s) && m.allJoined(func(seen *spend.Sighting) bool { return !bypassedGateway(seen) })
}

// Originals returns the calls that s claims to be, whoever pays for them.
func (set *Set) Originals(s *spend.Sighting) (calls []*spend.Call) {
	for _, call := range set.candidates(s) {
		if anySighting(call, s, claims) {
			calls = append(calls, call)
		}
	}
	return calls
}

// claims reports whether b has a's key or request id, or is like it in one session.
func claims(a, b *spend.Sighting) bool {
	switch {
	case a.Source == b.Source:
		return repeats(a, b)
	case a.RequestID != "" && b.RequestID != "":
		return a.RequestID == b.RequestID
	}
	return sameSession(a, b) && !contradicts(a, b) && (sharesID(a, b) || resembles(a, b))
}

// repeatsOwn keeps a user's key from repeating, and so changing, another's report.
func repeatsOwn(a, b *spend.Sighting) bool {
	return repeats(a, b) && !isOutsider(a, b) && !isOutsider(b, a)
}

// matching gathers the calls that one sighting belongs to.
type matching struct {
	set     *Set
	s       *spend.Sighting
	calls   []*spend.Call
	sources spend.Source // of s and the calls
}

func (m *matching) join(call *spend.Call) {
	m.calls = append(m.calls, call)
	m.sources |= call.Sources()
}

// joinBest joins the candidates that fit, the nearest first. A call takes a
// single sighting from each other source, so two calls with equal counts stay two.
func (m *matching) joinBest(candidates []*spend.Call, fits func(*spend.Call) bool) {
	for {
		var best *spend.Call
		bestGap := widestGap
		for _, call := range candidates {
			if call.Sources()&m.sources != 0 || !fits(call) {
				continue
			}
			if g := gapTo(call, m.s); g.less(bestGap) && m.hasRoomFor(call, 0) {
				best, bestGap = call, g
			}
		}
		if best == nil {
			return
		}
		m.join(best)
	}
}

// hasRoomFor reports whether a call can be one with s and the calls so far. They
// may have no source in common but the shared one, and no payers that rule it out.
func (m *matching) hasRoomFor(call *spend.Call, shared spend.Source) bool {
	if call.Sources()&m.sources&^shared != 0 || !m.set.admits(call, m.s) {
		return false
	}
	return m.s.Measured() || m.allJoined(func(seen *spend.Sighting) bool { return m.set.admits(call, seen) })
}

// pairs reports whether a call that shares no id with s is like it, with nothing
// against their being one. A call of unknown payer must not link two payers' calls.
func (m *matching) pairs(call *spend.Call, like func(a, b *spend.Sighting) bool) bool {
	if !anySighting(call, m.s, like) || !mayPair(call, m.s) {
		return false
	}
	oneSession := anySighting(call, m.s, sameSession)
	return m.allJoined(func(seen *spend.Sighting) bool {
		return mayPair(call, seen) || oneSession && !anySighting(call, seen, contradicts)
	})
}

func (m *matching) allJoined(holds func(*spend.Sighting) bool) bool {
	for _, call := range m.calls {
		for seen := range call.Sightings {
			if !holds(seen) {
				return false
			}
		}
	}
	return true
}

// mayPair reports whether no id, session or payer of the call's speaks against s.
func mayPair(call *spend.Call, s *spend.Sighting) bool {
	if anySighting(call, s, contradicts) {
		return false
	}
	twoCallers := func(a, b *spend.Sighting) bool { return !OneCaller(a, b) }
	return anySighting(call, s, sameSession) || !anySighting(call, s, twoCallers)
}
