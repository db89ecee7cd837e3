package store

import "github.com/gasto-dev/gasto/internal/spend"

// spansKept is how many of the latest spans are kept, in case more spans of their traces arrive.
const spansKept = 500_000

// TraceProgress counts the spans of a trace.
type TraceProgress struct {
	// Spans counts the spans that have arrived. Placed is what Spans was when the whole
	// trace was last arranged into runs.
	Spans, Placed int64
}

// TracePart is the spans of one trace that arrived together.
type TracePart struct {
	// Trace is a hash of the trace's id and its sender.
	Trace int64
	// Progress includes this part.
	Progress TraceProgress
	Spans    []*spend.Sighting
}

// Progress returns the progress of those traces that have stored spans.
func (tx TraceTable) Progress(workspace string, traces []int64) (map[int64]TraceProgress, error) {
	// Most traces are new, and a long one has many parts. So one query looks only for first parts.
	const firstParts = "SELECT trace FROM trace_parts WHERE workspace = ? AND earlier = 0 AND trace IN"
	known, err := selectColumnIn[int64](tx.Tx, firstParts, traces, workspace)
	if err != nil {
		return nil, err
	}
	progress := map[int64]TraceProgress{}
	for _, trace := range known {
		var latest TraceProgress
		const query = "SELECT spans, placed FROM trace_parts WHERE workspace = ? AND trace = ? ORDER BY earlier DESC LIMIT 1"
		if err := tx.get(query, []any{workspace, trace}, &latest.Spans, &latest.Placed); err != nil {
			return nil, err
		}
		progress[trace] = latest
	}
	return progress, nil
}

// Spans returns the stored spans of traces.
func (tx TraceTable) Spans(workspace string, traces []int64) (map[int64][]*spend.Sighting, error) {
	spans := map[int64][]*spend.Sighting{}
	var trace int64
	var body string
	const query = "SELECT trace, body FROM trace_parts WHERE workspace = ? AND trace IN"
	err := eachIn(tx.Tx, query, traces, []any{&trace, &body}, func() (err error) {
		spans[trace], err = appendSightings(spans[trace], body)
		return err
	}, workspace)
	return spans, err
}

// SaveParts stores parts of traces, and deletes the oldest beyond spansKept.
func (tx TraceTable) SaveParts(workspace string, parts []TracePart) error {
	id, err := tx.nextID("trace_parts")
	if err != nil {
		return err
	}
	if err := tx.exec("DELETE FROM trace_parts WHERE id < ?", id-spansKept); err != nil {
		return err
	}
	var values []any
	for _, part := range parts {
		size := int64(len(part.Spans))
		id += size
		total := part.Progress.Spans
		body := packSightings(part.Spans)
		values = append(values, id, workspace, part.Trace, total-size, total, part.Progress.Placed, body)
	}
	return tx.insertRows("trace_parts", 7, values, "")
}
