package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/sheet"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() { register((*app).reportCommand) }

func (a *app) reportCommand() *cobra.Command {
	var by []string
	var asCSV, unit bool
	var page report.Page
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Totals, by day or by any other dimensions",
		Long: "Totals, by day and for all time unless told.\n\nThe dimensions are:\n  " +
			strings.Join(tty.Wrap(report.Dimensions(), " ", 72), "\n  "),
		Example: `  gasto report --by month,model
  gasto report --by project --since 7d --where client=codex
  gasto report --by block --since today --csv
  gasto report --by run --limit 20
  gasto report --unit --since 2026-12 --until 2026-12`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if page.Limit < 0 || page.Offset < 0 {
				return usageError("--limit and --offset take a number of rows")
			}
			q, err := a.query(cmd.Context())
			if err != nil {
				return err
			} else if unit {
				return a.reportUnitCosts(cmd.Context(), q)
			}
			for i := range by {
				by[i] = strings.TrimSpace(by[i])
			}
			if slices.Equal(by, []string{"tier"}) && page == (report.Page{}) && !asCSV {
				return a.reportTiers(cmd.Context(), q)
			}
			tables, err := a.answers().PagedReports(cmd.Context(), q, page, by, []string{"model"})
			switch {
			case err != nil:
				return err
			case a.json:
				return a.writeJSON(tables[0])
			case asCSV:
				return a.writeCSV(sheet.Report(tables[0]))
			}
			a.drawReport(tables[0], tables[1])
			return nil
		},
	}
	cmd.Flags().StringSliceVar(&by, "by", []string{"day"}, "the `dimensions` to group by, with commas between them")
	complete(cmd, "by", completeDimensions)
	cmd.Flags().IntVar(&page.Limit, "limit", 0, "show at most `N` rows; the total is still that of all")
	cmd.Flags().IntVar(&page.Offset, "offset", 0, "leave out the first `N` rows")
	addCSVFlag(cmd, &asCSV)
	a.addFilterFlags(cmd)
	cmd.Flags().BoolVar(&unit, "unit", false, "the whole bill, with fixed costs and seats, and the cost per user and per finished run")
	for _, other := range []string{"by", "csv", "limit", "offset"} {
		cmd.MarkFlagsMutuallyExclusive("unit", other)
	}
	return cmd
}

func (a *app) drawReport(t, byModel *report.Table) {
	if t.Total.Runs == 0 {
		a.drawNothing()
		return
	}
	var table tty.Table
	for _, name := range t.By {
		table.Columns = append(table.Columns, tty.Column{Title: name})
	}
	table.Columns = append(table.Columns,
		tty.Column{Title: "calls", Number: true, Spare: 1},
		tty.Column{Title: "input", Number: true, Spare: 5},
		tty.Column{Title: "cache read", Number: true, Spare: 4},
		tty.Column{Title: "cache write", Number: true, Spare: 6},
		tty.Column{Title: "output", Number: true, Spare: 3},
		tty.Column{Title: "hidden", Number: true, Spare: 2},
		tty.Column{Title: "cost", Number: true},
		tty.Column{Exact: true, Spare: 7},
	)
	add := func(row []tty.Span, style tty.Style, sum report.Sum, bar string) {
		tokens := sum.Tokens
		for _, text := range []string{
			spend.Commas(sum.Calls), brief(tokens.Input), brief(tokens.CacheRead), brief(tokens.CacheWrite),
			brief(tokens.Output), hiddenText(sum.Hidden), sumCost(sum),
		} {
			row = append(row, style.Of(text))
		}
		table.Row(append(row, tty.Accent.Of(bar))...)
	}

	var most spend.Money
	for _, row := range t.Rows {
		most = max(most, row.Cost)
	}
	for _, row := range t.Rows {
		var values []tty.Span
		for _, value := range row.Values {
			values = append(values, valueCell(value))
		}
		add(values, tty.Plain, row.Sum, tty.Bar(row.Cost.USD()/most.USD(), 10))
	}
	if len(t.By) > 0 {
		total := make([]tty.Span, len(t.By))
		total[0] = tty.Bold.Of("total")
		add(total, tty.Bold, t.Total, "")
	}
	a.out.Table(&table)

	a.out.Line()
	if len(t.Rows) < t.RowCount {
		a.out.Paragraph("", tty.Dim.Sprintf("%d of %s; the total is that of all.", len(t.Rows), count(int64(t.RowCount), "row")))
	}
	a.out.Paragraph("", tty.Dim.Of(listPrices))
	a.out.Paragraph("", tty.Dim.Of(hiddenSentence(t.Total)))
	a.caveats(byModel)
}
