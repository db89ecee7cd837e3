// Package merge holds the rules by which one call counts once: which sightings
// are the same call, what the call then is, and what a client's own total
// holds beyond the calls.
package merge

import (
	"time"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// How far apart two sources may date a call that they share no id for.
const (
	// nearby holds within one session. A log may note a call when its tools have run.
	nearby = 15 * time.Minute
	// clockSlack holds elsewhere, beyond the time that the call took.
	clockSlack = 2 * time.Minute
	// uncountedSlack holds for a span with no counts, which has little but its time to go by.
	uncountedSlack = 20 * time.Second
)

// repeats reports whether b is the same source's report of a again, or a copy
// of it in another log.
func repeats(a, b *spend.Sighting) bool {
	switch {
	case a.Source != b.Source || a.Kind != b.Kind:
		return false
	case a.Key == b.Key:
		return !differ(a.ResponseID, b.ResponseID)
	case a.Run == b.Run || differ(a.RequestID, b.RequestID) && a.Session != b.Session:
		return false
	}
	return a.Alias != "" && (a.Alias == b.Alias || a.Alias == b.Key) || b.Alias != "" && b.Alias == a.Key
}

// sharesID reports whether the provider's ids say that two sightings are of one call.
func sharesID(a, b *spend.Sighting) bool {
	if a.RequestID != "" && b.RequestID != "" {
		return a.RequestID == b.RequestID
	}
	// Some servers reuse their answers' ids, so the prompt or the time must agree too.
	return a.ResponseID != "" && a.ResponseID == b.ResponseID &&
		(a.Usage.Prompt() == b.Usage.Prompt() || near(a, b))
}

// mayRestate reports whether the source of s can tell of one call under two keys.
// A client has one key for each request that it made, and so has a gateway, but
// a pushed call may have passed this gateway too. Spans have rules of their own.
func mayRestate(s *spend.Sighting) bool {
	return s.Kind == spend.Single && (s.Source&(spend.API|spend.Import) != 0 || s.Source == spend.Gateway && !s.Measured())
}

// restates reports whether b tells of a's call again. Its counts must agree
// too, or a server that reuses an id would make all of its calls one.
func restates(a, b *spend.Sighting) bool {
	return a.Kind == spend.Single && sharesID(a, b) && countsAgree(a, b) && (b.Source != spend.Gateway || a.Measured())
}

// recorder names the service from whose records s was imported, if it was.
func recorder(s *spend.Sighting) string {
	if s.Source != spend.Import || s.Kind != spend.Single {
		return ""
	}
	return attribute(s.Labels[spend.Attributes], spend.RecorderAttribute)
}

func sameRecorder(a, b *spend.Sighting) bool { return recorder(a) == recorder(b) }

// resembles reports whether two sightings that share no id have the figures and
// the times of one call. Whose calls they are is for OneCaller to say.
func resembles(a, b *spend.Sighting) bool {
	return a.Kind == spend.Single && b.Kind == spend.Single && timesFit(a, b) && countsAgree(a, b) && sameModel(a, b)
}

// OneCaller reports whether nothing says that two callers made a and b.
func OneCaller(a, b *spend.Sighting) bool {
	return sameSession(a, b) || !sessionsDiffer(a, b) && samePayer(a, b)
}

func timesFit(a, b *spend.Sighting) bool {
	apart := a.At.Sub(b.At).Abs()
	switch {
	case (a.Lacks()|b.Lacks())&spend.LacksUsage != 0:
		return apart <= uncountedSlack
	case apart > nearby:
		return false
	}
	// One source may note the call's start, and another its end.
	lasted := time.Duration(max(a.DurationMillis, b.DurationMillis)) * time.Millisecond
	return apart <= clockSlack+lasted || sameSession(a, b)
}

// countsAgree reports whether two sightings have one call's counts, as far as each has them.
func countsAgree(a, b *spend.Sighting) bool {
	if spend.CountsAgree(a, b) {
		return true
	}
	return a.Usage.Prompt() == b.Usage.Prompt() &&
		(a.Usage.CacheRead == b.Usage.CacheRead || omitsCache(a) || omitsCache(b)) &&
		(a.Usage.Output == b.Usage.Output || omitsOutput(a) || omitsOutput(b))
}

// omitsCache holds where a program or a table may have given the prompt as one count.
func omitsCache(s *spend.Sighting) bool {
	return s.Source&(spend.API|spend.Import) != 0 && s.Usage.Prompt() == s.Usage.Input
}

// omitsOutput holds for a table with no such column, and where the gateway lost the answer's end.
func omitsOutput(s *spend.Sighting) bool {
	return s.Source == spend.Import && s.Usage.Output == 0 || s.Source == spend.Gateway && s.Quality != spend.Final
}

func sameModel(a, b *spend.Sighting) bool {
	ours, theirs := a.Labels[spend.Model], b.Labels[spend.Model]
	return ours == theirs || price.Canonical(ours) == price.Canonical(theirs) || rerouted(a) || rerouted(b)
}

// sameSession reports whether both are known to be of one session or one trace.
// A source may know only the thread, which is the other's run.
func sameSession(a, b *spend.Sighting) bool {
	return inSessionOf(a, b) || inSessionOf(b, a)
}

func inSessionOf(s, other *spend.Sighting) bool {
	return s.Session != "" && (s.Session == other.Session || s.Session == other.Run.ID || other.Span != nil && s.Session == trace(other))
}

// sessionsDiffer reports whether two sightings that are not known to be of one
// session are known to be of two. Traces do not count, as a library may start
// one for its spans that the request's own header knows nothing of.
func sessionsDiffer(a, b *spend.Sighting) bool {
	switch {
	case fromCodingClient(a) && fromCodingClient(b) && a.Labels[spend.Client] != b.Labels[spend.Client]:
		return true
	case a.Source|b.Source == spend.Gateway|spend.API:
		return inNamedRun(a) && inNamedRun(b) && a.Run != b.Run
	}
	return differ(a.Session, b.Session) && !traced(a) && !traced(b)
}

// traced reports whether the sighting's session, if it has one, is a trace.
func traced(s *spend.Sighting) bool {
	return s.Span != nil || s.Source == spend.Gateway && !fromCodingClient(s)
}

// inNamedRun reports whether the caller gave the id of the sighting's run.
func inNamedRun(s *spend.Sighting) bool { return s.Run.Client == "" && s.Run.ID != s.Key }

func fromCodingClient(s *spend.Sighting) bool { return spend.IsCodingClient(s.Labels[spend.Client]) }

// contradicts reports whether the provider's ids say that there were two calls.
func contradicts(a, b *spend.Sighting) bool {
	return differ(a.RequestID, b.RequestID) || differ(a.ResponseID, b.ResponseID)
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

func near(a, b *spend.Sighting) bool { return a.At.Sub(b.At).Abs() <= nearby }
