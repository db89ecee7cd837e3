package whatif

import (
	"cmp"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// callPlan is what the policies would do to a call.
type callPlan struct {
	policy.Plan
	// These are the models that routing, a fallback and a shadow run would ask, or empty for none.
	model, fallback, candidate string
}

func (f *Forecaster) planFor(c *replay.Call, run *Run) (plan callPlan) {
	if c.Kind == spend.Remainder || c.Kind == spend.Statement || c.Usage.Output == 0 || c.Usage.Images > 0 {
		return plan
	}
	labels := c.Labels.Inherit(&run.Labels)
	set := &f.proposal.Policies
	provider := set.ProviderOf(&labels, f.book)
	sameModel := c.Previous >= 0 && c.Labels[spend.Model] == f.run.Calls[c.Previous].Labels[spend.Model]
	resends := sameModel && c.Usage.CacheRead > 0
	plan.Plan = set.For(provider, &labels, resends)
	if policy.Trimmed.In(labels[spend.Policy]) {
		plan.Context = nil // the call was already trimmed, and what was removed is unknown
	}
	tiers := set.Tiers[provider]
	tier := tiers.Of(labels[spend.Model])
	if tiers[plan.Tier] != "" && plan.Tier != tier {
		tier = plan.Tier
		plan.model = tiers[tier]
	}
	if plan.Retry != nil && plan.Retry.Fallback && f.proposal.Throttled > 0 {
		plan.fallback = tiers[tiers.Below(tier)]
	}
	if plan.Shadow != nil && plan.Shadow.Tier != tier {
		plan.candidate = tiers[plan.Shadow.Tier]
	}
	return plan
}

// appendReplayed appends a run's calls as they would have been under the policies.
func (f *Forecaster) appendReplayed(calls []replayedCall, run *Run) []replayedCall {
	f.run.Load(f.book, run.Calls, run.Fork)
	plans := make([]callPlan, len(run.Calls))
	edits := make([]replay.Edit, len(run.Calls))
	for i := range plans {
		plans[i] = f.planFor(&f.run.Calls[i], run)
		edits[i].Model = plans[i].model
	}
	f.run.TrimContext(edits, func(i int) *policy.Context { return plans[i].Context })
	outcomes := f.run.Outcomes(replay.Plan{Edits: edits})

	// onOtherModel replays the calls on a fallback or a candidate. A model that gets only
	// some of the calls is assumed to find nothing in its cache.
	onOtherModel := func(modelOf func(*callPlan) (model string, cold bool)) []replay.Outcome {
		moved := slices.Clone(edits)
		for i := range moved {
			model, cold := modelOf(&plans[i])
			moved[i].Model = cmp.Or(model, moved[i].Model)
			moved[i].Cold = cold && model != ""
		}
		if slices.Equal(moved, edits) {
			return outcomes
		}
		return f.run.Outcomes(replay.Plan{Edits: moved})
	}
	fallbacks := onOtherModel(func(p *callPlan) (string, bool) { return p.fallback, true })
	shadows := onOtherModel(func(p *callPlan) (string, bool) {
		return p.candidate, p.Shadow != nil && p.Shadow.Sample < 1
	})

	for i, plan := range plans {
		c := replayedCall{Call: run.Calls[i], run: run, Outcome: outcomes[i]}
		if plan.fallback != "" {
			chance := math.Pow(f.proposal.Throttled, float64(plan.Retry.Attempts))
			c.Outcome.Cost += spend.Money(chance * float64(fallbacks[i].Cost-outcomes[i].Cost))
		}
		if plan.candidate != "" {
			c.shadow = plan.Shadow
			c.shadowCost = spend.Money(plan.Shadow.Sample * float64(shadows[i].Cost))
		}
		calls = append(calls, c)
	}
	return calls
}
