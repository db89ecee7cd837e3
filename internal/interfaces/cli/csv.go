package cli

import (
	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/interfaces/sheet"
)

func addCSVFlag(cmd *cobra.Command, asCSV *bool) {
	cmd.Flags().BoolVar(asCSV, "csv", false, "write CSV")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if *asCSV && cmd.Flags().Changed("json") {
			return usageError("choose one of --csv and --json")
		}
		return nil
	}
}

func (a *app) writeCSV(rows [][]any) error { return sheet.Write(a.stdout, rows) }
