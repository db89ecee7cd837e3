package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// ContextGrowth is a history that grows so long that compacting it would save money.
const ContextGrowth Kind = "context-growth"

var contextGrowthRule = rule{
	kind:      ContextGrowth,
	title:     "History that grows is paid for on every call",
	find:      findGrowth,
	describe:  describeGrowth,
	policy:    growthPolicy,
	estimated: true,
}

// These are the compactions to try. A coding client needs a large context, and rereads
// files after a compaction. A custom agent, whose author controls its history, needs far less.
var (
	codingCompactions = []replay.Compaction{
		{Limit: 80_000, Keep: 25_000, Summary: 5000},
		{Limit: 160_000, Keep: 25_000, Summary: 5000},
	}
	customAgentCompactions = append([]replay.Compaction{
		{Limit: 10_000, Keep: 3000, Summary: 600},
		{Limit: 30_000, Keep: 8000, Summary: 1500},
	}, codingCompactions...)
)

const (
	// A compaction is tried only if the history reached this many times its limit.
	minPeakRatio = 1.5
	// Compacting loses detail, so it must save more than this share of the run's cost.
	minGrowthShare = 0.1
)

// These are settings of a gateway policy.
const (
	maskOldResults  = "mask_results_after = 10"
	dropOldMessages = "keep_messages = 20"
)

type growthFacts struct {
	// CompactAt is the context size at which compacting saves the most.
	CompactAt  int64
	Compaction replay.Compaction
}

// findGrowth tries each compaction, and keeps the one that saves the most. Tokens is the largest context.
func findGrowth(e *Examiner) (*Cause, replay.Plan) {
	var peak, peakHistory int64
	var cost spend.Money
	var peakCall int
	for i := range e.run.Calls {
		c := &e.run.Calls[i]
		if !c.Turn || !e.counted(i) {
			continue
		}
		cost += c.Cost
		if c.Carried-c.Startup > peakHistory {
			peak = c.Usage.Prompt()
			peakHistory = c.Carried - c.Startup
			peakCall = i
		}
	}
	compactions := customAgentCompactions
	if e.subject.codingClient() {
		compactions = codingCompactions
	}
	var best replay.Plan
	bestSaving := spend.Money(minGrowthShare * float64(cost))
	for _, compaction := range compactions {
		if float64(peakHistory) < minPeakRatio*float64(compaction.Limit) {
			break
		}
		plan := replay.Plan{Compaction: compaction}
		if saving := e.saving(plan); saving > bestSaving {
			best = plan
			bestSaving = saving
		}
	}
	if best.Compaction.Limit == 0 {
		return nil, best
	}

	limit := best.Compaction.Limit
	at := rounded(e.run.Startup + limit)
	firstOver := slices.IndexFunc(e.run.Calls, func(c replay.Call) bool { return c.Carried-c.Startup > limit })
	e.mark(peakCall, 1, func() string { return "the context reaches " + tokens(peak) })
	e.mark(firstOver, 0, func() string {
		return "the context passes " + tokens(at) + ", where compacting would have saved money"
	})
	return &Cause{Tokens: peak, Growth: &growthFacts{at, best.Compaction}}, best
}

func growthPolicy(c runCause) (policy.Scope, []string) {
	scope := c.run.agentScope()
	switch {
	case c.run.codingClient(): // a person wrote its messages, and any of them may matter
		return scope, []string{maskOldResults}
	case c.run.Tools != nil:
		return scope, []string{maskOldResults, dropOldMessages}
	}
	return scope, []string{dropOldMessages}
}

func describeGrowth(f *Finding, cases []runCause, _ []*runSummary) {
	var peak int64
	var sizes []int64
	for _, c := range cases {
		peak = max(peak, c.Tokens)
		sizes = append(sizes, c.Growth.CompactAt)
	}
	at := median(sizes)
	rule := cases[0].Growth.Compaction
	if !cases[0].run.codingClient() { // a custom agent's author is given the top case's limit
		at = rule.Limit
	}
	f.Summary = fmt.Sprintf("The context grew to as much as %s in %s, and every call paid for all of it. "+
		"Compacting at %s would have saved money.", tokens(peak), english.Count(len(cases), "run"), tokens(at))
	f.Assumptions = fmt.Sprintf("Each run compacts at the size that suits it. "+
		"In the run that saves the most, that writes a summary of %s, keeps %s of history in all "+
		"and caches them anew; the work then goes on as it did.", tokens(rule.Summary), tokens(rule.Keep))
	general := fmt.Sprintf("Once the history passes %s, replace it with a summary of %s and the latest %s. "+
		"Trim in steps: a window that slides on every call is never cached.",
		tokens(rule.Limit), tokens(rule.Summary), tokens(rule.Keep-rule.Summary))
	cure := cmp.Or(curesFor(cases).ContextGrowth, general)
	f.Cure = strings.NewReplacer("{tokens}", tokens(at), "{number}", fmt.Sprint(at)).Replace(cure)
}
