package whatif

import (
	"cmp"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// course is what the policies would do to a call.
type course struct {
	policy.Plan
	// These are empty where no other model is asked.
	model, fallback, candidate string
}

func (f *Forecaster) courseOf(c *replay.Call, run *Run) (course course) {
	if c.Kind == spend.Remainder || c.Kind == spend.Statement || c.Usage.Output == 0 || c.Usage.Images > 0 {
		return course
	}
	labels := c.Labels.Within(&run.Labels)
	set := &f.proposal.Policies
	provider := set.ProviderOf(&labels, f.book)
	resends := c.Usage.CacheRead > 0 && c.Previous >= 0 && c.Labels[spend.Model] == f.run.Calls[c.Previous].Labels[spend.Model]
	course.Plan = set.For(provider, &labels, resends)
	if policy.Trimmed.In(labels[spend.Policy]) {
		course.Context = nil // what was taken out already cannot be put back
	}
	tiers := set.Tiers[provider]
	tier := tiers.Of(labels[spend.Model])
	if tiers[course.Tier] != "" && course.Tier != tier {
		tier, course.model = course.Tier, tiers[course.Tier]
	}
	if course.Retry != nil && course.Retry.Fallback && f.proposal.Throttled > 0 {
		course.fallback = tiers[tiers.Below(tier)]
	}
	if course.Shadow != nil && course.Shadow.Tier != tier {
		course.candidate = tiers[course.Shadow.Tier]
	}
	return course
}

// replay adds a run's calls to steps, as the policies would have left them.
func (f *Forecaster) replay(steps []step, run *Run) []step {
	f.run.Load(f.book, run.Calls, run.Fork)
	courses := make([]course, len(run.Calls))
	edits := make([]replay.Edit, len(run.Calls))
	for i := range courses {
		courses[i] = f.courseOf(&f.run.Calls[i], run)
		edits[i].Model = courses[i].model
	}
	f.run.TrimContext(edits, func(i int) *policy.Context { return courses[i].Context })
	outcomes := f.run.Outcomes(replay.Plan{Edits: edits})

	// A model that sees only some of the calls is taken to find nothing in its cache.
	aside := func(modelOf func(*course) (model string, cold bool)) []replay.Outcome {
		moved := slices.Clone(edits)
		for i := range moved {
			model, cold := modelOf(&courses[i])
			moved[i].Model = cmp.Or(model, moved[i].Model)
			moved[i].Cold = cold && model != ""
		}
		if slices.Equal(moved, edits) {
			return outcomes
		}
		return f.run.Outcomes(replay.Plan{Edits: moved})
	}
	degraded := aside(func(c *course) (string, bool) { return c.fallback, true })
	shadows := aside(func(c *course) (string, bool) { return c.candidate, c.Shadow != nil && c.Shadow.Sample < 1 })

	for i, c := range courses {
		s := step{Call: run.Calls[i], run: run, Outcome: outcomes[i]}
		if c.fallback != "" {
			chance := math.Pow(f.proposal.Throttled, float64(c.Retry.Attempts))
			s.Outcome.Cost += spend.Money(chance * float64(degraded[i].Cost-outcomes[i].Cost))
		}
		if c.candidate != "" {
			s.shadow, s.shadowCost = c.Shadow, spend.Money(c.Shadow.Sample*float64(shadows[i].Cost))
		}
		steps = append(steps, s)
	}
	return steps
}
