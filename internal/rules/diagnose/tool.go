package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// dearerTimes is how far a tool's cost a use must pass that of the agent's others.
	dearerTimes = 5
	// With fewer uses than these, a mean says little.
	minToolUses  = 20
	minOtherUses = 5
)

// ToolUse is what a run's uses of one tool cost: the output that asked for them,
// their fees and model calls, and the carrying of their results.
type ToolUse struct {
	Name string
	Uses int64
	Cost spend.Money
	// Call is the first that used the tool, from 1, and At its time.
	Call int
	At   spend.Instant
}

// toolBill gathers the costs of a run's tools.
type toolBill struct {
	tools []ToolUse
	index map[string]int
}

func (b *toolBill) add(name string, call int, c *replay.Call, cost float64) {
	i, known := b.index[name]
	if !known {
		i = len(b.tools)
		b.index[name] = len(b.tools)
		b.tools = append(b.tools, ToolUse{Name: strings.Clone(name), Call: call + 1, At: c.At})
	}
	b.tools[i].Uses++
	b.tools[i].Cost += spend.Money(cost)
}

func (e *Examiner) priceTools() []ToolUse {
	bill := toolBill{index: map[string]int{}}
	searcher := "" // the tool whose searches are on a bill of their own
	claimed := make([]int64, len(e.run.Calls))
	for _, step := range e.steps {
		if !e.counted(step.Call) {
			continue
		}
		asker := &e.run.Calls[step.Call]
		// The provider's own tools put their fees on the call that used them.
		asked := asker.Usage.Fees()
		asked.Output = asker.Usage.Output
		cost := asker.CostOf(asked) / float64(len(asker.Shape.Uses))
		if result := step.Result; result != nil {
			// Results are together no larger than their prompt's growth.
			size := min(result.Bytes/replay.BytesPerToken, e.run.Calls[step.ReadBy].New-claimed[step.ReadBy])
			claimed[step.ReadBy] += size
			cost += float64(e.carrying(step.ReadBy, size))
			if result.WebSearches > 0 {
				searcher = step.Name
			}
		}
		bill.add(step.Name, step.Call, asker, cost)
	}

	asked := len(bill.tools)
	for i := range e.run.Calls {
		c := &e.run.Calls[i]
		if c.Turn || c.Kind == spend.Summed || c.Kind == spend.Statement || !e.counted(i) {
			continue
		}
		if served := servedBy(c, bill.tools[:asked]); served != nil {
			served.Cost += c.Cost
		} else if name := feeName(c); name != "" {
			bill.add(name, i, c, float64(c.Cost))
		} else if searcher != "" {
			bill.tools[bill.index[searcher]].Cost += spend.Money(c.CostOf(spend.Usage{WebSearches: c.Usage.WebSearches}))
		}
	}
	return bill.tools
}

// servedBy returns the tool that a fee or a side call is labelled with. Clients
// spell it their own way: WebSearch calls for web_search_tool, and WebFetch for
// web_fetch_apply.
func servedBy(c *replay.Call, tools []ToolUse) *ToolUse {
	plain := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	for i := range tools {
		name := plain(tools[i].Name)
		for _, dim := range [...]spend.Dim{spend.Purpose, spend.Task, spend.Model} {
			if label := plain(c.Labels[dim]); name != "" && (label == name || label == name+"tool" || label == name+"apply") {
				return &tools[i]
			}
		}
	}
	return nil
}

// feeName names the tool of a billed use that no call is known to have asked for.
func feeName(c *replay.Call) string {
	if !isFee(c) {
		return ""
	}
	return cmp.Or(c.Labels[spend.Model], c.Labels[spend.Task], c.Labels[spend.Purpose])
}

// confirmExpensiveTools compares each agent's most used tool with its others.
// Name is the tool, Count its uses, and the details hold the others' too.
func confirmExpensiveTools(_ []runCause, all []*Profile) (cases []runCause) {
	for _, runs := range groupBy(all, (*Profile).agent) {
		var tools Details
		var everything Detail
		for _, p := range runs {
			for _, tool := range p.Tools {
				tools.add(Detail{Name: tool.Name, Count: tool.Uses, Cost: tool.Cost})
				everything.Count = everything.Count + tool.Uses
				everything.Cost = everything.Cost + tool.Cost
			}
		}
		if len(tools) == 0 {
			continue
		}
		top := slices.MaxFunc(tools, func(a, b Detail) int { return cmp.Or(cmp.Compare(a.Count, b.Count), cmp.Compare(a.Cost, b.Cost)) })
		others := everything.Count - top.Count
		if top.Count < minToolUses || others < minOtherUses {
			continue
		}
		usual := (everything.Cost - top.Cost) / spend.Money(others)
		if top.Cost/spend.Money(top.Count) < dearerTimes*usual {
			continue
		}
		for _, p := range runs {
			if cause := p.overpaid(top.Name, usual); cause != nil {
				cases = append(cases, runCause{cause, p})
			}
		}
	}
	return cases
}

// overpaid returns what a tool cost the run beyond a usual price a use.
func (p *Profile) overpaid(name string, usual spend.Money) *Cause {
	i := slices.IndexFunc(p.Tools, func(t ToolUse) bool { return t.Name == name })
	if i < 0 {
		return nil
	}
	tool := p.Tools[i]
	cost := min(tool.Cost, p.Totals.Cost)
	cause := &Cause{Kind: ExpensiveTool, Name: name, Count: tool.Uses, Cost: cost, Saving: cost - usual*spend.Money(tool.Uses)}
	if cause.Saving <= 0 {
		return nil
	}
	for _, t := range p.Tools {
		cause.Details.add(Detail{Name: t.Name, Count: t.Uses, Cost: t.Cost})
	}
	note := fmt.Sprintf("the first of %s of %s, at %s each", several(tool.Uses, "use"), name, cost/spend.Money(tool.Uses))
	cause.Proofs = []Proof{{Call: tool.Call, At: tool.At.Time(), Note: note}}
	return cause
}

func describeExpensiveTools(f *Finding, cases []runCause, _ []*Profile) {
	top := cases[0]
	var uses, cost, saving spend.Money
	for _, c := range cases {
		if c.Name == top.Name && c.run.agent() == top.run.agent() {
			uses = uses + spend.Money(c.Count)
			cost = cost + c.Cost
			saving = saving + c.Saving
		}
	}
	f.Basis = Estimated
	f.Summary = fmt.Sprintf("%s is the tool that %s uses most, and it costs %s a use where the others cost %s.",
		top.Name, top.run.agent(), cost/uses, (cost-saving)/uses)
	f.Assumptions = "A use costs the output that asked for it, its fee, its model calls and the carrying of its result. " +
		"The tool comes to cost what the agent's others do."
	f.Cure = "Tell the agent what " + top.Name + " costs and to try its other tools first. Have the tool return less, and reuse its results."
}
