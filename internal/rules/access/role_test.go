package access

import "testing"

func TestWhichRolesMeetEachNeed(t *testing.T) {
	for _, c := range []struct {
		need                 Need
		admin, viewer, agent bool
		text                 string
	}{
		{Open, true, true, true, "anyone"},
		{AnyKey, true, true, true, "admin, viewer or agent"},
		{Write, true, false, true, "admin or agent"},
		{Read, true, true, false, "admin or viewer"},
		{Manage, true, false, false, "admin"},
		{0, false, false, false, ""}, // a route that forgot to state its need
		{Manage + 1, false, false, false, ""},
	} {
		for role, want := range map[Role]bool{Admin: c.admin, Viewer: c.viewer, Agent: c.agent, "": false, "owner": false} {
			if got := c.need.MetBy(role); got != want {
				t.Errorf("need %d is met by %q: %t, want %t", c.need, role, got, want)
			}
		}
		if got := c.need.String(); got != c.text {
			t.Errorf("need %d is %q, want %q", c.need, got, c.text)
		}
	}
}

func TestParseRole(t *testing.T) {
	for name, want := range map[string]Role{"admin": Admin, "viewer": Viewer, "agent": Agent, "": "", "Admin": "", "owner": ""} {
		if got, err := ParseRole(name); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q and %v, want %q", name, got, err, want)
		}
	}
}
