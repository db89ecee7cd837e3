package table

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
)

// dialect is how a table is written.
type dialect struct {
	// separator is zero for JSON. documents says that the JSON is whole documents, not JSON Lines.
	separator rune
	documents bool
	// headerLine is the number of the line with the column names, which may follow some titles.
	headerLine int
	// looseQuotes allows a quote inside a cell that is not quoted.
	looseQuotes bool
	format      *Format
}

// Is reports whether a file that starts with head is a table.
func Is(head []byte, mapping *Mapping) bool {
	_, found := detect(head, mapping)
	return found
}

// detect works out a table's dialect from the first bytes of its file.
func detect(start []byte, mapping *Mapping) (d dialect, found bool) {
	head, _ := io.ReadAll(newTextReader(bytes.NewReader(start)).source) // a later read reports any error
	headLines := lines{in: newTextReader(bytes.NewReader(head))}
	firstLine, _, _ := headLines.next() // this fails only if there is no line
	// A row of an array or of an API's page may be alone on a line, and so look like JSON Lines.
	// So if the file starts like a document, try that first.
	startsObject := bytes.HasPrefix(firstLine, []byte("{"))
	documentsFirst := bytes.HasPrefix(firstLine, []byte("[")) || startsObject && !json.Valid(firstLine)
	for _, documents := range [...]bool{documentsFirst, !documentsFirst} {
		if d, found := detectObjects(head, dialect{documents: documents}, mapping); found {
			return d, true
		}
	}
	if !startsObject {
		return findHeader(head, mapping)
	}
	return d, false
}

// detectObjects reads the rows of head as JSON, until they show a known format or an amount.
func detectObjects(head []byte, d dialect, mapping *Mapping) (dialect, bool) {
	cs := newColumns(mapping)
	rows := newObjects(newTextReader(bytes.NewReader(head)), d, cs)
	// A first row with long text may not show its amounts within the head.
	truncated := !d.documents && len(head) >= HeadBytes && !bytes.Contains(head, []byte("\n"))
	r := cs.newRow()
	columnsSeen := 0
	for rows.next(r) == nil {
		isExport := r.cells[detail] != ""
		if len(cs.all) > columnsSeen && !isExport {
			d.format = cs.format()
		}
		columnsSeen = len(cs.all)
		if d.format != nil {
			return d, true
		}
		// A document must have a time, or a client's settings file could be taken for a table.
		dated := !d.documents || r.timeText() != "" || mapping.fixed[timestamp] != ""
		isSpend := r.err == nil && (r.hasAmounts() && dated || isExport)
		if isSpend || truncated && cmp.Or(r.cells...) != "" {
			return d, true
		}
	}
	return d, false
}

// findHeader tries each separator on each of the first lines. It returns the dialect in which a
// line has the columns of a known format. Otherwise it returns the one in which a line has
// the most known columns, if there are at least two.
func findHeader(head []byte, mapping *Mapping) (best dialect, found bool) {
	const titleLines = 50
	mostFields := 1
	number := 0
	for line := range bytes.Lines(head) {
		number++
		if number > titleLines {
			break
		}
		for _, separator := range ",;\t|" {
			d := dialect{separator: separator, headerLine: number}
			loose := dialect{separator: separator, looseQuotes: true}
			names, _ := loose.csvReader(bytes.NewReader(line)).Read() // an unreadable line has no names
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
			if len(fields) > mostFields {
				best = dialect{separator: separator, headerLine: number}
				mostFields = len(fields)
			}
		}
	}
	return best, mostFields > 1
}
