package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// SideCalls are calls that the client makes for its own purposes, outside the conversation.
const SideCalls Kind = "side-calls"

var sideCallsRule = rule{
	kind:     SideCalls,
	title:    "The client makes calls of its own",
	find:     findSideCalls,
	describe: describeSideCalls,
}

// sideFacts counts the tokens of side calls. Uncached is a part of Prompt.
type sideFacts struct{ Prompt, Uncached, Output int64 }

// findSideCalls drops the side calls. Count is the number of those that were seen
// individually. It leaves out remainders, which stand for an unknown number of calls.
func findSideCalls(e *Examiner) (*Cause, replay.Plan) {
	var plan replay.Plan
	var cause Cause
	var facts sideFacts
	for i := range e.run.Calls {
		c := &e.run.Calls[i]
		if !isSide(c) || !e.counted(i) {
			continue
		}
		e.edit(&plan, i).Drop = true
		facts.add(sideFacts{c.Usage.Prompt(), c.Usage.Prompt() - c.Usage.CacheRead, c.Usage.Output})
		detail := Detail{Name: sidePurpose(c), Cost: c.Cost}
		if c.Kind != spend.Remainder {
			detail.Count = 1
		}
		cause.Count += detail.Count
		cause.Details.add(detail)
		e.mark(i, int64(c.Cost), func() string {
			if c.Kind == spend.Remainder {
				return fmt.Sprintf("the client's own total holds %s that no line of its log shows", c.Cost)
			}
			return fmt.Sprintf("a side call (%s) costs %s", detail.Name, c.Cost)
		})
	}
	// Compactions alone are not reported, because they are the cure for ContextGrowth.
	if !slices.ContainsFunc(cause.Details, func(d Detail) bool { return d.Name != spend.PurposeCompact }) {
		return nil, plan
	}
	cause.Side = &facts
	return &cause, plan
}

func sidePurpose(c *replay.Call) string {
	if !c.IsSideCall() && c.Failed {
		return "lost answer"
	}
	return cmp.Or(c.Labels[spend.Purpose], spend.PurposeUnknown)
}

func (f *sideFacts) add(other sideFacts) {
	f.Prompt += other.Prompt
	f.Uncached += other.Uncached
	f.Output += other.Output
}

func describeSideCalls(f *Finding, cases []runCause, all []*runSummary) {
	var facts sideFacts
	for _, c := range cases {
		facts.add(*c.Side)
	}
	var bill spend.Money
	var calls int64
	for _, p := range all {
		bill += p.Cost
		calls += p.Calls
	}
	f.Summary = fmt.Sprintf("Side calls, made for the client and not for the conversation, are %s of spend",
		english.RoundedPercent(f.Cost, bill))
	if seen, _ := totals(cases); seen > 0 {
		f.Summary += " and at least " + english.RoundedPercent(seen, calls) + " of requests"
	}
	if facts.Output > 0 {
		f.Summary += fmt.Sprintf(". They read %s for each that they write", english.Count(facts.Prompt/facts.Output, "token"))
	}
	f.Summary += fmt.Sprintf(". %s of their input is uncached.", english.RoundedPercent(facts.Uncached, facts.Prompt))
	f.Assumptions = "This is all that they cost, and so the most that can be saved: " +
		"some, such as compactions, are worth their cost."
	f.Cure = cmp.Or(curesFor(cases).SideCalls,
		"Drop those that nobody reads, and give the rest a small model and only the part of the context that they need.")
	if f.Details[0].Name == spend.PurposeUnknown {
		f.Cure += " To see each one's purpose, send the client's telemetry to `gasto serve`."
	}
}
