package merge

import (
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// payersAllow reports whether the payers allow s to be part of a call, whatever ids they share. If the gateway
// measured the call, only its sighting says who pays.
func payersAllow(call *spend.Call, s *spend.Sighting) bool {
	allowed := true
	for seen := range call.Sightings {
		if seen.FromOwnGateway() {
			return mayShareCall(seen, s)
		}
		allowed = allowed && mayShareCall(seen, s)
	}
	return allowed
}

// mayShareCall reports whether the payers of two sightings allow them to be one call. One payer's always may be.
// Two payers' must have the same figures, because some servers reuse ids. Those from keys that are bound to
// different users never are.
func mayShareCall(a, b *spend.Sighting) bool {
	switch {
	case a.UserIsBound() && b.UserIsBound():
		return sameLabel(a, b, spend.User)
	case fromOtherUser(a, b):
		return mayClaim(a, b)
	case fromOtherUser(b, a):
		return mayClaim(b, a)
	}
	return sameKey(a, b) || sameSession(a, b) || samePayer(a, b) || sameFigures(a, b)
}

// fromOtherUser reports whether s came with a key that is bound to a user, and the other sighting does not name
// that user. A sighting with neither a key nor a user counts as an admin's own.
func fromOtherUser(s, other *spend.Sighting) bool {
	if !s.UserIsBound() || s.FromOwnGateway() || sameLabel(s, other, spend.User) {
		return false
	}
	return !s.FromAdmin() || keyName(other) != "" || other.Labels[spend.User] != ""
}

// mayClaim reports whether a user's key may claim a call that another sighting reports without naming that user.
// The call must name no user at all, have the same figures, and be in no other session of a coding client.
func mayClaim(claim, other *spend.Sighting) bool {
	if other.Labels[spend.User] != "" {
		return false
	}
	if fromCodingClient(other) && other.Session != "" && !sameSession(claim, other) {
		return false
	}
	return sameFigures(claim, other)
}

// sameFigures reports whether the counts and the model agree. It is less strict where the gateway's figures will be
// used anyway, because some libraries get a count or the model's name wrong.
func sameFigures(a, b *spend.Sighting) bool {
	if a.FromOwnGateway() || b.FromOwnGateway() {
		return IsGatewayEstimate(a) || IsGatewayEstimate(b) || countsAgree(a, b) || a.Usage.Prompt() == b.Usage.Prompt()
	}
	return countsAgree(a, b) && sameModel(a, b)
}

// samePayer reports whether nothing shows that two sightings have different payers. Two keys are two payers, unless
// they name the same user or project, or one is an admin's key that names neither.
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
	case sameLabel(a, b, spend.User) || sameLabel(a, b, spend.Project):
		return true
	}
	return !differ(keyName(a), keyName(b))
}

// namesNoPayer reports whether s is an admin's report with neither a user nor a project. Like a table that is
// imported on the server, it may be of any key's call.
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
		if name != keyAttribute && name != LoginAttribute && differ(value, attribute(theirs, name)) {
			return true
		}
	}
	return false
}

// withoutPrices removes everything but the counts that could set a price, if s came with an agent's key and another
// payer's key reported the call first. Otherwise it returns s as it is.
func withoutPrices(call *spend.Call, s *spend.Sighting) *spend.Sighting {
	if !s.FromAgent() || anySighting(call, s, sameSession) || anySighting(call, s, sameReport) {
		return s
	}
	otherPayer := func(seen, s *spend.Sighting) bool {
		return !sameKey(seen, s) && (fromOtherUser(s, seen) || !samePayer(seen, s))
	}
	if !anySighting(call, s, otherPayer) {
		return s
	}
	stripped := *s
	stripped.Billed = nil
	stripped.ClientEstimate = nil
	stripped.Service = spend.Service{}
	return &stripped
}

func sameLabel(a, b *spend.Sighting, d spend.Dim) bool {
	return a.Labels[d] != "" && a.Labels[d] == b.Labels[d]
}

func sameKey(a, b *spend.Sighting) bool {
	return a.Labels[spend.Attributes] == b.Labels[spend.Attributes] || keyName(a) == keyName(b)
}

// keyName returns the name of the gasto key that s came with, still escaped.
func keyName(s *spend.Sighting) string { return attribute(s.Labels[spend.Attributes], keyAttribute) }

// attribute returns one attribute's value, still escaped. Parsing all of them would be slow.
func attribute(attributes, name string) string {
	for pair := range strings.SplitSeq(attributes, "&") {
		if found, value, _ := strings.Cut(pair, "="); found == name {
			return value
		}
	}
	return ""
}
