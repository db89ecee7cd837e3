package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
	"github.com/gasto-dev/gasto/internal/interfaces/sheet"
)

func init() { register(exportCommand) }

func exportCommand(a *app) *cobra.Command {
	var asCSV bool
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write every call as CSV or JSON Lines, which import reads back",
		Long: `Writes a row for each call and each hidden remainder, whose costs sum to the
bill, and then a row for each run. It writes CSV, or with --json, JSON Lines.

The last column, gasto_detail, is what ` + "`gasto import`" + ` reads: another gasto then
has the same totals and findings, and this one is left as it is.`,
		Example: `  gasto export > calls.csv
  gasto export --since 2026-12 --where project=shop --json | gzip > shop.jsonl.gz`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return exportCalls(cmd.Context(), a) },
	}
	addCSVFlag(cmd, &asCSV)
	a.addFilterFlags(cmd)
	return cmd
}

func exportCalls(ctx context.Context, a *app) error {
	q, err := a.query(ctx)
	if err != nil {
		return err
	}
	identity, err := a.Sync.Identity(ctx, q.Workspace)
	if err != nil {
		return err
	}
	origin := syncformat.Origin{Identity: identity, Prices: a.Meter.Book().Fingerprint()}
	rows := sheet.NewExporter(a.stdout, a.json, origin)
	if err := a.Reader.Export(ctx, q, rows.Add); err != nil {
		return err
	}
	return rows.Flush()
}
