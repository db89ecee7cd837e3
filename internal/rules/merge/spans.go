package merge

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Several spans may tell of one call. Those that nest are found by package
// trace, and name each other in Holds. The rest are twins: a framework's span
// and that of the provider's SDK, side by side or in two traces.

const (
	// twinSlack is how far apart two libraries may end their spans of one call.
	twinSlack = 2 * time.Second
	// uncountedTwinSlack is that for their starts and ends, where only time ties them.
	uncountedTwinSlack = 250 * time.Millisecond
	// maxKin bounds the calls that are looked at under one hint, so that a trace
	// of look-alikes takes no more than its share of time.
	maxKin = 64
)

func appendSpanHints(hints []Hint, s *spend.Sighting) []Hint {
	return append(hints, twinHint(s, s.At), modelHint(s, counted(s), s.At))
}

func appendSpanProbes(probes []Hint, s *spend.Sighting) []Hint {
	probes = appendNames(probes, s.Source, s.Key, s.RequestID, s.ResponseID)
	probes = appendNames(probes, s.Source, s.Span.Holds...)
	for _, at := range [...]spend.Instant{s.At.Add(-twinSlack), s.At.Add(twinSlack)} {
		probes = append(probes, twinHint(s, at), modelHint(s, false, at))
		if !counted(s) {
			probes = append(probes, modelHint(s, true, at))
		}
	}
	return probes
}

// twinHint finds a twin in any trace, by the count that every library reads alike.
func twinHint(s *spend.Sighting, at spend.Instant) Hint {
	return countHint(s.Labels[spend.Client], s.Source, cmp.Or(s.Usage.Output, s.Usage.Prompt()), at, twinSlack)
}

// modelHint finds a twin where one of the two has no counts. Spans with counts
// are filed apart, as they are many and never seek each other this way.
func modelHint(s *spend.Sighting, withCounts bool, at spend.Instant) Hint {
	name := s.Labels[spend.Client] + "/" + price.Canonical(s.Labels[spend.Model])
	if withCounts {
		name += "/counted"
	}
	return countHint(name, s.Source, 0, at, twinSlack)
}

func counted(s *spend.Sighting) bool { return s.Lacks()&spend.LacksUsage == 0 }

func trace(s *spend.Sighting) string {
	id, _ := s.SpanIDs()
	return id
}

// matchSpans adds to the calls that are known to have s those that other spans show it to be.
func (set *Set) matchSpans(s *spend.Sighting, own []*spend.Call) []*spend.Call {
	var held, sameID, twin *spend.Call
	set.hints = appendSpanProbes(set.hints[:0], s)
	for call := range set.filedUnder(set.hints, maxKin) {
		switch {
		case slices.Contains(own, call) || !set.admits(call, s):
		case anySighting(call, s, isSameSpan):
			own = append(own, call)
		case anySighting(call, s, isHeldBy):
			held = call
		case anySighting(call, s, sharesSpanID):
			sameID = call
		case anySighting(call, s, twins) && !anySighting(call, s, rivals):
			if twin == nil || spanGap(call, s) < spanGap(twin, s) {
				twin = call
			}
		}
	}

	other := cmp.Or(held, sameID, twin)
	if len(s.Span.Holds) > 0 {
		other = held
	}
	// A span that is placed again has had its twin. It joins a call below it only
	// while it counts by itself, or two calls below it would become one.
	if other == nil || len(own) > 0 && (other != held || anySighting(own[0], s, isAnotherLeaf)) {
		return own
	}
	return append(own, other)
}

func isSameSpan(seen, s *spend.Sighting) bool { return seen.Span != nil && seen.Key == s.Key }

func isHeldBy(seen, s *spend.Sighting) bool {
	return seen.Span != nil && slices.Contains(s.Span.Holds, seen.Key)
}

func isAnotherLeaf(seen, s *spend.Sighting) bool {
	return seen.Span != nil && seen.Key != s.Key && len(seen.Span.Holds) == 0
}

// sharesSpanID reports whether the provider's id shows two spans to be one call.
// Some servers reuse their ids, so the counts or the time must agree too.
func sharesSpanID(a, b *spend.Sighting) bool {
	same := a.ResponseID != "" && a.ResponseID == b.ResponseID || a.RequestID != "" && a.RequestID == b.RequestID
	if !same || a.Span == nil || contradicts(a, b) {
		return false
	}
	return counted(a) && counted(b) && spend.CountsAgree(a, b) || a.Span.Instrument != b.Span.Instrument && overlap(a, b)
}

// twins reports whether two libraries of one program tell of one call: the same
// model and counts, at the same time.
func twins(a, b *spend.Sighting) bool {
	if a.Span == nil || a.Kind != spend.Single || b.Kind != spend.Single || a.Span.Instrument == b.Span.Instrument {
		return false
	}
	if !overlap(a, b) || a.At.Sub(b.At).Abs() > twinSlack || !spend.CountsAgree(a, b) {
		return false
	}
	bothCounted := counted(a) && counted(b)
	if trace(a) == trace(b) {
		return bothCounted || sameModel(a, b)
	}
	together := a.At.Sub(b.At).Abs() <= uncountedTwinSlack && a.Start().Sub(b.Start()).Abs() <= uncountedTwinSlack
	return (bothCounted || together) && sameModel(a, b) && a.Labels[spend.Client] == b.Labels[spend.Client]
}

func overlap(a, b *spend.Sighting) bool { return a.Start() < b.At && b.Start() < a.At || a.At == b.At }

// rivals reports whether two spans are two calls, whatever else they share: one
// library writes one span for each.
func rivals(a, b *spend.Sighting) bool {
	return contradicts(a, b) || a.Span != nil && a.Kind == spend.Single && a.Span.Instrument == b.Span.Instrument
}

func spanGap(call *spend.Call, s *spend.Sighting) int64 {
	return abs(int64(call.At-s.At)) + abs(int64(call.Start()-s.Start()))
}

// innermost returns a sighting that speaks for the spans of one call. It has the
// counts of the span that knows them best, and the run of the one that knows
// most of the agent.
func innermost(sightings []spend.Sighting) spend.Sighting {
	var spans, sums []*spend.Sighting
	for i := range sightings {
		switch s := &sightings[i]; {
		case s.Span == nil:
		case s.Kind == spend.Summed && len(s.Span.Holds) > 0:
			sums = append(sums, s)
		default:
			spans = append(spans, s)
		}
	}
	if spans == nil { // the calls below them are about to join
		spans = sums
	}
	slices.SortStableFunc(spans, byCounts)
	speaker := *spans[0]
	placed := slices.MaxFunc(spans, byPlace)
	speaker.Run, speaker.Labels = placed.Run, placed.Labels
	speaker.Labels[spend.Model], speaker.Labels[spend.Provider] = "", ""
	for _, s := range spans {
		speaker.Labels = speaker.Labels.Or(s.Labels)
		speaker.RequestID, speaker.ResponseID = cmp.Or(speaker.RequestID, s.RequestID), cmp.Or(speaker.ResponseID, s.ResponseID)
		speaker.Billed, speaker.ClientEstimate = cmp.Or(speaker.Billed, s.Billed), cmp.Or(speaker.ClientEstimate, s.ClientEstimate)
		speaker.Service = speaker.Service.Or(s.Service)
		foldShape(&speaker.Shape, &s.Shape)
	}
	return speaker
}

// byCounts puts first the span that lacks least, and then the nearest to the provider.
func byCounts(a, b *spend.Sighting) int {
	return cmp.Or(
		cmp.Compare(bits.Len(uint(a.Lacks()&^spend.LacksLifetime)), bits.Len(uint(b.Lacks()&^spend.LacksLifetime))),
		cmp.Compare(a.Usage.Input, b.Usage.Input),
		cmp.Compare(a.Lacks(), b.Lacks()),
		cmp.Compare(len(a.Span.Holds), len(b.Span.Holds)),
		cmp.Compare(a.DurationMillis, b.DurationMillis),
	)
}

// byPlace puts last the span that knows most of its agent. A framework's span
// does, and lasts longer than that of the SDK which it calls.
func byPlace(a, b *spend.Sighting) int {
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
