package merge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// The orders of trust among the sources, best first.
var (
	// The gateway read the provider's own bytes; logs keep more of them than events.
	trustForUsage = []spend.Source{spend.Gateway, spend.Logs, spend.Telemetry, spend.API, spend.Import}
	// The client knows best which run a call was for, and why it made it.
	trustForWork = []spend.Source{spend.Logs, spend.API, spend.Telemetry, spend.Gateway, spend.Import}
	// Who pays is what the caller or its key declared.
	trustForPayer = []spend.Source{spend.Gateway, spend.API, spend.Telemetry, spend.Logs, spend.Import}
)

// resolve makes a call of its sightings. Their order does not matter.
func resolve(sightings []spend.Sighting) spend.Call {
	if len(sightings) == 1 {
		return spend.Call{Sighting: sightings[0]}
	}
	slices.SortFunc(sightings, func(a, b spend.Sighting) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), original(&a, &b), cmp.Compare(a.Key, b.Key))
	})
	speakers := speakersOf(sightings)
	if len(speakers) == 1 {
		return spend.Call{Sighting: speakers[0], Merged: sightings}
	}

	sortByTrust(speakers, trustForWork)
	call := spend.Call{Sighting: speakers[0], Merged: sightings}
	for i := range speakers[1:] {
		fillIn(&call.Sighting, &speakers[i+1])
	}
	resolvePayer(&call.Labels, speakers)

	sortByTrust(speakers, trustForUsage)
	if gateway := speakers[0]; gateway.Source == spend.Gateway {
		keepWork(&call.Sighting, &gateway)
		keepFigures(&call.Sighting, &gateway, speakers[1:])
	} else {
		resolveUsage(&call.Sighting, speakers)
	}
	return call
}

// speakersOf returns the one sighting that speaks for each source, given them
// in order. A plain copy may hold a later count than its original; a replay
// under another key is not trusted.
func speakersOf(sightings []spend.Sighting) []spend.Sighting {
	speakers := make([]spend.Sighting, 0, 3)
	for i := range sightings {
		s := &sightings[i]
		if n := len(speakers); n == 0 || speakers[n-1].Source != s.Source {
			speakers = append(speakers, *s)
			if s.Span != nil {
				speakers[n] = innermost(sightings)
			}
			continue
		}
		switch speaker := &speakers[len(speakers)-1]; s.Source {
		case spend.Logs:
			if speaker.Key == s.Key {
				foldCounts(speaker, s)
			}
			s.Shape = spend.Shape{} // a copy that has lost to another never wins again
		case spend.API, spend.Import:
			speaker.Billed = cmp.Or(speaker.Billed, s.Billed)
		}
	}
	return speakers
}

// original orders one source's sightings of a call, the one that speaks first.
// Among logs that is a session before its side chains, and then the log that
// was born first. Among gateways it is this database's own.
func original(a, b *spend.Sighting) int {
	switch a.Source {
	case spend.Gateway:
		return firstIf(a.Measured(), b.Measured())
	case spend.API, spend.Import:
		nearness := slices.Index(spend.Recorders[:], recorder(a)) - slices.Index(spend.Recorders[:], recorder(b))
		return cmp.Or(cmp.Compare(a.Quality, b.Quality), nearness, firstIf(!omitsCache(a), !omitsCache(b)), cmp.Compare(a.At, b.At))
	}
	return cmp.Or(firstIf(a.Run.Scope == "", b.Run.Scope == ""), cmp.Compare(a.Born, b.Born), a.Run.Compare(b.Run))
}

// firstIf compares two things by a property that puts a thing first.
func firstIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func sortByTrust(speakers []spend.Sighting, trust []spend.Source) {
	slices.SortFunc(speakers, func(a, b spend.Sighting) int {
		return slices.Index(trust, a.Source) - slices.Index(trust, b.Source)
	})
}

func fillIn(call, s *spend.Sighting) {
	call.RequestID, call.ResponseID = cmp.Or(call.RequestID, s.RequestID), cmp.Or(call.ResponseID, s.ResponseID)
	call.Session = cmp.Or(call.Session, s.Session)
	call.DurationMillis = cmp.Or(call.DurationMillis, s.DurationMillis)
	labels := s.Labels
	if call.Source == spend.Logs && s.Source == spend.Telemetry {
		labels[spend.Agent] = "" // it may be masked, and the log's run has the true one
	}
	call.Labels = call.Labels.Or(labels)
	// An answer on Bedrock names its model without the region, which prices it.
	if asked := labels[spend.Model]; strings.Contains(asked, "anthropic.") && price.Canonical(asked) == price.Canonical(call.Labels[spend.Model]) {
		call.Labels[spend.Model] = asked
	}
	call.Failed = call.Failed || s.Failed
	if !hasSteps(&call.Shape) {
		foldShape(&call.Shape, &s.Shape)
	}
}

func hasSteps(shape *spend.Shape) bool { return len(shape.Inputs) > 0 || len(shape.Uses) > 0 }

// rerouted reports whether the gateway had another model answer than the one
// that the client asked for, and goes on naming in its logs and totals.
func rerouted(s *spend.Sighting) bool {
	deeds := s.Labels[spend.Policy]
	return policy.Routed.In(deeds) || policy.Degraded.In(deeds)
}

func resolvePayer(labels *spend.Labels, speakers []spend.Sighting) {
	sortByTrust(speakers, trustForPayer)
	for _, s := range slices.Backward(speakers) {
		if s.Source == spend.Telemetry && s.Labels[spend.Client] == spend.Codex {
			s.Labels[spend.Provider] = "" // guessed from the model, where the log names it
		}
		for _, d := range [...]spend.Dim{spend.Provider, spend.User, spend.Project, spend.Task} {
			labels[d] = cmp.Or(s.Labels[d], labels[d])
		}
		labels[spend.Agent] = cmp.Or(declaredAgent(&s.Labels), labels[spend.Agent])
		if s.Labels[spend.Attributes] != labels[spend.Attributes] {
			for name, values := range s.Labels.Attributes() {
				labels.Set(name, values[0])
			}
		}
	}
}

// resolveUsage takes the counts of the best of the speakers, which come in
// order of trust, and from the others what that one cannot know.
func resolveUsage(call *spend.Sighting, speakers []spend.Sighting) {
	slices.SortStableFunc(speakers, func(a, b spend.Sighting) int { return cmp.Compare(vagueness(&a), vagueness(&b)) })
	best := &speakers[0]
	call.Usage, call.Quality = best.Usage, best.Quality
	call.Service = spend.Service{}
	call.Billed = nil
	call.ClientEstimate = nil
	for i := range speakers {
		s := &speakers[i]
		call.Service = call.Service.Or(s.Service)
		call.Billed, call.ClientEstimate = cmp.Or(call.Billed, s.Billed), cmp.Or(call.ClientEstimate, s.ClientEstimate)
		if IsGuess(s) {
			continue
		}
		// Of a declined attempt, the log has the counts and telemetry has the category.
		if best.Source == spend.Logs && best.Service.Declined && best.Usage.Tokens() > 0 && s.Source == spend.Telemetry && s.Service.Declined {
			call.Quality = spend.Final
		}
		// Not every source has the cache's lifetimes or the fees, and of two
		// lower bounds on the output the greater is the truer.
		detail := spend.Usage{WebSearches: s.Usage.WebSearches, Images: s.Usage.Images, Detail: s.Usage.Detail}
		if s.Usage.CacheWrite() == call.Usage.CacheWrite() {
			detail.CacheWrite1h = s.Usage.CacheWrite1h
		}
		if best.Quality == spend.Partial {
			detail.Output = s.Usage.Output
		}
		call.Usage = call.Usage.Max(detail)
	}
}

// vagueness ranks counts, the best lowest. Any that a source did give are better
// than a gateway's guess, and that is better than none.
func vagueness(s *spend.Sighting) spend.Quality {
	switch {
	case s.Lacks()&spend.LacksUsage != 0:
		return spend.Guessed + 2
	case IsGuess(s):
		return spend.Guessed + 1
	}
	return s.Quality
}
