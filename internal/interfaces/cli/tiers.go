package cli

import (
	"context"
	"fmt"

	"github.com/gasto-dev/gasto/internal/features/explain"
	"github.com/gasto-dev/gasto/internal/interfaces/phrase"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/service"
	"github.com/gasto-dev/gasto/internal/spend"
)

func showTiers(ctx context.Context, a *app) error {
	return callAndShow(ctx, a, service.Tiers, a.selection(), func(tiers *explain.Tiers) {
		if tiers.Total.Runs == 0 {
			a.drawNothing()
			return
		}
		drawTiers(a.out, tiers)
	})
}

// drawTiers draws the report by tier, with shares and the cost on the top tier.
func drawTiers(out *tty.Screen, tiers *explain.Tiers) {
	table := tty.Table{Columns: []tty.Column{
		{Title: "tier"}, {Title: "calls", Number: true}, {Title: "share", Number: true},
		{Title: "cost", Number: true}, {Title: "share", Number: true}, {Title: "on the top tier", Number: true},
	}}
	add := func(name tty.Span, style tty.Style, row explain.TierRow) {
		table.Row(name, style.Of(spend.Commas(row.Calls)), style.Sprintf("%.0f%%", 100*row.CallShare),
			style.Of(phrase.SumCost(row.Sum)), style.Of(english.Percent(row.Cost, tiers.Total.Cost)),
			style.Of(phrase.Hidden(row.OnTop)))
	}
	for _, row := range tiers.Rows {
		add(valueCell(row.Tier), tty.Plain, row)
	}
	add(tty.Bold.Of("total"), tty.Bold, tiers.Total)
	out.Table(&table)
	out.Line()
	if top := tiers.Total.OnTop; top != nil && *top > tiers.Total.Cost {
		saved := *top - tiers.Total.Cost
		share := english.Percent(saved, *top)
		paragraph(out, fmt.Sprintf("That is %s (%s) less than the same tokens on the top tier.", saved, share))
	}
	footnote(out, "A call has a tier if it passed the gateway while gasto.toml named its model under [tiers.PROVIDER].")
}
