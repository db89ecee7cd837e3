package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/spend"
)

// The kinds of warning.
const (
	CostOutlier            Kind = "cost-outlier"
	ToolGrowth             Kind = "tool-growth"
	ContextCreep           Kind = "context-creep"
	InstructionsRegression Kind = "instructions-regression"
)

const (
	// A run is an outlier if it costs outlierRatio times the mean of at least minOtherRuns others.
	outlierRatio = 10
	minOtherRuns = 20
	// A trend is looked for in the latest trendRuns runs. It is reported if the median
	// of their last third is trendRatio times that of their first third.
	trendRuns  = 100
	trendRatio = 1.3
	// A person's tasks vary more than a program's, so their trend takes more runs to show.
	minAttendedRuns = 20
	// A version of the instructions needs minVersionRuns runs to be compared. It is
	// reported if its mean run costs versionRatio times that of the version before.
	minVersionRuns = 5
	versionRatio   = 1.2
)

// Warning is a sign that spend is about to jump.
type Warning struct {
	Kind Kind `json:"kind"`
	// Key stays the same for as long as the warning is about the same thing.
	Key     string `json:"key"`
	Agent   string `json:"agent"`
	Summary string `json:"summary"`
	Cure    string `json:"cure"`
	// Run is the latest run that shows it, and At the start of that run.
	Run string    `json:"run"`
	At  time.Time `json:"at"`
}

func newWarning(kind Kind, p *runSummary, about, summary, cure string) Warning {
	key := string(kind) + "/" + p.agent()
	if about != "" {
		key += "/" + about
	}
	return Warning{kind, key, p.agent(), summary, cure, p.ID, p.Started.Time()}
}

// findWarnings takes runs in order of time, and returns warnings with the latest first.
func findWarnings(all []*runSummary) []Warning {
	delegated := map[int64]spend.Money{} // the cost of each tree without its root
	for _, p := range all {
		if p.Depth > 0 {
			delegated[p.Root] += p.Cost
		}
	}
	warnings := []Warning{}
	for _, runs := range groupBy(all, (*runSummary).agent) {
		warnings = append(warnings, outliers(runs, delegated)...)
		warnings = append(warnings, regressions(runs)...)
		for _, series := range groupBy(runs, (*runSummary).series) {
			warnings = append(warnings, trends(series)...)
		}
	}
	slices.SortStableFunc(warnings, func(a, b Warning) int { return b.At.Compare(a.At) })
	return warnings
}

// series names the group of an agent's runs that can be compared over time. A person's
// runs are grouped by project, since moving to a larger project is not a trend.
func (p *runSummary) series() string {
	if p.Attended {
		return p.Project
	}
	return ""
}

// outliers compares each automated run, with its subagents, to the agent's others.
func outliers(runs []*runSummary, delegated map[int64]spend.Money) (warnings []Warning) {
	runs = slices.DeleteFunc(slices.Clone(runs), func(p *runSummary) bool { return p.Depth > 0 || p.Attended })
	others := len(runs) - 1
	if others < minOtherRuns {
		return nil
	}
	var sum spend.Money
	for _, p := range runs {
		sum += p.Cost + delegated[p.Root]
	}
	for _, p := range runs {
		cost := p.Cost + delegated[p.Root]
		usual := (sum - cost) / spend.Money(others)
		if usual <= 0 || cost < outlierRatio*usual {
			continue
		}
		summary := fmt.Sprintf("A run of %s cost %s, %s times the mean of its %s.",
			p.agent(), cost, spend.Commas(int64(cost/usual)), english.Count(others, "other run"))
		const cure = "See where it jumped with `gasto why RUN`, and cap what one run may spend."
		warnings = append(warnings, newWarning(CostOutlier, p, p.ID, summary, cure))
	}
	return warnings
}

// trends warns if the tool uses per run, or the mean context size, rise over a series of runs.
func trends(runs []*runSummary) (warnings []Warning) {
	runs = slices.DeleteFunc(slices.Clone(runs), func(p *runSummary) bool { return p.Turns == 0 })
	runs = runs[max(len(runs)-trendRuns, 0):]
	if len(runs) == 0 || runs[0].Attended && len(runs) < minAttendedRuns {
		return nil
	}
	var tools, contexts []float64
	for _, p := range runs {
		var uses int64
		for _, tool := range p.Tools {
			uses += int64(tool.Uses)
		}
		tools = append(tools, float64(uses))
		contexts = append(contexts, float64(p.PromptTokens/p.Turns))
	}
	latest := runs[len(runs)-1]
	over := fmt.Sprintf("over the last %d runs of %s", len(runs), latest.agent())
	if latest.series() != "" {
		over += " in " + latest.series()
	}
	if from, to, rose := trend(tools); rose {
		warnings = append(warnings, newWarning(ToolGrowth, latest, latest.series(),
			fmt.Sprintf("Tool calls rose from %d to %d a run %s.", from, to, over),
			"Compare an early run's tools with a late one's, with `gasto runs RUN`."))
	}
	if from, to, rose := trend(contexts); rose {
		warnings = append(warnings, newWarning(ContextCreep, latest, latest.series(),
			fmt.Sprintf("The mean context rose from %s to %s %s.", spend.Commas(rounded(from)), tokens(to), over),
			"Look for what is kept from run to run, such as memory, instructions or tools, and bound it."))
	}
	return warnings
}

// trend reports whether a series rises, and returns the medians of its first and last thirds.
func trend(values []float64) (from, to int64, rose bool) {
	order := make([]float64, len(values))
	for i := range order {
		order[i] = float64(i)
	}
	if rankCorrelationZ(order, values) < significantZ {
		return 0, 0, false
	}
	third := len(values) / 3
	first := median(values[:third])
	last := median(values[len(values)-third:])
	return int64(first), int64(last), last > first && last >= trendRatio*first
}

// regressions compares each version of the instructions with the one before it.
func regressions(runs []*runSummary) (warnings []Warning) {
	byVersion := groupBy(runs, func(p *runSummary) string { return p.Version })
	versions := slices.DeleteFunc(byVersion, func(runs []*runSummary) bool {
		return len(runs) < minVersionRuns || runs[0].Version == ""
	})
	for i := 1; i < len(versions); i++ {
		before, after := versions[i-1], versions[i]
		if change := regression(before, after); change != "" {
			latest := after[len(after)-1]
			warnings = append(warnings, newWarning(InstructionsRegression, latest, latest.Version,
				fmt.Sprintf("With instructions %s of %s, %s.", latest.Version, latest.agent(), change),
				fmt.Sprintf("Compare them with %s, and go back unless the change is worth it.", before[0].Version)))
		}
	}
	return warnings
}

// regression describes what is significantly worse in the later runs, or returns "".
func regression(before, after []*runSummary) string {
	var isAfter, costs, failures []float64
	for i, p := range slices.Concat(before, after) {
		isAfter = append(isAfter, oneIf(i >= len(before)))
		costs = append(costs, float64(p.Cost))
		failures = append(failures, oneIf(p.Failed))
	}
	n := len(before)
	var changes []string
	oldCost := mean(costs[:n])
	newCost := mean(costs[n:])
	if newCost >= versionRatio*oldCost && rankCorrelationZ(isAfter, costs) >= significantZ {
		changes = append(changes,
			fmt.Sprintf("the mean cost of a run rose from %s to %s", spend.Money(oldCost), spend.Money(newCost)))
	}
	if rankCorrelationZ(isAfter, failures) >= significantZ {
		changes = append(changes,
			fmt.Sprintf("failures rose from %.0f%% to %.0f%% of runs", 100*mean(failures[:n]), 100*mean(failures[n:])))
	}
	return strings.Join(changes, ", and ")
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
