package remote

import (
	"context"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/service"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Reports returns the totals by each of some groupings, with one page of the first.
// A local reader does this in one scan, and a server takes a request for each grouping.
func (c Client) Reports(
	ctx context.Context, filter service.Filter, page service.Paging, groupings ...[]string,
) (tables []*report.Table, err error) {
	for _, by := range groupings {
		// The names go as one value, since a server takes an empty first value for none.
		request := service.ReportRequest{Filter: filter, Paging: page, By: []string{strings.Join(by, ",")}}
		table, err := Call(ctx, c, service.Report, request)
		if err != nil {
			return nil, err
		}
		if table == nil {
			return nil, errNotGasto
		}
		table.By = by
		if len(by) == 0 { // the API then groups by day
			table.Rows = []report.Row{{Sum: table.Total}}
			table.RowCount = 1
		}
		for _, row := range table.Rows {
			if len(row.Values) != len(by) {
				return nil, errNotGasto
			}
		}
		tables = append(tables, table)
		page = service.Paging{}
	}
	return tables, nil
}

// CancelRunByPrefix finds the run whose id begins with a prefix, and cancels it.
func (c Client) CancelRunByPrefix(ctx context.Context, prefix, message string) (ledger.Standing, error) {
	anyZone := service.Filter{Zone: "UTC"} // a server may not know this machine's zone
	tree, err := Call(ctx, c, service.GetRunTree, service.RunRequest{Filter: anyZone, Run: prefix})
	if err != nil {
		return ledger.Standing{}, err
	}
	if len(tree.Runs) == 0 {
		return ledger.Standing{}, errNotGasto
	}
	request := service.ForRun[*service.CancelBody]{Run: tree.Runs[0].ID, Body: &service.CancelBody{Message: message}}
	return Call(ctx, c, service.CancelRun, request)
}

// DismissAlerts dismisses the alerts that have these keys, one at a time.
func (c Client) DismissAlerts(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		alert := spend.Alert{Key: key}
		if _, err := Call(ctx, c, service.DismissAlert, service.AlertID{ID: alert.ID()}); err != nil {
			return err
		}
	}
	return nil
}
