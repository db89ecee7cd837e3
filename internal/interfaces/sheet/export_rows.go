package sheet

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	exportTime = "2006-01-02T15:04:05.000Z"
	// usualRowBytes is a little more than most rows take.
	usualRowBytes = 800

	// A row has names, then amounts, then the source of its price, and its detail.
	// Only JSON has the rarer counts after that, as the columns of CSV are fixed.
	firstAmount = 7 + len(spend.Labels{})
	priceCell   = firstAmount + 9
	detailCell  = priceCell + 1
	usageCell   = priceCell + 2
)

type exportRow [usageCell + 1]string

func exportTitles() exportRow {
	titles := []string{"kind", "id", "run_id", "parent_run_id", "timestamp", "trigger", "source"}
	for d := range (spend.Labels{}) {
		titles = append(titles, spend.Dim(d).String())
	}
	return exportRow(append(titles,
		"input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "web_searches", "images",
		"cost_usd", "hidden_usd", "estimated_usd", "price", syncformat.DetailColumn, "usage_detail"))
}

func isName(cell int) bool { return cell < firstAmount || cell == priceCell }

// exportForm is how an export's rows are written.
type exportForm struct {
	asJSON bool
	origin syncformat.Origin
	titles exportRow
}

func (f *exportForm) encode(batch []report.Exported, first bool) ([]byte, error) {
	out := bytes.NewBuffer(make([]byte, 0, len(batch)*usualRowBytes))
	table := csv.NewWriter(out)
	if first && !f.asJSON {
		_ = table.Write(f.titles[:usageCell]) // a buffer takes everything
	}
	for _, x := range batch {
		var row exportRow
		if err := f.fill(&row, x); err != nil {
			return nil, err
		}
		if f.asJSON {
			f.writeObject(out, &row)
			continue
		}
		for i, cell := range row {
			if isName(i) {
				row[i] = inert(cell)
			}
		}
		_ = table.Write(row[:usageCell])
	}
	table.Flush()
	return out.Bytes(), nil
}

func (f *exportForm) fill(row *exportRow, x report.Exported) error {
	var batch spend.Batch
	var origin syncformat.Origin
	if call, cells := x.Call, row[:0]; call != nil {
		batch.Sightings = slices.Collect(call.Sightings)
		kind := [...]string{"call", "totals", "hidden", "statement"}[call.Kind]
		labels := call.Labels.Within(&x.Run.Labels)
		cells = append(cells, kind, call.Key, x.Run.ID, x.Run.Parent.ID, timeCell(call.At), string(x.Run.Trigger), call.Sources().String())
		copy(row[len(cells):], labels[:])
		fillAmounts(row, call)
	} else {
		batch = spend.Batch{Runs: []spend.Run{*x.Run}, Snapshots: x.Snapshots}
		origin = f.origin
		cells = append(cells, "run", "", x.Run.ID, x.Run.Parent.ID, timeCell(x.Run.Started), string(x.Run.Trigger), "")
		copy(row[len(cells):], x.Run.Labels[:])
	}
	detail, err := syncformat.Detail(batch, origin, x.Cut)
	row[detailCell] = string(detail)
	return err
}

func timeCell(at spend.Instant) string {
	if at == 0 {
		return ""
	}
	return at.Time().Format(exportTime)
}

// fillAmounts leaves the cost of an unpriced call empty, since unknown is not zero.
func fillAmounts(row *exportRow, call *spend.Call) {
	t, u := call.Totals(), &call.Usage
	counts := [...]int64{u.Input, u.CacheRead, u.CacheWrite(), u.Output, u.WebSearches, u.Images}
	for i, count := range counts {
		row[firstAmount+i] = strconv.FormatInt(count, 10)
	}
	if u.Detail != "" {
		named, _ := u.Detail.MarshalJSON() // which cannot fail
		row[usageCell] = string(named)
	}
	row[priceCell] = call.Basis.String()
	if call.Basis != spend.Unpriced {
		copy(row[firstAmount+len(counts):], []string{t.Cost.Decimal(), t.Hidden.Decimal(), t.Estimated.Decimal()})
	}
}

// writeObject leaves out the cells that are empty.
func (f *exportForm) writeObject(out *bytes.Buffer, row *exportRow) {
	opening := `{"`
	for i, cell := range row {
		if cell == "" {
			continue
		}
		out.WriteString(opening)
		out.WriteString(f.titles[i])
		out.WriteString(`":`)
		opening = `,"`
		if isName(i) {
			quoted, _ := json.Marshal(cell) // a string has no way to fail
			out.Write(quoted)
		} else {
			out.WriteString(cell)
		}
	}
	out.WriteString("}\n")
}
