package cli

import (
	"fmt"

	"github.com/gasto-dev/gasto/internal/features/explain"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/spend"
)

func (w whyWriter) comparison(c *explain.Comparison) {
	layout := map[string]string{"day": "2 Jan 2006", "week": "The week of 2 Jan 2006", "month": "January 2006"}[c.Per]
	soFar := ""
	if c.After.Partial {
		soFar = " so far"
	}
	w.heading(fmt.Sprintf("%s cost %s%s, against %s the %s before: %s",
		c.After.Start.Format(layout), phrase.SumCost(c.After.Sum), soFar,
		phrase.SumCost(c.Before.Sum), c.Per, signed(c.Change)))
	if c.Before.Runs == 0 {
		w.text("", tty.Plain.Sprintf("The %s before has no spend to compare with. Choose another with --until.", c.Per))
		return
	}

	both := func(figure func(report.Sum) string) string {
		return figure(c.Before.Sum) + " → " + figure(c.After.Sum)
	}
	runs := spend.Commas(c.Before.Runs) + " → " + english.Count(c.After.Runs, "run")
	parts := []struct {
		up, down string
		change   spend.Money
		figures  string
	}{
		{"more runs", "fewer runs", c.Parts.MoreRuns, runs},
		{"longer runs", "shorter runs", c.Parts.LongerRuns, both(callsPerRun) + " calls a run"},
		{"bigger contexts", "smaller contexts", c.Parts.BiggerContexts, both(tokensPerCall) + " tokens a call"},
		{"model mix", "model mix", c.Parts.ModelMix, ""},
		{"cache hits", "cache hits", c.Parts.CacheHits, both(cacheHits) + " of input"},
		{"prices", "prices", c.Parts.Prices, ""},
	}
	var rows [][]tty.Span
	for _, part := range parts {
		name := part.up
		if part.change < 0 {
			name = part.down
		}
		rows = append(rows, []tty.Span{tty.Plain.Of(name), changeCell(part.change), tty.Dim.Of(part.figures)})
	}
	w.table([]tty.Column{{Title: "cause"}, {Title: "change", Number: true}, {NeverTruncate: true, DropOrder: 1}}, rows)
	w.movers("agent", c.Agents)
	w.movers("project", c.Projects)
}

func callsPerRun(s report.Sum) string {
	return fmt.Sprintf("%.1f", float64(s.Calls)/float64(max(s.Runs, 1)))
}

func tokensPerCall(s report.Sum) string { return english.Brief(s.Tokens.Total() / max(s.Calls, 1)) }

func cacheHits(s report.Sum) string {
	return fmt.Sprintf("%.1f%%", 100*float64(s.Tokens.CacheRead)/float64(max(s.Tokens.Total()-s.Tokens.Output, 1)))
}

func (w whyWriter) movers(title string, movers []explain.Mover) {
	if len(movers) == 0 || len(movers) == 1 && movers[0].Name == "" {
		return
	}
	var rows [][]tty.Span
	for _, m := range movers {
		rows = append(rows, []tty.Span{valueCell(m.Name), dollars(m.Before), dollars(m.After), changeCell(m.Change)})
	}
	w.table([]tty.Column{
		{Title: title}, {Title: "before", Number: true}, {Title: "after", Number: true}, {Title: "change", Number: true},
	}, rows)
}

func signed(change spend.Money) string {
	if change > 0 {
		return "+" + change.String()
	}
	return change.String()
}

func changeCell(change spend.Money) tty.Span {
	// An amount this small comes from rounding, and is shown as no change.
	if max(change, -change) < spend.Cent/100 {
		return tty.Dim.Of(spend.Money(0).String())
	}
	if change > 0 {
		return tty.Warning.Of(signed(change))
	}
	return tty.Plain.Of(signed(change))
}
