package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/spend"
)

// band is a row of either way to sort runs.
type band struct {
	name, edge string
	report.Share
}

func (a *app) spread(ctx context.Context, q report.Query, asCSV bool) error {
	s, err := a.answers().Spread(ctx, q)
	if err != nil {
		return err
	}
	byTokens, byCost := bandsOf(s)
	switch {
	case a.json:
		return a.writeJSON(s)
	case asCSV:
		rows := [][]any{{"by", "band", "runs", "run_share", "cost_usd", "cost_share"}}
		return a.writeCSV(slices.Concat(rows, bandCells("tokens", byTokens), bandCells("cost", byCost)))
	case s.Runs == 0:
		a.drawNothing()
		return nil
	}

	byModel, err := a.answers().PagedReports(ctx, q, report.Page{}, []string{"model"})
	if err != nil {
		return err
	}
	a.out.Paragraph("", tty.Bold.Sprintf("%s in %s", sumCost(byModel[0].Total), count(s.Runs, "run")))
	if s.Runs > 1 && s.Cost > 0 {
		dearest := "The dearest run"
		if s.Runs >= 100 {
			dearest = fmt.Sprintf("The dearest 1%% (%s)", count(s.Top.Runs, "run"))
		}
		a.out.Paragraph("", tty.Plain.Sprintf("%s took %s of the money, %s.", dearest, percent(s.Top.Cost, s.Cost), s.Top.Cost))
	}
	a.out.Line()
	a.drawBands(s, byTokens, byCost)
	a.out.Line()
	a.out.Paragraph("", tty.Dim.Of("Tokens count cache reads, so a long session is a monster. `gasto runs --sort cost` names the dearest runs. "+listPrices))
	a.caveats(byModel[0])
	return nil
}

func bandsOf(s *report.Spread) (byTokens, byCost []band) {
	for i, b := range s.Bands {
		edge := "to " + brief(b.MaxTokens)
		if b.MaxTokens == 0 {
			edge = "above " + brief(s.Bands[i-1].MaxTokens)
		}
		byTokens = append(byTokens, band{b.Name, edge, b.Share})
	}
	for _, b := range s.CostBands {
		byCost = append(byCost, band{name: b.Name, Share: b.Share})
	}
	if s.Unsized.Runs > 0 {
		byTokens = append(byTokens, band{name: "unsized", Share: s.Unsized})
	}
	if s.Unpriced.Runs > 0 {
		byCost = append(byCost, band{name: "unpriced", Share: s.Unpriced})
	}
	return byTokens, byCost
}

func bandCells(by string, bands []band) (rows [][]any) {
	fraction := func(share float64) string { return strconv.FormatFloat(share, 'f', 4, 64) }
	for _, b := range bands {
		rows = append(rows, []any{by, b.name, b.Runs, fraction(b.RunShare), b.Cost, fraction(b.CostShare)})
	}
	return rows
}

// drawBands sets each band's share of the runs beside its share of the money,
// on one scale. Both ways to sort are one table, so that their columns line up.
func (a *app) drawBands(s *report.Spread, byTokens, byCost []band) {
	const figuresWidth = 58
	width := min(max((a.out.Width()-figuresWidth)/2, 4), 20)
	var longest float64
	for _, b := range slices.Concat(byTokens, byCost) {
		longest = max(longest, b.RunShare, b.CostShare)
	}
	table := tty.Table{Columns: []tty.Column{
		{Title: "by tokens", Exact: true},
		{Exact: true, Spare: 1},
		{Title: "runs", Number: true},
		{Number: true},
		{Exact: true, Spare: 4},
		{Title: "cost", Number: true, Spare: 2},
		{Number: true},
		{Exact: true, Spare: 3},
	}}
	add := func(bands []band) {
		for _, b := range bands {
			figures := tty.Plain
			if b.Runs == 0 {
				figures = tty.Dim
			}
			table.Row(
				figures.Of(b.name), tty.Dim.Of(b.edge),
				figures.Of(spend.Commas(b.Runs)), figures.Of(percent(spend.Money(b.Runs), spend.Money(s.Runs))), tty.Dim.Of(tty.Bar(b.RunShare/longest, width)),
				figures.Of(b.Cost.String()), figures.Of(percent(b.Cost, s.Cost)), tty.Accent.Of(tty.Bar(b.CostShare/longest, width)),
			)
		}
	}
	add(byTokens)
	table.Row()
	table.Row(tty.Dim.Of("by cost"))
	add(byCost)
	a.out.Table(&table)
}
