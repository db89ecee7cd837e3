package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/gasto-dev/gasto/internal/features/ingest"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/formats/source/table"
	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/spend"
)

// undoResult is the JSON of an undo.
type undoResult struct {
	Tables int         `json:"undone_tables"`
	Rows   int64       `json:"undone_rows"`
	Before spend.Money `json:"cost_before_usd"`
	After  spend.Money `json:"cost_usd"`
}

func undoImport(ctx context.Context, a *app, paths []string, tables table.Options) error {
	before, err := totalCost(ctx, a)
	if err != nil {
		return err
	}
	result, err := ingest.Undo(ctx, a.Meter, paths, ingest.Options{Workspace: spend.DefaultWorkspace}, tables)
	if err != nil {
		return err
	}
	after, err := totalCost(ctx, a)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(undoResult{len(result.Imports), result.Rows, before, after})
	}

	what := english.Count(len(result.Imports), "table")
	if im := result.Imports[0]; len(result.Imports) == 1 {
		when := time.Unix(0, im.Revision).Format("2 Jan 2006 at 15:04")
		what = cmp.Or(table.TitleOf(im.Format), "the table") + " imported on " + when
	}
	a.warnsOfDamage = true // The rows in a damaged block stay in the bill.
	rows := english.Count(result.Rows, "row")
	paragraph(a.out, fmt.Sprintf("Took back %s: %s. The bill goes from %s to %s.", what, rows, before, after))
	return nil
}

// totalCost returns the cost of the default workspace's whole history.
func totalCost(ctx context.Context, a *app) (spend.Money, error) {
	q := report.Query{Workspace: spend.DefaultWorkspace, Until: math.MaxInt64, Now: time.Now()}
	t, err := a.Reader.Report(ctx, q)
	if err != nil {
		return 0, err
	}
	return t.Total.Cost, nil
}
