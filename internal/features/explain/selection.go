package explain

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// runToDiagnose is a run to be examined.
type runToDiagnose struct {
	run *store.Run
	// counts tells the calls that the query selects, and is nil if that is all.
	counts func(*spend.Call) bool

	subject *diagnose.Subject
	profile *diagnose.Profile
}

// runsToDiagnose returns the runs that have calls which the query selects, in the order
// in which they are stored, and so read fastest. The rest of their calls do not
// count, but tell what those were made of.
func (x *examination) runsToDiagnose() (patients []*runToDiagnose, err error) {
	if x.Narrows() {
		return x.runsToDiagnoseWith(func(*report.Line) bool { return true })
	}
	var all []*store.Run
	err = x.Tx.EachRuns(x.Workspace, func(runs []*store.Run) error {
		all = append(all, runs...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, run := range all {
		if run.Totals != (spend.Totals{}) {
			patients = append(patients, &runToDiagnose{run: run})
		}
	}
	return patients, x.LoadAncestors(all)
}

// runsToDiagnoseWith returns those of the patients that have a line of concern.
func (x *examination) runsToDiagnoseWith(concerns func(*report.Line) bool) (patients []*runToDiagnose, err error) {
	var selected report.ByRun[spend.Totals]
	var concerned, partly report.ByRun[bool]
	err = x.Scan(nil, func(l *report.Line) {
		selected.At(l.Run.RowID).Add(l.Totals)
		if concerns(l) {
			*concerned.At(l.Run.RowID) = true
		}
	})
	anyPartly := false
	for rowID := range concerned.All() {
		run := x.LoadRun(rowID)
		patients = append(patients, &runToDiagnose{run: run})
		if *selected.At(rowID) != run.Totals {
			*partly.At(rowID), anyPartly = true, true
		}
	}
	slices.Reverse(patients)
	if err != nil || !anyPartly {
		return patients, cmp.Or(err, x.Index.Err())
	}

	lines, err := x.LinesWhere(func(l *report.Line) bool { return *partly.At(l.Run.RowID) })
	linesOf := map[*store.Run][]*report.Line{}
	for i := range lines {
		linesOf[lines[i].Run] = append(linesOf[lines[i].Run], &lines[i])
	}
	for _, p := range patients {
		if own := linesOf[p.run]; own != nil {
			p.counts = x.callsIn(own)
		}
	}
	return patients, err
}

// callsIn returns what tells the calls that some lines of one run sum.
func (x *examination) callsIn(lines []*report.Line) func(*spend.Call) bool {
	byQuarter := map[spend.Instant][]*report.Line{}
	for _, l := range lines {
		byQuarter[l.Quarter] = append(byQuarter[l.Quarter], l)
	}
	return func(c *spend.Call) bool {
		if c.At < x.Since || c.At >= x.Until {
			return false
		}
		for _, l := range byQuarter[c.At.Truncate(store.Quarter)] {
			if c.Labels == *l.Labels && c.Sources() == l.Sources {
				return true
			}
		}
		return false
	}
}

// eachPacked visits the calls of each patient in turn.
func (x *examination) eachPacked(patients []*runToDiagnose, visit func(*runToDiagnose, store.PackedCalls) error) error {
	runs := make([]*store.Run, len(patients))
	for i, p := range patients {
		runs[i] = p.run
	}
	return x.Tx.EachPackedCalls(runs, func(i int, packed store.PackedCalls) error { return visit(patients[i], packed) })
}
