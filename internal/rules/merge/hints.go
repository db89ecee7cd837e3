package merge

import (
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Hint is a hash under which a stored call can be found again. It only narrows
// the search: a match is decided on the sightings themselves.
type Hint = int64

// lacksPrompt holds for the spans whose prompt may be only a part of the call's.
const lacksPrompt = spend.LacksWholePrompt | spend.LacksCacheWrite

// Hints appends the hints under which a sighting is filed.
func Hints(hints []Hint, s *spend.Sighting) []Hint {
	hints = appendNames(hints, s.Source, s.Key, s.Alias, s.RequestID, s.ResponseID)
	if mayLackIDs(s) {
		hints = append(hints, promptHint(s.Source, s, s.At))
		if soughtByOutput(s) {
			hints = append(hints, outputHint(s.Source, s, s.At))
		}
		if soughtByTime(s) {
			hints = append(hints, timeHint(s.Source, s.At))
		}
	}
	if name := recorder(s); name != "" {
		hints = append(hints, recordHint(name, s, s.At))
	}
	if IsGuess(s) {
		hints = append(hints, guessHint(s, s.At))
	}
	if s.Span != nil {
		hints = appendSpanHints(hints, s)
	}
	return hints
}

// Probes appends the hints under which the same call may have been filed, by
// the sighting's own source or by any of the sources in use.
func Probes(probes []Hint, s *spend.Sighting, inUse spend.Source) []Hint {
	if s.Span != nil {
		probes = appendSpanProbes(probes, s)
	}
	return appendRecordProbes(appendRestatedProbes(appendCallProbes(probes, s, inUse), s), s)
}

func appendCallProbes(probes []Hint, s *spend.Sighting, inUse spend.Source) []Hint {
	probes = appendNames(probes, s.Source, s.Key, s.Alias)
	for other := spend.Logs; other <= spend.Import; other <<= 1 {
		if other == s.Source || inUse&other == 0 {
			continue
		}
		probes = appendNames(probes, other, s.RequestID, s.ResponseID)
		early := s.At.Add(-nearby)
		late := s.At.Add(nearby)
		if other == spend.Gateway {
			probes = append(probes, guessHint(s, early), guessHint(s, late))
		}
		if !mayLackIDs(s) {
			continue
		}
		probes = append(probes, promptHint(other, s, early), promptHint(other, s, late))
		if (s.Source|other)&spend.Telemetry == 0 {
			continue
		}
		if soughtByOutput(s) {
			probes = append(probes, outputHint(other, s, early), outputHint(other, s, late))
		}
		if soughtByTime(s) {
			probes = append(probes, timeHint(other, s.At.Add(-uncountedSlack)), timeHint(other, s.At.Add(uncountedSlack)))
		}
	}
	return probes
}

// appendRestatedProbes looks for the provider's ids within the sighting's own source.
func appendRestatedProbes(probes []Hint, s *spend.Sighting) []Hint {
	if !mayRestate(s) {
		return probes
	}
	return appendNames(probes, s.Source, s.RequestID, s.ResponseID)
}

// appendRecordProbes looks for other services' records of an imported call.
func appendRecordProbes(probes []Hint, s *spend.Sighting) []Hint {
	own := recorder(s)
	for _, name := range spend.Recorders {
		if own != "" && name != own {
			probes = append(probes, recordHint(name, s, s.At.Add(-nearby)), recordHint(name, s, s.At.Add(nearby)))
		}
	}
	return probes
}

func appendNames(hints []Hint, source spend.Source, names ...string) []Hint {
	for i, name := range names {
		if name != "" && !slices.Contains(names[:i], name) {
			hints = append(hints, hint(xxh3.HashStringSeed(name, uint64(source))))
		}
	}
	return hints
}

// mayLackIDs reports whether another source might share no id with s. Where a
// client knows the request's id, every source does.
func mayLackIDs(s *spend.Sighting) bool {
	return s.Kind == spend.Single && (s.RequestID == "" || s.Source&(spend.Gateway|spend.API) != 0 || s.Span != nil)
}

// soughtByOutput holds for a span that may have a part of the prompt, and for
// the calls that such a span can be of.
func soughtByOutput(s *spend.Sighting) bool {
	if s.Source&(spend.Logs|spend.Telemetry) != 0 {
		return s.Lacks()&lacksPrompt != 0
	}
	return s.Usage.Prompt() > s.Usage.Input
}

// soughtByTime holds for a span with no counts, and for the calls that such a span can be of.
func soughtByTime(s *spend.Sighting) bool {
	return s.Source&(spend.Gateway|spend.API) != 0 || s.Lacks()&spend.LacksUsage != 0
}

func promptHint(source spend.Source, s *spend.Sighting, at spend.Instant) Hint {
	return countHint("", source, s.Usage.Prompt(), at, nearby)
}

func recordHint(recorder string, s *spend.Sighting, at spend.Instant) Hint {
	return countHint(recorder, spend.Import, s.Usage.Prompt(), at, nearby)
}

func outputHint(source spend.Source, s *spend.Sighting, at spend.Instant) Hint {
	return countHint("output", source, s.Usage.Output, at, nearby)
}

func timeHint(source spend.Source, at spend.Instant) Hint {
	return countHint("time", source, 0, at, uncountedSlack)
}

// countHint is the same for all times in one stretch of twice the slack. So two
// probes, a slack before and a slack after, find all that is within the slack.
func countHint(name string, source spend.Source, count int64, at spend.Instant, slack time.Duration) Hint {
	return hint(xxh3.HashStringSeed(name, uint64(at.Truncate(2*slack))<<20+uint64(count)<<8+uint64(source)))
}

// guessHint is shared by a client's guesses of one time. They are rare.
func guessHint(s *spend.Sighting, at spend.Instant) Hint {
	var client string
	if fromCodingClient(s) { // the gateway knows no other program's name
		client = s.Labels[spend.Client]
	}
	return hint(xxh3.HashStringSeed(client, uint64(at.Truncate(2*nearby))))
}

// hint keeps 47 bits, which SQLite stores in six bytes.
func hint(hash uint64) Hint { return Hint(hash >> 17) }
