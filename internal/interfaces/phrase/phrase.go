// Package phrase puts figures into words, so that the command line and the
// pages qualify them alike.
package phrase

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/spend"
)

// ListPrices says what kind of dollars gasto shows.
const ListPrices = "Dollars are at list prices, or your own; a subscription may cover them."

// Count writes a number with its noun, as in "1 call" and "1,200 calls".
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return spend.Commas(n) + " " + noun
}

// Brief writes a count in three figures, as in 1.25M.
func Brief(n int64) string {
	size := float64(n)
	units := []string{"", "k", "M", "B", "T"}
	for size >= 999.5 && len(units) > 1 {
		size, units = size/1000, units[1:]
	}
	return fmt.Sprintf("%.3g%s", size, units[0])
}

// Percent writes a share in whole numbers, and nothing for a share of nothing.
func Percent(part, whole spend.Money) string {
	if whole == 0 {
		return ""
	}
	if share := 100 * part.USD() / whole.USD(); share >= 0.5 || part == 0 {
		return fmt.Sprintf("%.0f%%", share)
	}
	return "<1%"
}

// Cost marks a cost that holds an estimate (~) or lacks unpriced calls (+).
func Cost(cost, estimated spend.Money, unpriced bool) string {
	text := cost.String()
	switch {
	case unpriced && cost == 0:
		return "unpriced"
	case unpriced:
		text += "+"
	}
	if estimated > 0 {
		return "~" + text
	}
	return text
}

// SumCost is Cost for a sum.
func SumCost(sum report.Sum) string { return Cost(sum.Cost, sum.Estimated, sum.UnpricedCalls > 0) }

// TreeCost is Cost for a run and all below it.
func TreeCost(run report.Run) string {
	return Cost(run.TreeCost, run.TreeEstimated, run.TreeUnpriced > 0)
}

// Hidden writes hidden spend, which is unknown where it is nil.
func Hidden(hidden *spend.Money) string {
	if hidden == nil {
		return "unknown"
	}
	return hidden.String()
}

// HiddenSentence says how much spend has no line in the logs, and how sure that is.
func HiddenSentence(total report.Sum) string {
	if total.Hidden == nil {
		return "Hidden spend is unknown: these logs hold no total of the client's own."
	}
	return fmt.Sprintf("%s of it is hidden spend, with no line in the logs; known for %s of %s.",
		total.Hidden, spend.Commas(total.HiddenKnownRuns), Count(total.Runs, "run"))
}

// Some lists the first few names.
func Some(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Duration writes a length of time in its largest units.
func Duration(d time.Duration) string {
	d = d.Round(time.Second)
	switch {
	case d < time.Minute:
		return d.String()
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

// Caveat is something that a reader must know to trust a total.
type Caveat struct {
	Text string
	// Missing says that spend is left out of the total.
	Missing bool
}

// Caveats returns those of a total. byModel names the models that they concern.
func Caveats(byModel *report.Table) (caveats []Caveat) {
	var estimated, unpriced []string
	for _, row := range byModel.Rows {
		name := cmp.Or(row.Values[0], "a model with no name")
		if row.Estimated > 0 {
			estimated = append(estimated, name)
		}
		if row.UnpricedCalls > 0 {
			unpriced = append(unpriced, name)
		}
	}
	total := byModel.Total
	if estimated != nil {
		caveats = append(caveats, Caveat{Text: fmt.Sprintf("~ %s is estimated (%s): see `gasto prices`.", total.Estimated, Some(estimated))})
	}
	if unpriced != nil {
		caveats = append(caveats, Caveat{Missing: true, Text: fmt.Sprintf(
			"+ %s with no price, and so not in the cost (%s): see `gasto prices set --help`.", Count(total.UnpricedCalls, "call"), Some(unpriced))})
	}
	if total.PartialCalls > 0 {
		caveats = append(caveats, Caveat{Text: fmt.Sprintf("The cost is a lower bound for %s whose final output, or whose refusal, was not logged in full.", Count(total.PartialCalls, "call"))})
	}
	return caveats
}
