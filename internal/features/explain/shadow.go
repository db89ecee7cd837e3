package explain

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

const (
	wholeDay  = 24 * time.Hour
	monthDays = 30
)

// Shadows is what the shadow runs have found.
type Shadows struct {
	Trials []ShadowTrial `json:"trials"`
}

// ShadowTrial is how one model has done in the shadow of another.
type ShadowTrial struct {
	Provider  string `json:"provider"`
	Agent     string `json:"agent"`
	Task      string `json:"task"`
	Project   string `json:"project"`
	Model     string `json:"model"`
	Candidate string `json:"candidate"`
	Compared  string `json:"compared"`

	Samples int64   `json:"samples"`
	Agreed  int64   `json:"agreed"`
	Target  float64 `json:"target"`
	policy.Judgement
	Spent spend.Money `json:"spent_usd"`
	// MonthlySaving carries the spend of the last Days on for thirty, at the
	// share that the candidate saved on the samples.
	MonthlySaving spend.Money `json:"saving_usd_per_month"`
	Days          int64       `json:"days"`
	// Policy is the lines that make the switch, once that is the advice.
	Policy string `json:"policy,omitempty"`
}

// Shadows returns the trials that had verdicts on the days of a period, in UTC,
// and that shadow some of the spend which the query selects.
func (e *Explainer) Shadows(ctx context.Context, q report.Query) (shadows *Shadows, err error) {
	shadows = &Shadows{Trials: []ShadowTrial{}}
	err = e.db.Read(ctx, func(tx *store.Tx) error {
		days, err := tx.Verdicts(q.Workspace, q.Since.Truncate(wholeDay), q.Until)
		if err != nil || days == nil {
			return err
		}
		sums := sumVerdicts(days)
		lines, err := report.NewView(tx, q).LinesWhere(func(l *report.Line) bool {
			labels := l.Labels.Within(l.RunLabels())
			return slices.ContainsFunc(sums, func(sum store.Verdicts) bool { return sum.Holds(sum.Provider, &labels) })
		})
		if err != nil {
			return err
		}
		for _, sum := range sums {
			if trial, selected := judgeTrial(sum, lines, min(q.Until, spend.InstantOf(q.Now))); selected {
				shadows.Trials = append(shadows.Trials, trial)
			}
		}
		return nil
	})
	slices.SortStableFunc(shadows.Trials, func(a, b ShadowTrial) int { return cmp.Compare(b.MonthlySaving, a.MonthlySaving) })
	return shadows, err
}

// sumVerdicts adds up each trial's days. The latest target holds.
func sumVerdicts(days []store.Verdicts) (sums []store.Verdicts) {
	for _, v := range days {
		i := slices.IndexFunc(sums, func(sum store.Verdicts) bool { return sum.Trial == v.Trial })
		if i < 0 {
			sums = append(sums, v)
			continue
		}
		sum := &sums[i]
		sum.Target = v.Target
		sum.Agreed = sum.Agreed + v.Agreed
		sum.Differed = sum.Differed + v.Differed
		sum.Cost = sum.Cost + v.Cost
		sum.CandidateCost = sum.CandidateCost + v.CandidateCost
		sum.Spent = sum.Spent + v.Spent
	}
	return sums
}

// judgeTrial reports whether any of the lines is of the trial.
func judgeTrial(v store.Verdicts, lines []report.Line, end spend.Instant) (t ShadowTrial, selected bool) {
	t = ShadowTrial{
		Provider: v.Provider, Agent: v.Agent, Task: v.Task, Project: v.Project, Model: v.Model, Candidate: v.Candidate, Compared: v.Compared,
		Samples: v.Agreed + v.Differed, Agreed: v.Agreed, Target: v.Target, Judgement: v.Judge(v.Target), Spent: v.Spent,
	}
	var recent spend.Money
	var tier string
	first := end
	model := price.Canonical(v.Model)
	for i := range lines {
		l := &lines[i]
		labels := l.Labels.Within(&l.Run.Labels)
		if labels[spend.Provider] != policy.ProviderLabel(v.Provider) || !v.Holds(v.Provider, &labels) {
			continue
		}
		switch {
		case labels[spend.Purpose] == spend.PurposeShadow && price.Canonical(labels[spend.Model]) == price.Canonical(v.Candidate):
			tier, selected = labels[spend.Tier], true
		case labels[spend.Purpose] != spend.PurposeShadow && price.Canonical(labels[spend.Model]) == model:
			selected = true
			if l.Quarter >= end.Add(-monthDays*wholeDay) {
				first = min(first, l.Quarter)
				recent = recent + l.Totals.Cost
			}
		}
	}
	// Less than a day counts as one, so that a busy hour does not pass for every hour.
	t.Days = max(int64(math.Ceil(float64(end.Sub(first))/float64(wholeDay))), 1)
	if v.Cost > 0 {
		t.MonthlySaving = spend.Money(float64(recent) * float64(v.Cost-v.CandidateCost) / float64(v.Cost) * monthDays / float64(t.Days))
	}
	if t.Advice == policy.Switch {
		t.Policy = v.Lines(policy.Setting("tier", cmp.Or(tier, policy.Economy.String())))
	}
	return t, selected
}
