package access

import (
	"fmt"
	"slices"
)

// Role says what a key may do in its workspace.
type Role string

// The roles. The names are stored.
const (
	Admin  Role = "admin"
	Viewer Role = "viewer"
	Agent  Role = "agent"
)

// ParseRole returns the role that has a name.
func ParseRole(name string) (Role, error) {
	if role := Role(name); AnyKey.MetBy(role) {
		return role, nil
	}
	return "", fmt.Errorf("%q is not a role; use admin, viewer or agent", name)
}

// Need is the permission that a route requires of a caller. No role meets the zero value.
type Need uint8

const (
	// Open routes require no key, and reveal nothing about any workspace.
	Open Need = iota + 1
	// AnyKey routes accept every role. They must show an agent's key only its own spend.
	AnyKey
	// Write routes record spend, or cause it.
	Write
	// Read routes show all of a workspace's spend.
	Read
	// Manage routes change what a workspace may spend.
	Manage
)

// Roles returns the roles whose keys meet the need.
func (n Need) Roles() []Role {
	switch n {
	case Open, AnyKey:
		return []Role{Admin, Viewer, Agent}
	case Write:
		return []Role{Admin, Agent}
	case Read:
		return []Role{Admin, Viewer}
	case Manage:
		return []Role{Admin}
	}
	return nil
}

// MetBy reports whether a key of this role meets the need.
func (n Need) MetBy(role Role) bool { return slices.Contains(n.Roles(), role) }

// String names who meets the need, as in "admin or viewer".
func (n Need) String() string {
	if n == Open {
		return "anyone"
	}
	text, roles := "", n.Roles()
	for i, role := range roles {
		switch {
		case i == 0:
		case i == len(roles)-1:
			text += " or "
		default:
			text += ", "
		}
		text += string(role)
	}
	return text
}
