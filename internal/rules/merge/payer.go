package merge

import (
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// admits reports whether s may be part of a call at all, whatever ids they
// share. Where the gateway measured the call, it alone says whose that is.
func (*Set) admits(call *spend.Call, s *spend.Sighting) bool {
	admitted := true
	for seen := range call.Sightings {
		if seen.Measured() {
			return mayShare(seen, s)
		}
		admitted = admitted && mayShare(seen, s)
	}
	return admitted
}

// mayShare holds for any two sightings of one payer. Those of two payers must
// have the same figures, since some servers give out one id again and again.
// Those of two users' own keys are never one call.
func mayShare(a, b *spend.Sighting) bool {
	switch {
	case a.Bound() && b.Bound():
		return sameLabel(a, b, spend.User)
	case isOutsider(a, b):
		return mayClaim(a, b)
	case isOutsider(b, a):
		return mayClaim(b, a)
	}
	return sameKey(a, b) || sameSession(a, b) || samePayer(a, b) || sameFigures(a, b)
}

// isOutsider reports whether a user's key sent s, and the other sighting does
// not name that user. What came with no key is an admin's own.
func isOutsider(s, other *spend.Sighting) bool {
	if !s.Bound() || s.Measured() || sameLabel(s, other, spend.User) {
		return false
	}
	return !s.FromAdmin() || keyOf(other) != "" || other.Labels[spend.User] != ""
}

// mayClaim reports whether an outsider can have made the call that another
// sighting tells of. It may claim only a call that names no user, and no
// session but its own.
func mayClaim(outsider, other *spend.Sighting) bool {
	if other.Labels[spend.User] != "" {
		return false
	}
	if fromCodingClient(other) && other.Session != "" && !sameSession(outsider, other) {
		return false
	}
	return sameFigures(outsider, other)
}

// sameFigures asks less where the gateway's figures will stand anyway, as some
// libraries get a count or the model's name wrong.
func sameFigures(a, b *spend.Sighting) bool {
	if a.Measured() || b.Measured() {
		return IsGuess(a) || IsGuess(b) || countsAgree(a, b) || a.Usage.Prompt() == b.Usage.Prompt()
	}
	return countsAgree(a, b) && sameModel(a, b)
}

// samePayer reports whether nothing says that two sightings have different
// payers. Two keys are two payers, unless they name one user or one project, or
// one is an admin's that reports for nobody in particular.
func samePayer(a, b *spend.Sighting) bool {
	// A log's project is the name of a folder, which nobody declared.
	declared := a.Source != spend.Logs && b.Source != spend.Logs
	switch {
	case differ(a.Labels[spend.User], b.Labels[spend.User]):
		return false
	case declared && differ(a.Labels[spend.Project], b.Labels[spend.Project]):
		return false
	case attributesDiffer(a, b):
		return false
	case namesNoPayer(a) || namesNoPayer(b):
		return true
	}
	return sameKey(a, b) || !differ(keyOf(a), keyOf(b)) || sameLabel(a, b, spend.User) || sameLabel(a, b, spend.Project)
}

// namesNoPayer holds for an admin's report that has neither a user nor a project.
// Like a table that is imported on the server, it may tell of any key's call.
func namesNoPayer(s *spend.Sighting) bool {
	return s.FromAdmin() && s.Labels[spend.User] == "" && s.Labels[spend.Project] == ""
}

// attributesDiffer reports whether both give an attribute, such as a team, and
// give it different values.
func attributesDiffer(a, b *spend.Sighting) bool {
	ours, theirs := a.Labels[spend.Attributes], b.Labels[spend.Attributes]
	if ours == theirs {
		return false
	}
	for pair := range strings.SplitSeq(ours, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if name != senderAttribute && name != LoginAttribute && differ(value, attribute(theirs, name)) {
			return true
		}
	}
	return false
}

// withoutClaims returns what s may say of a call that another payer's key
// reported before it. It leaves out all that sets a price beyond the counts.
func withoutClaims(call *spend.Call, s *spend.Sighting) *spend.Sighting {
	anothers := func(seen, s *spend.Sighting) bool {
		return !sameKey(seen, s) && (isOutsider(s, seen) || !samePayer(seen, s))
	}
	if !s.FromAgent() || anySighting(call, s, sameSession) || anySighting(call, s, sameReport) || !anySighting(call, s, anothers) {
		return s
	}
	plain := *s
	plain.Billed = nil
	plain.ClientEstimate = nil
	plain.Service = spend.Service{}
	return &plain
}

func sameLabel(a, b *spend.Sighting, d spend.Dim) bool {
	return a.Labels[d] != "" && a.Labels[d] == b.Labels[d]
}

func sameKey(a, b *spend.Sighting) bool {
	return a.Labels[spend.Attributes] == b.Labels[spend.Attributes] || keyOf(a) == keyOf(b)
}

// keyOf returns the name of the key that s came with, still escaped.
func keyOf(s *spend.Sighting) string { return attribute(s.Labels[spend.Attributes], senderAttribute) }

// attribute finds a value without unpacking the others, which is slow.
func attribute(attributes, name string) string {
	for pair := range strings.SplitSeq(attributes, "&") {
		if found, value, _ := strings.Cut(pair, "="); found == name {
			return value
		}
	}
	return ""
}
