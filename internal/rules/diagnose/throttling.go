package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Throttling is a provider that often refuses an agent's calls for exceeding its quota.
// It costs time and quality but no money, so it has no row in the rule table.
const Throttling Kind = "throttling"

// Throttling is reported if it affected at least minThrottled of an agent's calls,
// and at least one call in throttledOneIn.
const (
	minThrottled   = 20
	throttledOneIn = 20
)

// Throttled counts a run's calls that the gateway had to retry or send to a lower tier.
type Throttled struct {
	Calls, Degraded int64
	Cost            spend.Money
	First           Proof
}

func (t *Throttled) add(i int, c *replay.Call) {
	applied := c.Labels[spend.Policy]
	degraded := policy.Degraded.In(applied)
	if !degraded && !policy.Retried.In(applied) {
		return
	}
	t.Calls++
	t.Cost += c.Cost
	if degraded {
		t.Degraded++
	}
	if t.Calls == 1 {
		t.First = Proof{Call: i + 1, At: c.At.Time(), Note: "the provider throttled the first attempt"}
	}
}

func findThrottling(all []*runSummary) (f Finding, found bool) {
	f = Finding{Kind: Throttling, Title: "The provider throttles calls again and again", Basis: Measured}
	var calls, throttled, degraded int64
	var runs []*runSummary
	for _, group := range groupBy(all, (*runSummary).agent) {
		var agentCalls, agentThrottled int64
		for _, p := range group {
			agentCalls += p.Calls
			agentThrottled += p.Throttled.Calls
		}
		if agentThrottled >= minThrottled && agentThrottled*throttledOneIn >= agentCalls {
			calls += agentCalls
			throttled += agentThrottled
			f.Details.add(Detail{Name: group[0].agent(), Count: agentThrottled})
			runs = append(runs, slices.DeleteFunc(group, func(p *runSummary) bool { return p.Throttled.Calls == 0 })...)
		}
	}
	if runs == nil {
		return f, false
	}
	slices.SortStableFunc(runs, func(a, b *runSummary) int { return cmp.Compare(b.Throttled.Calls, a.Throttled.Calls) })
	for _, p := range runs {
		f.addRun(p, p.Throttled.Cost, 0, []Proof{p.Throttled.First})
		degraded += p.Throttled.Degraded
	}
	f.Summary = fmt.Sprintf("The provider throttled %s of %s (%s), and a lower tier answered %s of them.",
		spend.Commas(throttled), english.Count(calls, "call"),
		english.RoundedPercent(throttled, calls), spend.Commas(degraded))
	f.Cure = "Ask the provider for a higher quota, spread the calls out, " +
		"or move the simple ones to a lower tier, which has a quota of its own."
	f.Assumptions = "Only calls that a retry policy brought to an answer are counted. " +
		"A refusal is not billed, so there is no saving."
	return f, true
}
