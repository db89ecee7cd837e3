package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/service"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register(pricesCommand) }

func pricesCommand(a *app) *cobra.Command {
	cmd := queryCommand(a, &cobra.Command{
		Use:   "prices [MODEL...]",
		Short: "Show each model's rates and where they came from, or change them",
		Long: `Shows the rates that your calls were priced at, and where each came from. With
MODEL, shows today's rates for that model. Any change reprices all history.`,
		Example: `  gasto prices
  gasto prices set claude-opus-5-6 --input 4 --output 20
  gasto prices discount 15 --provider anthropic`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, models []string) error {
		request := service.PricesRequest{Filter: a.selection(), Models: models}
		return callAndShow(ctx, a, service.Prices, request, func(p report.Prices) { drawPrices(a.out, p) })
	})
	cmd.AddCommand(setPriceCommand(a), unsetPriceCommand(a), discountCommand(a), loadCatalogueCommand(a))
	return cmd
}

func drawPrices(out *tty.Screen, prices report.Prices) {
	if len(prices.Prices) == 0 {
		paragraph(out, "No calls to price. `gasto prices MODEL` shows any model's rates.")
	} else {
		drawRates(out, prices.Prices)
	}
	drawUnknown(out, prices.Unknown)
	c := prices.Catalogue
	footnote(out, strings.TrimSpace("Catalogue: "+c.Name+" "+c.Version)+", "+c.Date+". "+c.Credit)
}

func drawRates(out *tty.Screen, prices []report.Price) {
	table := tty.Table{Columns: []tty.Column{
		{Title: "model"},
		{Title: "since", NeverTruncate: true, DropOrder: 3},
		{Title: "input", Number: true},
		{Title: "output", Number: true},
		{Title: "read", Number: true, DropOrder: 1},
		{Title: "write", Number: true, DropOrder: 2},
		{Title: "write 1h", Number: true, DropOrder: 4},
		{Title: "from"},
	}}
	var notes []string
	for _, p := range prices {
		row := []tty.Span{valueCell(p.Model), {}, {}, {}, {}, {}, {}, priceOrigin(p)}
		if !p.Since.IsZero() {
			row[1] = tty.Plain.Of(p.Since.Format(time.DateOnly))
		}
		if r := p.Rates; r != nil {
			for i, rate := range []spend.Money{r.Input, r.Output, r.CacheRead, r.CacheWrite5m, r.CacheWrite1h} {
				row[2+i] = tty.Plain.Of(rate.Decimal())
			}
		}
		table.Row(row...)
		if note := priceNote(p); note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	out.Table(&table)
	out.Line()
	footnote(out, "Dollars for a million tokens; read and write are the cache's.")
	for _, note := range notes {
		footnote(out, note)
	}
}

func drawUnknown(out *tty.Screen, unknown []report.Unknown) {
	if len(unknown) == 0 {
		return
	}
	table := tty.Table{Columns: []tty.Column{
		{Title: "not priced"}, {Title: "model"}, {Title: "calls", Number: true}, {Title: "estimated", Number: true},
	}}
	for _, u := range unknown {
		table.Row(tty.Warning.Of(u.Name), valueCell(u.Model), number(u.Calls), dollars(u.Cost))
	}
	out.Line()
	out.Table(&table)
	out.Line()
	footnote(out, "gasto does not know what these add to a bill, so the cost of their calls is an estimate.")
}

func priceOrigin(p report.Price) tty.Span {
	switch p.Source {
	case spend.FamilyEstimate.String():
		return tty.Warning.Of("~ as " + p.Entry)
	case spend.UserPrice.String():
		return tty.Plain.Of("your price")
	case spend.Catalogue.String():
		return tty.Plain.Of(p.Source)
	}
	return tty.Warning.Of(p.Source)
}

// priceNote says what the rates in the table leave out.
func priceNote(p report.Price) string {
	var parts []string
	if p.Source == spend.FamilyEstimate.String() && price.Canonical(p.Model) == price.Canonical(p.Entry) {
		parts = append(parts, "estimated, since its fee for a request varies")
	} else if p.Source == spend.FamilyEstimate.String() {
		parts = append(parts, "not in the catalogue, so estimated as "+p.Entry)
	}
	if long := p.LongContext; long != nil {
		parts = append(parts, "input "+long.Input.Decimal()+" and output "+long.Output.Decimal()+
			" for a prompt above "+english.Brief(p.LongContextAbove)+" tokens")
	}
	if r := p.Rates; r != nil {
		if r.Image != 0 {
			parts = append(parts, "image "+r.Image.Decimal()+" for one")
		}
		if r.Requests != 0 {
			parts = append(parts, "requests "+r.Requests.Decimal()+" for a thousand")
		}
		for rate, amount := range r.Other.All {
			parts = append(parts, strings.ReplaceAll(rate.Name, "_", " ")+" "+amount.Decimal()+" for "+rate.Per)
		}
	}
	if p.Discount != 0 {
		parts = append(parts, "less your discount of "+p.Discount.String())
	}
	if parts == nil {
		return ""
	}
	return cmp.Or(p.Model, "(none)") + ": " + strings.Join(parts, "; ") + "."
}
