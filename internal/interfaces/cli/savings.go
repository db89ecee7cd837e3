package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/explain"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/service"
)

func init() { register(savingsCommand) }

func savingsCommand(a *app) *cobra.Command {
	return queryCommand(a, &cobra.Command{
		Use:     "savings",
		Short:   "What the gateway's policies have saved",
		Long:    "What the gateway's policies have saved, against the same calls as their callers asked for them.",
		Example: "  gasto savings --since 7d",
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, _ []string) error {
		return callAndShow(ctx, a, service.Savings, a.selection(), func(s *explain.Savings) { drawSavings(a.out, s) })
	})
}

func drawSavings(out *tty.Screen, savings *explain.Savings) {
	if len(savings.Rows) == 0 && savings.Shadows == 0 {
		paragraph(out, "No policy has changed a call. `gasto why` suggests some, and `gasto whatif` tries them.")
		return
	}
	table := tty.Table{Columns: []tty.Column{
		{Title: "agent"}, {Title: "policy"}, {Title: "calls", Number: true, DropOrder: 1},
		{Title: "without", Number: true}, {Title: "cost", Number: true}, {Title: "saved", Number: true},
	}}
	for _, row := range savings.Rows {
		name := tty.Plain.Of(row.Policy)
		if row.Policy == "" {
			name = tty.Dim.Of("(lost cache)")
		}
		table.Row(valueCell(row.Agent), name, number(row.Calls),
			dollars(row.Without), dollars(row.Cost), dollars(row.Saving))
	}
	var blank tty.Span
	if savings.Shadows > 0 {
		table.Row(blank, tty.Dim.Of("(shadow runs)"), blank, blank, dollars(savings.Shadows), dollars(-savings.Shadows))
	}
	table.Row(tty.Bold.Of("total"), blank, blank, blank, blank, tty.Bold.Of(savings.Saving.String()))
	out.Table(&table)
	out.Line()
	footnote(out, "Each call is priced again with its whole history, on the model that was asked for, "+
		"and with the cache that it would have kept. That model is taken to answer in as many tokens.")
}
