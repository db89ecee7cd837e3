package access

import (
	"maps"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

// labels takes names and values in turn.
func labels(pairs ...string) (l spend.Labels) {
	for i := 0; i < len(pairs); i += 2 {
		l.Set(pairs[i], pairs[i+1])
	}
	return l
}

func TestCheckKey(t *testing.T) {
	check := func(valid bool, key Key) {
		t.Helper()
		if err := key.Check(); (err == nil) != valid {
			t.Errorf("got %v, want it valid: %t", err, valid)
		}
	}
	check(true, Key{Workspace: "w", Role: Agent})
	check(true, Key{Workspace: "w", Role: Agent, Name: "josé_b-1@example.com", Labels: labels("user", "ana", "team", "pay")})
	check(true, Key{Workspace: "w", Role: Agent, Name: strings.Repeat("a", 64)})
	check(false, Key{Workspace: "w", Role: Agent, Name: strings.Repeat("a", 65)})
	check(false, Key{Workspace: "w", Role: Agent, Name: "two words"})
	check(false, Key{Workspace: "a/b", Role: Agent})
	check(false, Key{Role: Agent})
	check(false, Key{Workspace: "w"})
	for _, name := range []string{"model", "provider", "client", "purpose", "key"} {
		check(false, Key{Workspace: "w", Role: Agent, Labels: labels(name, "x")})
	}
}

func TestAKeysLabelsReplaceTheCallers(t *testing.T) {
	bound := labels("user", "ana", "team", "pay")
	for _, c := range []struct{ bound, sent, want spend.Labels }{
		{labels(), labels(), labels("key", "ci@shop")},
		{labels(), labels("user", "ben", "key", "other"), labels("user", "ben", "key", "ci@shop")},
		{bound, labels(), labels("user", "ana", "team", "pay", "key", "ci@shop")},
		{
			bound, labels("user", "ben", "team", "web", "task", "fix", "env", "test"),
			labels("user", "ana", "team", "pay", "task", "fix", "env", "test", "key", "ci@shop"),
		},
	} {
		key := Key{Name: "ci@shop", Labels: c.bound}
		batch := spend.Batch{Sightings: []*spend.Sighting{{Labels: c.sent}}, Runs: []spend.Run{{Labels: c.sent}}}
		key.BindBatch(batch)
		for _, got := range []spend.Labels{key.Bind(c.sent), batch.Sightings[0].Labels, batch.Runs[0].Labels} {
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		}
	}

	key := Key{Labels: bound}
	if got, want := key.Bound(), map[string]string{"user": "ana", "team": "pay"}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAKeyDecidesTheReporter(t *testing.T) {
	for _, c := range []struct {
		key            Key
		sent, measured string
	}{
		{Key{Role: Admin}, "admin", "gateway"},
		{Key{Role: Agent, Labels: labels("project", "shop")}, "agent", "gateway"},
		{Key{Role: Admin, Labels: labels("user", "ana")}, "admin+user", "gateway+user"},
		{Key{Role: Agent, Labels: labels("user", "ana")}, "agent+user", "gateway+user"},
	} {
		s := &spend.Sighting{Reporter: spend.ByGateway} // whatever the caller claims
		c.key.BindBatch(spend.Batch{Sightings: []*spend.Sighting{s}})
		if s.Reporter != c.sent || c.key.GatewayReporter() != c.measured {
			t.Errorf("got %q and %q, want %q and %q", s.Reporter, c.key.GatewayReporter(), c.sent, c.measured)
		}
	}
}
