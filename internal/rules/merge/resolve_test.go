package merge

import (
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

func TestOrdersOfTrust(t *testing.T) {
	const logs, telemetry, gateway, api, table = spend.Logs, spend.Telemetry, spend.Gateway, spend.API, spend.Import
	// Each sighting's values name its source, so the call shows which source each field came from.
	for field, c := range map[string]struct {
		order []spend.Source
		of    func(*spend.Call) string
	}{
		"usage": {
			[]spend.Source{gateway, logs, telemetry, api, table},
			func(call *spend.Call) string { return spend.Source(call.Usage.Output).String() },
		},
		"run":     {[]spend.Source{logs, api, telemetry, gateway, table}, func(call *spend.Call) string { return call.Run.ID }},
		"purpose": {[]spend.Source{logs, api, telemetry, gateway, table}, labelOf("purpose")},
		"time": {
			[]spend.Source{logs, telemetry, gateway, table},
			func(call *spend.Call) string { return spend.Source(call.At - noon).String() },
		},
		"user":     {[]spend.Source{gateway, api, telemetry, logs, table}, labelOf("user")},
		"project":  {[]spend.Source{gateway, api, telemetry, logs, table}, labelOf("project")},
		"task":     {[]spend.Source{gateway, api, telemetry, logs, table}, labelOf("task")},
		"provider": {[]spend.Source{gateway, api, telemetry, logs, table}, labelOf("provider")},
		"team":     {[]spend.Source{gateway, api, telemetry, logs, table}, labelOf("team")},
	} {
		for i, want := range c.order {
			var sightings []spend.Sighting
			for _, source := range c.order[i:] {
				s := reportOfRequest(source, int64(source))
				s.At += spend.Instant(source)
				for _, name := range []string{"purpose", "user", "project", "task", "provider", "team"} {
					s.Labels.Set(name, source.String())
				}
				sightings = append(sightings, s)
			}
			if got := c.of(onlyCall(t, sightings...)); got != want.String() {
				t.Errorf("of %v, the %s is from %s, want %s", c.order[i:], field, got, want)
			}
		}
	}
}

func labelOf(name string) func(*spend.Call) string {
	return func(call *spend.Call) string { return call.Labels.Get(name) }
}

func TestFinalCountsComeBeforePartialOrGuessedOnes(t *testing.T) {
	for _, c := range []struct {
		log, table, want spend.Quality
		output           int64
	}{
		{spend.Final, spend.Final, spend.Final, 100},
		{spend.Partial, spend.Final, spend.Final, 200},
		{spend.Guessed, spend.Partial, spend.Partial, 200},
		{spend.Partial, spend.Partial, spend.Partial, 200}, // the greater of two lower bounds
	} {
		log, table := reportOfRequest(spend.Logs, 100), reportOfRequest(spend.Import, 200)
		log.Quality, table.Quality = c.log, c.table
		if call := onlyCall(t, log, table); call.Usage.Output != c.output || call.Quality != c.want {
			t.Errorf("%+v: the output is %d, of quality %d", c, call.Usage.Output, call.Quality)
		}
	}
}

func TestWhichLogOwnsACopiedCall(t *testing.T) {
	session, fork, sideChain := logLine("session", "req_1", 100), logLine("fork", "req_1", 100), logLine("side", "req_1", 100)
	fork.Born = noon + 1
	sideChain.Run.Scope, sideChain.Born = "session", noon-1
	for _, c := range []struct{ owner, other spend.Sighting }{{session, fork}, {session, sideChain}, {fork, sideChain}} {
		for _, call := range []*spend.Call{onlyCall(t, c.owner, c.other), onlyCall(t, c.other, c.owner)} {
			if call.Run != c.owner.Run {
				t.Errorf("the call is in %s, want %s", call.Run.ID, c.owner.Run.ID)
			}
		}
	}
}

func TestTelemetryKeepsTheRegionThatALogLeavesOut(t *testing.T) {
	const regional = "eu.anthropic.claude-sonnet-4-5-20250929-v1:0"
	call := resolve([]spend.Sighting{
		{Source: spend.Logs, Labels: spend.Labels{spend.Model: "claude-sonnet-4-5-20250929"}},
		{Source: spend.Telemetry, Labels: spend.Labels{spend.Model: regional, spend.Agent: maskedAgent}},
	})
	if want := (spend.Labels{spend.Model: regional}); call.Labels != want {
		t.Errorf("got %q, want %q", call.Labels, want)
	}
}

func TestARoutedCallIsOnTheModelThatAnswered(t *testing.T) {
	logged := spend.Sighting{Source: spend.Logs, Labels: spend.Labels{spend.Model: "gpt-5"}}
	served := spend.Sighting{Source: spend.Gateway, Labels: spend.Labels{spend.Model: "gpt-5-mini", spend.Policy: "routed"}}
	if call := resolve([]spend.Sighting{logged, served}); call.Labels != served.Labels || !resembles(&logged, &served) {
		t.Errorf("got %q, want %q, as one call", call.Labels, served.Labels)
	}
}
