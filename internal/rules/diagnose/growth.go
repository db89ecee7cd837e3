package diagnose

import (
	"fmt"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// A coding agent needs room to work, and after a compaction it reads files
// again. An agent that its author trims can live in far less.
var (
	codingCompactions = []replay.Compaction{
		{Limit: 80_000, Keep: 25_000, Summary: 5000},
		{Limit: 160_000, Keep: 25_000, Summary: 5000},
	}
	authoredCompactions = append([]replay.Compaction{
		{Limit: 10_000, Keep: 3000, Summary: 600},
		{Limit: 30_000, Keep: 8000, Summary: 1500},
	}, codingCompactions...)
)

const (
	// A history counts as unbounded once it is this many times the limit tried.
	outgrown = 1.5
	// Compacting loses detail, so it must save this share of the run's cost.
	minGrowthShare = 0.1
)

type growthFacts struct {
	// CompactAt is the size of context at which compacting pays best.
	CompactAt  int64
	Compaction replay.Compaction
}

// findGrowth tries each compaction, and keeps the best. Tokens is the largest context.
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
	compactions := authoredCompactions
	if e.subject.codingClient() {
		compactions = codingCompactions
	}
	var best replay.Plan
	most := spend.Money(minGrowthShare * float64(cost))
	for _, compaction := range compactions {
		if float64(peakHistory) < outgrown*float64(compaction.Limit) {
			break
		}
		plan := replay.Plan{Compaction: compaction}
		if saving := e.saving(plan); saving > most {
			best, most = plan, saving
		}
	}
	if best.Compaction.Limit == 0 {
		return nil, best
	}

	at := rounded(e.run.Startup + best.Compaction.Limit)
	passed := slices.IndexFunc(e.run.Calls, func(c replay.Call) bool { return c.Carried-c.Startup > best.Compaction.Limit })
	e.mark(ContextGrowth, peakCall, 1, func() string { return "the context reaches " + tokens(peak) })
	e.mark(ContextGrowth, passed, 0, func() string { return "the context passes " + tokens(at) + ", where compacting would have paid" })
	return &Cause{Tokens: peak, Growth: &growthFacts{at, best.Compaction}}, best
}

func describeGrowth(f *Finding, cases []runCause, _ []*Profile) {
	var peak int64
	var sizes []int64
	for _, c := range cases {
		peak = max(peak, c.Tokens)
		sizes = append(sizes, c.Growth.CompactAt)
	}
	at := median(sizes)
	rule := cases[0].Growth.Compaction
	if !cases[0].run.codingClient() { // a program's author is given the dearest run's rule
		at = rule.Limit
	}
	f.Basis = Estimated
	f.Summary = fmt.Sprintf("The context grew to as much as %s in %s, and every call paid for all of it. Compacting at %s would have paid.",
		tokens(peak), several(len(cases), "run"), tokens(at))
	f.Assumptions = fmt.Sprintf("Each run compacts at the size that suits it. In the dearest, that writes a summary of %s, "+
		"keeps %s of history in all and caches them anew; the work then goes on as it did.", tokens(rule.Summary), tokens(rule.Keep))
	f.Cure = cures{
		claudeCode: fmt.Sprintf("Use /clear between tasks, and /compact near %s. CLAUDE_CODE_AUTO_COMPACT_WINDOW makes it compact sooner by itself.", tokens(at)),
		codex:      fmt.Sprintf("Use /new between tasks, and set model_auto_compact_token_limit = %d in config.toml.", at),
		geminiCLI:  fmt.Sprintf("Use /clear between tasks, and /compress near %s.", tokens(at)),
		author: fmt.Sprintf("Once the history passes %s, replace it with a summary of %s and the latest %s. "+
			"Trim in steps: a window that slides on every call is never cached.",
			tokens(rule.Limit), tokens(rule.Summary), tokens(rule.Keep-rule.Summary)),
	}.fitting(cases)
}
