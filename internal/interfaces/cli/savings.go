package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register((*app).savingsCommand) }

func (a *app) savingsCommand() *cobra.Command {
	return a.reading(&cobra.Command{
		Use:     "savings",
		Short:   "What the gateway's policies have saved",
		Long:    "What the gateway's policies have saved, against the same calls as their callers asked for them.",
		Example: "  gasto savings --since 7d",
	}, a.reportSavings)
}

func (a *app) reportSavings(ctx context.Context, q report.Query) error {
	savings, err := a.answers().Savings(ctx, q)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(savings)
	case len(savings.Rows) == 0 && savings.Shadows == 0:
		a.out.Paragraph("", tty.Plain.Of("No policy has changed a call. `gasto why` suggests some, and `gasto whatif` tries them."))
		return nil
	}
	table := tty.Table{Columns: []tty.Column{
		{Title: "agent"}, {Title: "policy"}, {Title: "calls", Number: true, Spare: 1},
		{Title: "without", Number: true}, {Title: "cost", Number: true}, {Title: "saved", Number: true},
	}}
	dollars := func(amount spend.Money) tty.Span { return tty.Plain.Of(amount.String()) }
	for _, row := range savings.Rows {
		deeds := tty.Plain.Of(row.Policy)
		if row.Policy == "" {
			deeds = tty.Dim.Of("(lost cache)")
		}
		table.Row(valueCell(row.Agent), deeds, tty.Plain.Of(spend.Commas(row.Calls)), dollars(row.Without), dollars(row.Cost), dollars(row.Saving))
	}
	var blank tty.Span
	if savings.Shadows > 0 {
		table.Row(blank, tty.Dim.Of("(shadow runs)"), blank, blank, dollars(savings.Shadows), dollars(-savings.Shadows))
	}
	table.Row(tty.Bold.Of("total"), blank, blank, blank, blank, tty.Bold.Of(savings.Saving.String()))
	a.out.Table(&table)
	a.out.Line()
	a.out.Paragraph("", tty.Dim.Of("Each call is priced again with its whole history, on the model that was asked for, and with the cache that it would have kept. "+
		"That model is taken to answer in as many tokens."))
	return nil
}

// reading makes a command that answers a query, and takes no arguments.
func (a *app) reading(cmd *cobra.Command, answer func(context.Context, report.Query) error) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		q, err := a.query(cmd.Context())
		if err != nil {
			return err
		}
		return answer(cmd.Context(), q)
	}
	a.addFilterFlags(cmd)
	return cmd
}
