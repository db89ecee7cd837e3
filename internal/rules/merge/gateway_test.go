package merge

import (
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

func TestNoReportChangesWhatTheGatewayMeasured(t *testing.T) {
	for _, c := range []struct {
		source        spend.Source
		reporter      string
		gateway, want spend.Money // the amount billed, or zero for none
	}{
		{spend.Logs, "", 0, 0},
		{spend.Telemetry, spend.ByAgent, 0, 0},
		{spend.API, spend.ByAdmin, 0, 0},
		{spend.Import, spend.ByAgent, 0, 0},
		{spend.Import, "", 0, spend.Dollar},
		{spend.Import, "", spend.Cent, spend.Cent},
	} {
		measured, report := reportOfRequest(spend.Gateway, 100), reportOfRequest(c.source, 5)
		measured.Service.Tier = "priority"
		if c.gateway != 0 {
			measured.Billed = &c.gateway
		}
		report.Reporter, report.Labels[spend.Model] = c.reporter, "gpt-4.1-nano"
		report.Service.Tier, report.Billed = "batch", new(spend.Dollar)

		call := onlyCall(t, measured, report)
		var billed spend.Money
		if call.Billed != nil {
			billed = *call.Billed
		}
		if call.Usage != measured.Usage || call.Labels[spend.Model] != "gpt-4.1" || call.Service.Tier != "priority" || billed != c.want {
			t.Errorf("%+v: the call became %+v, billed %s", c, call.Sighting, billed)
		}
	}
}

func TestWhichSightingsCorrectAnEstimate(t *testing.T) {
	type report = *spend.Sighting
	fromAPI := func(s report) { s.Source, s.Span = spend.API, nil }
	for _, c := range []struct {
		name   string
		change func(report)
		calls  int
	}{
		{"a span of that time", func(report) {}, 1},
		{"the largest prompt that fits", func(s report) { s.Usage.Input = 43_000 }, 1},
		{"a larger prompt", func(s report) { s.Usage.Input = 43_001 }, 2},
		{"another model", func(s report) { s.Labels[spend.Model] = "gpt-4.1-nano" }, 2},
		{"another payer", func(s report) { s.Labels.Set("key", "other") }, 2},
		{"another client", func(s report) { s.Labels[spend.Client] = spend.Codex }, 2},
		{"a span that ended before the request", func(s report) { s.At = noon - 1 }, 2},
		{"a retry a minute later", func(s report) { s.At = noon.Add(time.Minute) }, 2},
		{"a report with an id", func(s report) { fromAPI(s); s.ResponseID = "resp_1" }, 1},
		{"a report with no id", fromAPI, 2},
	} {
		app := payer{key: "app"}
		estimate := app.sighting(spend.Gateway, "a", noon, spend.Usage{Input: 9000, Output: 1000})
		estimate.Quality = spend.Guessed
		s := app.sighting(spend.Telemetry, "b", noon+1000, spend.Usage{Input: 8000, Output: 40})
		c.change(&s)
		if got, reversed := len(merged(estimate, s)), len(merged(s, estimate)); got != c.calls || reversed != c.calls {
			t.Errorf("%s: %d calls, and %d in the other order, want %d", c.name, got, reversed, c.calls)
		}
	}
}

func TestWhoCorrectsTheGatewaysEstimate(t *testing.T) {
	guessed, truth := spend.Usage{Input: 9000, Output: 1000}, spend.Usage{Input: 10, CacheRead: 8000, Output: 40}
	for reporter, want := range map[string]spend.Usage{"": truth, spend.ByAdmin: truth, spend.ByAgent: guessed} {
		app := payer{key: "app"}
		guess, span := app.sighting(spend.Gateway, "a", noon, guessed), app.sighting(spend.Telemetry, "b", noon+1000, truth)
		guess.Quality, span.Reporter = spend.Guessed, reporter
		calls := merged(guess, span)
		if len(calls) != 1 || calls[0].Usage != want || (calls[0].Quality == spend.Final) != (want == truth) {
			t.Errorf("a span by %q: %d calls, the first %+v, want one with %+v", reporter, len(calls), calls[0].Sighting, want)
		}
	}
}

func TestAnAgentsKeyOnlyRaisesAnEstimate(t *testing.T) {
	for _, c := range []struct{ report, want spend.Usage }{
		{spend.Usage{Input: 10, Output: 10}, spend.Usage{Input: 1000, Output: 100}},
		{spend.Usage{Input: 2000, Output: 10}, spend.Usage{Input: 2000, Output: 100}},
		{spend.Usage{Input: 10, Output: 200}, spend.Usage{Input: 1000, Output: 200}},
		{spend.Usage{Input: 10, CacheRead: 990, Output: 100}, spend.Usage{Input: 1000, Output: 100}}, // the same tokens
	} {
		estimate, report := reportOfRequest(spend.Gateway, 100), reportOfRequest(spend.API, 0)
		estimate.Quality = spend.Guessed
		report.Reporter, report.Usage = spend.ByAgent, c.report
		if call := onlyCall(t, estimate, report); call.Usage != c.want || call.Quality != spend.Guessed {
			t.Errorf("%+v: the usage is %+v, of quality %d", c, call.Usage, call.Quality)
		}
	}
}

func TestWhoMovesACallThatTheGatewayMeasured(t *testing.T) {
	for _, c := range []struct {
		name              string
		reporter, session string // of the client's log
		shift             time.Duration
		wantRun           string
		wantShift         time.Duration
	}{
		{"the server's own log", "", "other", time.Hour, "logs", time.Hour},
		{"an agent, within the session", spend.ByAgent, "s", 15 * time.Minute, "logs", 15 * time.Minute},
		{"an agent, further in time", spend.ByAgent, "s", 16 * time.Minute, "logs", 0},
		{"an agent, to another session", spend.ByAgent, "other", 0, "gateway", 0},
	} {
		measured, log := reportOfRequest(spend.Gateway, 100), reportOfRequest(spend.Logs, 100)
		measured.Labels[spend.Client] = spend.ClaudeCode
		log.Reporter, log.Session, log.At = c.reporter, c.session, noon.Add(c.shift)
		if call := onlyCall(t, measured, log); call.Run.ID != c.wantRun || call.At.Sub(noon) != c.wantShift {
			t.Errorf("%s: the call is in run %s, moved by %s", c.name, call.Run.ID, call.At.Sub(noon))
		}
	}
}

func TestACallStaysInTheRunThatItsRequestNamed(t *testing.T) {
	for _, source := range []spend.Source{spend.Logs, spend.Telemetry, spend.API, spend.Import} {
		measured := reportOfRequest(spend.Gateway, 100)
		measured.Run = spend.RunKey{ID: "named"}
		if call := onlyCall(t, measured, reportOfRequest(source, 100)); call.Run != measured.Run {
			t.Errorf("%s moved the call to %+v", source, call.Run)
		}
	}
}

func TestAnAgentsTotalBeyondTheGateway(t *testing.T) {
	app := payer{key: "app"}
	total := app.sighting(spend.Telemetry, "agent", noon, spend.Usage{Input: 3000, Output: 300})
	total.Kind, total.DurationMillis, total.ClientEstimate = spend.Summed, 60_000, new(3*spend.Cent)
	call := func(p payer, at spend.Instant) *spend.Call {
		return &spend.Call{Sighting: p.sighting(spend.Gateway, "", at, spend.Usage{Input: 1000, Output: 100}), Cost: spend.Cent}
	}
	during := call(app, noon-30_000)
	for _, c := range []struct {
		name  string
		calls []*spend.Call
		left  int64 // in thirds of the total
	}{
		{"no calls", nil, 3},
		{"one call", []*spend.Call{during}, 2},
		{"all the calls", []*spend.Call{during, during, during}, 0},
		{"a call a second after the span", []*spend.Call{call(app, noon+1000)}, 2},
		{"a later call", []*spend.Call{call(app, noon+1001)}, 3},
		{"another payer's call", []*spend.Call{call(payer{key: "other"}, noon)}, 3},
	} {
		rest := BeyondGateway(&total, c.calls)
		usage, cost := spend.Usage{Input: 1000 * c.left, Output: 100 * c.left}, spend.Money(c.left)*spend.Cent
		if (rest == nil) != (c.left == 0) || rest != nil && (rest.Usage != usage || *rest.ClientEstimate != cost) {
			t.Errorf("%s: got %+v, want %+v for %s", c.name, rest, usage, cost)
		}
	}
}
