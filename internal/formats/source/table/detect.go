package table

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
)

// dialect is how a table is written.
type dialect struct {
	// separator is zero for JSON, and documents says that this is not JSON Lines.
	separator rune
	documents bool
	// headerLine is where the columns are named, below any titles.
	headerLine int
	// looseQuotes lets a quote stand inside a cell that is not quoted.
	looseQuotes bool
	format      *Format
}

// Is reports whether a file that starts with head is a table.
func Is(head []byte, mapping *Mapping) bool {
	_, found := detect(head, mapping)
	return found
}

// detect tells a table's dialect from the first bytes of its file.
func detect(start []byte, mapping *Mapping) (d dialect, found bool) {
	head, _ := io.ReadAll(newText(bytes.NewReader(start)).source)          // a fault is met again by whoever reads on
	firstLine, _, _ := (&lines{in: newText(bytes.NewReader(head))}).next() // there may be none
	// The last row of an array, or of a page, may stand on a line like a row of JSON Lines.
	documentsFirst := bytes.HasPrefix(firstLine, []byte("[")) || bytes.HasPrefix(firstLine, []byte("{")) && !json.Valid(firstLine)
	for _, documents := range [...]bool{documentsFirst, !documentsFirst} {
		if d, found := detectObjects(head, dialect{documents: documents}, mapping); found {
			return d, true
		}
	}
	if !bytes.HasPrefix(firstLine, []byte("{")) {
		return findHeader(head, mapping)
	}
	return d, false
}

// detectObjects reads the rows of head as JSON, until they show a format or an amount.
func detectObjects(head []byte, d dialect, mapping *Mapping) (dialect, bool) {
	cs := newColumns(mapping)
	rows := newObjects(newText(bytes.NewReader(head)), d, cs)
	// A first row with much text may not show its amounts within the head.
	cutShort := !d.documents && len(head) >= HeadBytes && !bytes.Contains(head, []byte("\n"))
	for r, met := cs.newRow(), 0; rows.next(r) == nil; met = len(cs.all) {
		if len(cs.all) > met && r.cells[detail] == "" {
			d.format = cs.format()
		}
		if d.format != nil {
			return d, true
		}
		dated := !d.documents || r.when() != "" || mapping.fixed[timestamp] != "" // a client's settings are a document too
		if r.fault == nil && (r.hasAmounts() && dated || r.cells[detail] != "") || cutShort && cmp.Or(r.cells...) != "" {
			return d, true
		}
	}
	return d, false
}

// findHeader returns the dialect in which one of the first lines names a format's
// columns, or else the most known columns, if that is at least two.
func findHeader(head []byte, mapping *Mapping) (best dialect, found bool) {
	const titleLines = 50
	most, number := 1, 0
	for line := range bytes.Lines(head) {
		number++
		if number > titleLines {
			break
		}
		for _, separator := range ",;\t|" {
			d := dialect{separator: separator, headerLine: number}
			loose := dialect{separator: separator, looseQuotes: true}
			names, _ := loose.csvReader(bytes.NewReader(line)).Read() // a line that cannot be read names nothing
			cs := newColumns(mapping)
			fields := map[field]bool{}
			for _, name := range names {
				if c := cs.named(name); c.known {
					fields[c.field] = true
				}
			}
			d.format = cs.format()
			if cs.hasColumn("message") && bytes.Contains(head, []byte("ModelInvocationLog")) {
				d.format = bedrockLog // as CloudWatch's Logs Insights exports it
			}
			if d.format != nil && len(names) > 1 && !fields[detail] {
				return d, true
			}
			if len(fields) > most {
				best = dialect{separator: separator, headerLine: number}
				most = len(fields)
			}
		}
	}
	return best, most > 1
}
