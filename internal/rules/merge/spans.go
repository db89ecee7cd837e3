package merge

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Several spans may report one call. Package trace finds those that are nested, and the outer span lists the inner
// one in Span.Holds. The others are called peers here: a framework's span and the span of the provider's SDK, side
// by side in one trace or in two traces.

const (
	// peerSlack is how far apart two libraries may end their spans of one call.
	peerSlack = 2 * time.Second
	// noCountsPeerSlack is how far apart their starts and their ends may be when only time links the spans.
	noCountsPeerSlack = 250 * time.Millisecond
	// maxSpanChecks bounds the calls that are compared under one index key, so that a trace with many equal spans
	// costs little time.
	maxSpanChecks = 64
)

func appendSpanKeys(keys []IndexKey, s *spend.Sighting) []IndexKey {
	return append(keys, peerKey(s, s.At), modelKey(s, hasCounts(s), s.At))
}

func appendSpanLookups(keys []IndexKey, s *spend.Sighting) []IndexKey {
	keys = appendIDKeys(keys, s.Source, s.Key, s.RequestID, s.ResponseID)
	keys = appendIDKeys(keys, s.Source, s.Span.Includes...)
	for _, at := range [...]spend.Instant{s.At.Add(-peerSlack), s.At.Add(peerSlack)} {
		keys = append(keys, peerKey(s, at), modelKey(s, false, at))
		if !hasCounts(s) {
			keys = append(keys, modelKey(s, true, at))
		}
	}
	return keys
}

// peerKey finds a peer in any trace. It uses the output count, which all libraries report in the same way.
func peerKey(s *spend.Sighting, at spend.Instant) IndexKey {
	return countKey(s.Labels[spend.Client], s.Source, cmp.Or(s.Usage.Output, s.Usage.Prompt()), at, peerSlack)
}

// modelKey finds a peer when one of the two spans has no counts. Spans with counts have a separate key, because
// they are many and never look each other up by this one.
func modelKey(s *spend.Sighting, withCounts bool, at spend.Instant) IndexKey {
	name := s.Labels[spend.Client] + "/" + price.Canonical(s.Labels[spend.Model])
	if withCounts {
		name += "/counted"
	}
	return countKey(name, s.Source, 0, at, peerSlack)
}

func hasCounts(s *spend.Sighting) bool { return s.Lacks()&spend.LacksUsage == 0 }

func traceID(s *spend.Sighting) string {
	id, _ := s.SpanIDs()
	return id
}

// matchSpans returns own, the calls that are known to have s, and any call that other spans show to be the same.
func (set *Set) matchSpans(s *spend.Sighting, own []*spend.Call) []*spend.Call {
	var held, sameID, peer *spend.Call
	set.keys = appendSpanLookups(set.keys[:0], s)
	for call := range set.callsUnder(set.keys, maxSpanChecks) {
		switch {
		case slices.Contains(own, call) || !payersAllow(call, s):
		case anySighting(call, s, isSameSpan):
			own = append(own, call)
		case anySighting(call, s, isHeldBy):
			held = call
		case anySighting(call, s, sharesSpanID):
			sameID = call
		case anySighting(call, s, arePeers) && !anySighting(call, s, areSeparateCalls):
			if peer == nil || spanDistance(call, s) < spanDistance(peer, s) {
				peer = call
			}
		}
	}

	other := cmp.Or(held, sameID, peer)
	if len(s.Span.Includes) > 0 {
		other = held
	}
	if other == nil {
		return own
	}
	// A span that is reported again has already been matched with its peer. It may join a call below it, but only
	// while it is the only innermost span of its call. Otherwise two calls below it would become one.
	if len(own) > 0 && (other != held || anySighting(own[0], s, isAnotherLeaf)) {
		return own
	}
	return append(own, other)
}

func isSameSpan(seen, s *spend.Sighting) bool { return seen.Span != nil && seen.Key == s.Key }

func isHeldBy(seen, s *spend.Sighting) bool {
	return seen.Span != nil && slices.Contains(s.Span.Includes, seen.Key)
}

func isAnotherLeaf(seen, s *spend.Sighting) bool {
	return seen.Span != nil && seen.Key != s.Key && len(seen.Span.Includes) == 0
}

// sharesSpanID reports whether the provider's id shows two spans to be one call.
// Some servers reuse their ids, so the counts or the time must agree too.
func sharesSpanID(a, b *spend.Sighting) bool {
	same := a.ResponseID != "" && a.ResponseID == b.ResponseID || a.RequestID != "" && a.RequestID == b.RequestID
	if !same || a.Span == nil || idsDiffer(a, b) {
		return false
	}
	if hasCounts(a) && hasCounts(b) && spend.CountsAgree(a, b) {
		return true
	}
	return a.Span.Instrument != b.Span.Instrument && overlap(a, b)
}

// arePeers reports whether two libraries of one program report one call: the same model and counts at the same time.
func arePeers(a, b *spend.Sighting) bool {
	if a.Span == nil || a.Kind != spend.Single || b.Kind != spend.Single || a.Span.Instrument == b.Span.Instrument {
		return false
	}
	if !overlap(a, b) || a.At.Sub(b.At).Abs() > peerSlack || !spend.CountsAgree(a, b) {
		return false
	}
	bothCounted := hasCounts(a) && hasCounts(b)
	if traceID(a) == traceID(b) {
		return bothCounted || sameModel(a, b)
	}
	together := a.At.Sub(b.At).Abs() <= noCountsPeerSlack && a.Start().Sub(b.Start()).Abs() <= noCountsPeerSlack
	return (bothCounted || together) && sameModel(a, b) && a.Labels[spend.Client] == b.Labels[spend.Client]
}

func overlap(a, b *spend.Sighting) bool { return a.Start() < b.At && b.Start() < a.At || a.At == b.At }

// areSeparateCalls reports whether two spans are two calls, whatever else they share. One library writes only one
// span for each call.
func areSeparateCalls(a, b *spend.Sighting) bool {
	return idsDiffer(a, b) || a.Span != nil && a.Kind == spend.Single && a.Span.Instrument == b.Span.Instrument
}

func spanDistance(call *spend.Call, s *spend.Sighting) int64 {
	return abs(int64(call.At-s.At)) + abs(int64(call.Start()-s.Start()))
}

// mergeSpans combines the spans of one call into one sighting. It has the counts of the span with the best counts,
// and the run of the span that knows most about the agent.
func mergeSpans(sightings []spend.Sighting) spend.Sighting {
	var spans, sums []*spend.Sighting
	for i := range sightings {
		switch s := &sightings[i]; {
		case s.Span == nil:
		case s.Kind == spend.Summed && len(s.Span.Includes) > 0:
			sums = append(sums, s)
		default:
			spans = append(spans, s)
		}
	}
	if spans == nil { // there are only sums, and the calls below them are about to be added
		spans = sums
	}
	slices.SortStableFunc(spans, byCounts)
	merged := *spans[0]
	informed := slices.MaxFunc(spans, byAgentKnowledge)
	merged.Run = informed.Run
	merged.Labels = informed.Labels
	merged.Labels[spend.Model] = ""
	merged.Labels[spend.Provider] = ""
	for _, s := range spans {
		merged.Labels = merged.Labels.Or(s.Labels)
		fillInIDs(&merged, s)
		fillInAmounts(&merged, s)
		mergeShape(&merged.Shape, &s.Shape)
	}
	return merged
}

// byCounts puts first the span that lacks the least, and then the one that is closest to the provider.
func byCounts(a, b *spend.Sighting) int {
	return cmp.Or(
		cmp.Compare(bits.Len(uint(a.Lacks()&^spend.LacksLifetime)), bits.Len(uint(b.Lacks()&^spend.LacksLifetime))),
		cmp.Compare(a.Usage.Input, b.Usage.Input),
		cmp.Compare(a.Lacks(), b.Lacks()),
		cmp.Compare(len(a.Span.Includes), len(b.Span.Includes)),
		cmp.Compare(a.DurationMillis, b.DurationMillis),
	)
}

// byAgentKnowledge puts last the span that knows most about its agent. That is usually a framework's span, which
// lasts longer than the span of the SDK that it calls.
func byAgentKnowledge(a, b *spend.Sighting) int {
	known := func(s *spend.Sighting) (score int) {
		for _, has := range [...]bool{s.Run.Scope != "", s.Run.Client != spend.TraceClient, s.Labels[spend.Agent] != ""} {
			score *= 2
			if has {
				score++
			}
		}
		return score
	}
	return cmp.Or(cmp.Compare(known(a), known(b)), cmp.Compare(a.DurationMillis, b.DurationMillis))
}
