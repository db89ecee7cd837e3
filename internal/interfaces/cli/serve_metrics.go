package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/interfaces/export"
	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/spend"
)

// metricsPart serves /metrics, and writes EMF if it is asked to.
func metricsPart(a *app, cmd *cobra.Command) mount {
	var o export.Options
	flags := cmd.Flags()
	emf := flags.Bool("emf", false, "write metrics to standard output, as CloudWatch EMF lines")
	flags.StringSliceVar(&o.By, "metrics-by", export.DefaultDimensions(), "the `dimensions` of the metrics")
	flags.IntVar(&o.MaxSeries, "max-series", export.DefaultMaxSeries,
		"the `number` of their combinations in a workspace, beyond which spend counts as \"other\"")
	return func(ctx context.Context, s *server.Server) error {
		for i := range o.By {
			o.By[i] = strings.TrimSpace(o.By[i])
		}
		err := o.Check()
		if refused, ok := errors.AsType[export.UnboundedError](err); ok {
			return usageError("%w.\n%s\nUse `gasto report --by %s` instead. "+
				"EMF lines have the run and the user in their body, for Logs Insights.",
				err, metricsCostText(ctx, a, o.By, refused.Dimension), refused.Dimension)
		} else if err != nil {
			return exitError{exitUsage, err}
		}
		var lines io.Writer
		if *emf { // all else, such as a first start's key, goes to standard error
			lines = os.Stdout
			a.stdout = bufio.NewWriter(os.Stderr)
		}
		export.Mount(s, o, lines)
		return nil
	}
}

// metricsCostText says what metrics by these dimensions would cost.
func metricsCostText(ctx context.Context, a *app, by []string, refused string) string {
	const example = 1000
	metrics, cost := export.MonthlyCost(example)
	price := fmt.Sprintf("At CloudWatch, every %s values of %s would make %s metrics for each model, "+
		"and cost up to %s a month.", spend.Commas(example), refused, spend.Commas(metrics), cost)

	// If the bill cannot be read, the example is enough.
	q, _ := report.Filter{Since: "30d"}.Query(spend.DefaultWorkspace, time.Now())
	if table, err := a.Reader.Report(ctx, q, by...); err == nil && len(table.Rows) > 0 {
		metrics, cost = export.MonthlyCost(int64(len(table.Rows)))
		price += fmt.Sprintf("\nYour last 30 days would have made %s metrics, at up to %s.", spend.Commas(metrics), cost)
	}
	return price
}
