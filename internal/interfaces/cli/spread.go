package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/sheet"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/service"
	"github.com/gasto-dev/gasto/internal/spend"
)

// band is a range of run sizes, in tokens or in dollars.
type band struct {
	name, edge string
	report.Share
}

func showSpread(ctx context.Context, a *app, asCSV bool) error {
	s, err := call(ctx, a, service.Spread, a.selection())
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(s)
	case asCSV:
		byTokens, byCost := bandsOf(s)
		titles := [][]any{{"by", "band", "runs", "run_share", "cost_usd", "cost_share"}}
		return sheet.Write(a.stdout, slices.Concat(titles, bandCells("tokens", byTokens), bandCells("cost", byCost)))
	case s.Runs == 0:
		a.drawNothing()
		return nil
	}
	byModel, err := a.reports(ctx, a.selection(), service.Paging{}, []string{"model"})
	if err != nil {
		return err
	}
	drawSpread(a.out, s, byModel[0])
	return nil
}

func drawSpread(out *tty.Screen, s *report.Spread, byModel *report.Table) {
	out.Paragraph("", tty.Bold.Sprintf("%s in %s", phrase.SumCost(byModel.Total), english.Count(s.Runs, "run")))
	if s.Runs > 1 && s.Cost > 0 {
		top := "The most expensive run"
		if s.Runs >= 100 {
			top = fmt.Sprintf("The most expensive 1%% (%s)", english.Count(s.Top.Runs, "run"))
		}
		paragraph(out, fmt.Sprintf("%s took %s of the money, %s.", top, english.Percent(s.Top.Cost, s.Cost), s.Top.Cost))
	}
	out.Line()
	drawBands(out, s)
	out.Line()
	footnote(out, "Tokens count cache reads, so a long session is a monster. "+
		"`gasto runs --sort cost` names the most expensive runs. "+phrase.ListPrices)
	drawCaveats(out, byModel)
}

func bandsOf(s *report.Spread) (byTokens, byCost []band) {
	for i, b := range s.Bands {
		edge := "to " + english.Brief(b.MaxTokens)
		if b.MaxTokens == 0 {
			edge = "above " + english.Brief(s.Bands[i-1].MaxTokens)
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
// on one scale. The bands by tokens and by cost share a table, so that their columns line up.
func drawBands(out *tty.Screen, s *report.Spread) {
	byTokens, byCost := bandsOf(s)
	const figuresWidth = 58
	width := min(max((out.Width()-figuresWidth)/2, 4), 20)
	var longest float64
	for _, b := range slices.Concat(byTokens, byCost) {
		longest = max(longest, b.RunShare, b.CostShare)
	}
	table := tty.Table{Columns: []tty.Column{
		{Title: "by tokens", NeverTruncate: true},
		{NeverTruncate: true, DropOrder: 1},
		{Title: "runs", Number: true},
		{Number: true},
		{NeverTruncate: true, DropOrder: 4},
		{Title: "cost", Number: true, DropOrder: 2},
		{Number: true},
		{NeverTruncate: true, DropOrder: 3},
	}}
	add := func(bands []band) {
		for _, b := range bands {
			figures := tty.Plain
			if b.Runs == 0 {
				figures = tty.Dim
			}
			runShare := english.Percent(spend.Money(b.Runs), spend.Money(s.Runs))
			costShare := english.Percent(b.Cost, s.Cost)
			table.Row(
				figures.Of(b.name), tty.Dim.Of(b.edge),
				figures.Of(spend.Commas(b.Runs)), figures.Of(runShare), tty.Dim.Of(tty.Bar(b.RunShare/longest, width)),
				figures.Of(b.Cost.String()), figures.Of(costShare), tty.Accent.Of(tty.Bar(b.CostShare/longest, width)),
			)
		}
	}
	add(byTokens)
	table.Row()
	table.Row(tty.Dim.Of("by cost"))
	add(byCost)
	out.Table(&table)
}
