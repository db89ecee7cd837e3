package merge

import (
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

func TestWhatMakesTwoSightingsOneCall(t *testing.T) {
	type pair = *[2]spend.Sighting
	sources := func(a, b spend.Source) func(pair) {
		return func(p pair) { p[0].Source, p[1].Source, p[1].Span = a, b, nil }
	}
	label := func(name, a, b string) func(pair) {
		return func(p pair) {
			p[0].Labels.Set(name, a)
			p[1].Labels.Set(name, b)
		}
	}
	ids := func(a, b string) func(pair) { return func(p pair) { p[0].ResponseID, p[1].ResponseID = a, b } }
	usage := func(u spend.Usage) func(pair) { return func(p pair) { p[1].Usage = u } }
	later := func(d time.Duration) func(pair) { return func(p pair) { p[1].At = p[1].At.Add(d) } }
	lacking := func(counts spend.Lacks) func(pair) { return func(p pair) { p[1].Span.Lacks = counts } }
	uncounted := func(p pair) { p[1].Usage, p[1].Span.Lacks = spend.Usage{}, spend.LacksUsage }
	oneTrace := func(p pair) { p[0].Session = traceID(&p[1]) }
	namedRuns := func(p pair) { p[0].Run.ID, p[1].Run.ID = "one", "two" }
	pushed := func(p pair) { p[1].Reporter = spend.ByAgent }
	byAdmin := func(p pair) { p[1].Reporter = spend.ByAdmin }
	measured := func(p pair) { p[1].Reporter = spend.ByGateway }
	twoKeys, oneID := label("key", "app", "collector"), ids("resp_1", "resp_1")
	otherOutput := usage(spend.Usage{Input: 1000, CacheRead: 9000, Output: 101})

	// Unless changed, they are the gateway's sighting of a call and a span of it, with no ids.
	check := func(name string, want int, changes ...func(pair)) {
		t.Helper()
		app, counts := payer{key: "app"}, spend.Usage{Input: 1000, CacheRead: 9000, Output: 100}
		p := [2]spend.Sighting{app.sighting(spend.Gateway, "a", noon, counts), app.sighting(spend.Telemetry, "b", noon, counts)}
		for _, change := range changes {
			change(&p)
		}
		if got := len(merged(p[0], p[1])); got != want {
			t.Errorf("%s: %d calls, want %d", name, got, want)
		}
	}
	check("nothing against it", 1)
	check("a dated name", 1, label("model", "gpt-4.1-2025-04-14", "gpt-4.1"))
	check("another model", 2, label("model", "gpt-4.1", "gpt-4.1-mini"))
	check("another output", 2, otherOutput)
	check("a minute apart", 1, later(time.Minute))
	check("five minutes apart", 2, later(5*time.Minute))
	check("five minutes apart in one trace", 1, later(5*time.Minute), oneTrace)
	check("a span with no counts", 1, uncounted, later(5*time.Second))
	check("a later span with no counts", 2, uncounted, later(time.Minute))
	check("a span that leaves out the cache", 1, usage(spend.Usage{Input: 1000, Output: 100}), lacking(spend.LacksCacheRead|spend.LacksWholePrompt))
	check("a span that counts the cache as input", 1, usage(spend.Usage{Input: 10_000, Output: 100}), lacking(spend.LacksCacheRead))
	check("a span that says that nothing was cached", 2, usage(spend.Usage{Input: 10_000, Output: 100}))
	check("a report of the prompt as one count", 1, sources(spend.Gateway, spend.API), usage(spend.Usage{Input: 10_000, Output: 100}))
	check("two named runs", 2, sources(spend.Gateway, spend.API), namedRuns)

	check("two users", 2, label("user", "ana", "ben"))
	check("two projects", 2, label("project", "shop", "blog"))
	check("two teams", 2, label("team", "pay", "web"))
	check("a user that one knows", 1, label("user", "ana", ""))
	check("two keys", 2, twoKeys)
	check("two keys of one project", 1, twoKeys, label("project", "shop", "shop"))
	check("an admin's span that names no payer", 1, twoKeys, byAdmin)
	check("an admin's span for a user", 2, twoKeys, byAdmin, label("user", "", "ben"))
	check("two keys in one trace", 1, twoKeys, oneTrace)
	check("two keys and one id", 1, twoKeys, oneID)
	check("two keys and an id that was reused", 2, twoKeys, oneID, usage(spend.Usage{Input: 5, Output: 5}))

	check("one id, whatever the counts", 1, oneID, otherOutput)
	check("two ids", 2, ids("resp_1", "resp_2"))
	check("one id in two reports", 1, sources(spend.API, spend.API), oneID)
	check("one id in two tables", 1, sources(spend.Import, spend.Import), oneID)
	check("a reused id in two reports", 2, sources(spend.API, spend.API), oneID, otherOutput)
	check("two reports with no id", 2, sources(spend.API, spend.API))
	check("two requests that got one id", 2, sources(spend.Gateway, spend.Gateway), oneID, measured)
	check("a call that passed a laptop's gateway too", 1, sources(spend.Gateway, spend.Gateway), oneID, pushed)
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

func TestAnotherKeysReportSetsNoPrice(t *testing.T) {
	usage := spend.Usage{Input: 1000, Output: 100}
	span := payer{key: "collector"}.sighting(spend.Telemetry, "a", noon, usage)
	report := payer{key: "b", user: "ben", bound: true}.sighting(spend.API, "b", noon, usage)
	span.ResponseID, report.ResponseID, report.Billed = "resp_1", "resp_1", new(500*spend.Dollar)
	if calls := merged(span, report); len(calls) != 1 || calls[0].Billed != nil {
		t.Errorf("%d calls, the first %+v, want one at the price of its counts", len(calls), calls[0].Sighting)
	}
}
