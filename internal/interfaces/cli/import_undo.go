package cli

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/gasto-dev/gasto/internal/features/ingest"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/formats/source/table"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/spend"
)

// undone is the JSON of an undo.
type undone struct {
	Tables int         `json:"undone_tables"`
	Rows   int64       `json:"undone_rows"`
	Before spend.Money `json:"cost_before_usd"`
	After  spend.Money `json:"cost_usd"`
}

func (a *app) undoImport(ctx context.Context, paths []string, tables table.Options) error {
	total := func() (spend.Money, error) {
		t, err := a.Reader.Report(ctx, report.Query{Workspace: spend.DefaultWorkspace, Until: math.MaxInt64, Now: time.Now()})
		if err != nil {
			return 0, err
		}
		return t.Total.Cost, nil
	}
	before, err := total()
	if err != nil {
		return err
	}
	result, err := ingest.Undo(ctx, a.Meter, paths, ingest.Options{Workspace: spend.DefaultWorkspace}, tables)
	if err != nil {
		return err
	}
	after, err := total()
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(undone{len(result.Imports), result.Rows, before, after})
	}

	what := english.Count(len(result.Imports), "table")
	if im := result.Imports[0]; len(result.Imports) == 1 {
		what = cmp.Or(table.TitleOf(im.Format), "the table") + " imported on " + time.Unix(0, im.Revision).Format("2 Jan 2006 at 15:04")
	}
	a.out.Paragraph("", tty.Plain.Sprintf("Took back %s: %s. The bill goes from %s to %s.", what, english.Count(result.Rows, "row"), before, after))
	return nil
}
