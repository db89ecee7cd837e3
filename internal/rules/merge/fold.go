package merge

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// fold adds a later report under the same key to what is known.
func fold(known, report *spend.Sighting) {
	switch {
	case report.Span != nil && report.Revision != known.Revision:
		// A span is issued again, whole, when more of its trace has come.
		if report.Revision > known.Revision {
			*known = *report
		}
		return
	case report.Source == spend.Import && report.Revision != known.Revision:
		// A table's row says all of a call, so its correction moves the time and run too.
		if report.Revision > known.Revision {
			labels := report.Labels.Or(known.Labels)
			*known = *report
			known.Labels = labels
		}
		return
	case report.Revision > known.Revision:
		known.Revision = report.Revision
		known.Usage = report.Usage
		known.Quality = report.Quality
		known.Labels = report.Labels.Or(known.Labels)
		known.Billed, known.Service = report.Billed, report.Service.Or(known.Service)
		known.Alias = cmp.Or(report.Alias, known.Alias)
	case report.Revision == known.Revision:
		foldCounts(known, report)
		known.Labels = known.Labels.Or(report.Labels)
		known.Billed = cmp.Or(known.Billed, report.Billed)
	}
	known.Alias = cmp.Or(known.Alias, report.Alias)
	known.RequestID, known.ResponseID = cmp.Or(known.RequestID, report.RequestID), cmp.Or(known.ResponseID, report.ResponseID)
	known.At, known.Born = spend.Earliest(known.At, report.At), spend.Earliest(known.Born, report.Born)
	known.DurationMillis = max(known.DurationMillis, report.DurationMillis)
	foldShape(&known.Shape, &report.Shape)
}

func foldCounts(known, report *spend.Sighting) {
	if report.Usage.Output > known.Usage.Output || known.ClientEstimate == nil {
		known.ClientEstimate = cmp.Or(report.ClientEstimate, known.ClientEstimate)
	}
	known.Usage = known.Usage.Max(report.Usage)
	known.Quality = min(known.Quality, report.Quality)
	known.Service = known.Service.Or(report.Service)
}

func foldShape(known, report *spend.Shape) {
	if len(known.Inputs) == 0 {
		known.Inputs = report.Inputs
	}
	known.Uses = slices.Clip(known.Uses) // the sighting that it came from may share them
	for _, use := range report.Uses {
		known.AddUse(use)
	}
	known.AddAnswer(report.Answer)
	known.Startup = cmp.Or(known.Startup, report.Startup)
	known.CacheMiss = cmp.Or(known.CacheMiss, report.CacheMiss)
	known.Compacted = known.Compacted || report.Compacted
}
