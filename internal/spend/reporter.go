package spend

import "strings"

// These are the values of Sighting.Reporter, which are stored. BoundSuffix is appended if
// the key is bound to a user. The key's name and its user are in the labels.
const (
	// ByAdmin and ByAgent mark what a key of that role reported.
	ByAdmin, ByAgent = "admin", "agent"
	// ByGateway marks what this database's own gateway measured for a key.
	ByGateway = "gateway"

	BoundSuffix = "+user"
)

// UserIsBound reports whether the sighting's user is the one that its key is bound to.
func (s *Sighting) UserIsBound() bool { return strings.HasSuffix(s.Reporter, BoundSuffix) }

// FromAgent reports whether an agent key reported the sighting.
func (s *Sighting) FromAgent() bool { return strings.HasPrefix(s.Reporter, ByAgent) }

// FromAdmin reports whether an admin key reported the sighting.
func (s *Sighting) FromAdmin() bool { return strings.HasPrefix(s.Reporter, ByAdmin) }

// FromOwnGateway reports whether this database's own gateway saw the call. A sighting that
// was pushed from another gateway does not count, since it cannot be verified.
func (s *Sighting) FromOwnGateway() bool {
	return s.Source == Gateway && !s.FromAgent() && !s.FromAdmin()
}
