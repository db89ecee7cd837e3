package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Throttling is chronic once it has met this many of an agent's calls, and one in chronicPart.
const minThrottled, chronicPart = 20, 20

// Throttled is the calls of a run that the gateway had to retry or degrade.
type Throttled struct {
	Calls, Degraded int64
	Cost            spend.Money
	First           Proof
}

func (t *Throttled) add(i int, c *replay.Call) {
	deeds := c.Labels[spend.Policy]
	degraded := policy.Degraded.In(deeds)
	if !degraded && !policy.Retried.In(deeds) {
		return
	}
	t.Calls, t.Cost = t.Calls+1, t.Cost+c.Cost
	if degraded {
		t.Degraded++
	}
	if t.Calls == 1 {
		t.First = Proof{Call: i + 1, At: c.At.Time(), Note: "the provider throttled the first attempt"}
	}
}

// findThrottling returns the one finding that saves nothing: it costs time and quality.
func findThrottling(all []*Profile) (f Finding, found bool) {
	f = Finding{Kind: Throttling, Title: "The provider throttles calls again and again", Basis: Measured}
	var calls, throttled, degraded int64
	var runs []*Profile
	for _, group := range groupBy(all, (*Profile).agent) {
		var own, ownThrottled int64
		for _, p := range group {
			own = own + p.Totals.Calls
			ownThrottled = ownThrottled + p.Throttled.Calls
		}
		if ownThrottled >= minThrottled && ownThrottled*chronicPart >= own {
			calls = calls + own
			throttled = throttled + ownThrottled
			f.Details.add(Detail{Name: group[0].agent(), Count: ownThrottled})
			runs = append(runs, slices.DeleteFunc(group, func(p *Profile) bool { return p.Throttled.Calls == 0 })...)
		}
	}
	if runs == nil {
		return f, false
	}
	slices.SortStableFunc(runs, func(a, b *Profile) int { return cmp.Compare(b.Throttled.Calls, a.Throttled.Calls) })
	for i, p := range runs {
		f.Cost = f.Cost + p.Throttled.Cost
		degraded = degraded + p.Throttled.Degraded
		if i < runsNamed {
			f.Runs = append(f.Runs, p.ID)
		}
		if i < evidenceShown {
			f.Evidence = append(f.Evidence, Evidence{Run: p.ID, Project: p.Labels[spend.Project], Calls: []Proof{p.Throttled.First}})
		}
	}
	f.RunCount = len(runs)
	f.Summary = fmt.Sprintf("The provider throttled %s of %s (%s), and a lower tier answered %s of them.",
		spend.Commas(throttled), several(calls, "call"), share(throttled, calls), spend.Commas(degraded))
	f.Cure = "Ask the provider for a higher quota, spread the calls out, or move the simple ones to a lower tier, which has a quota of its own."
	f.Assumptions = "Only calls that a retry policy brought to an answer are counted. A refusal is not billed, so there is no saving."
	return f, true
}
