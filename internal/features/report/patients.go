package report

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// patient is a run to be examined.
type patient struct {
	run *store.Run
	// counts tells the calls that the query selects, and is nil if that is all.
	counts func(*spend.Call) bool

	subject *diagnose.Subject
	profile *diagnose.Profile
}

// patients returns the runs that have calls which the query selects, in the order
// in which they are stored, and so read fastest. The rest of their calls do not
// count, but tell what those were made of.
func (v *view) patients() (patients []*patient, err error) {
	if v.narrows() {
		return v.patientsWith(func(*line) bool { return true })
	}
	var all []*store.Run
	err = v.tx.EachRuns(v.Workspace, func(runs []*store.Run) error {
		all = append(all, runs...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, run := range all {
		if run.Totals != (spend.Totals{}) {
			patients = append(patients, &patient{run: run})
		}
	}
	return patients, v.meet(all)
}

// patientsWith returns those of the patients that have a line of concern.
func (v *view) patientsWith(concerns func(*line) bool) (patients []*patient, err error) {
	var selected byRun[spend.Totals]
	var concerned, partly byRun[bool]
	err = v.scan(nil, func(l *line) {
		selected.at(l.run.RowID).Add(l.totals)
		if concerns(l) {
			*concerned.at(l.run.RowID) = true
		}
	})
	anyPartly := false
	for rowID := range concerned.all() {
		run := v.whole(rowID)
		patients = append(patients, &patient{run: run})
		if *selected.at(rowID) != run.Totals {
			*partly.at(rowID), anyPartly = true, true
		}
	}
	slices.Reverse(patients)
	if err != nil || !anyPartly {
		return patients, cmp.Or(err, v.index.Err())
	}

	lines, err := v.linesThat(func(l *line) bool { return *partly.at(l.run.RowID) })
	linesOf := map[*store.Run][]*line{}
	for i := range lines {
		linesOf[lines[i].run] = append(linesOf[lines[i].run], &lines[i])
	}
	for _, p := range patients {
		if own := linesOf[p.run]; own != nil {
			p.counts = v.callsIn(own)
		}
	}
	return patients, err
}

// callsIn returns what tells the calls that some lines of one run sum.
func (v *view) callsIn(lines []*line) func(*spend.Call) bool {
	byQuarter := map[spend.Instant][]*line{}
	for _, l := range lines {
		byQuarter[l.quarter] = append(byQuarter[l.quarter], l)
	}
	return func(c *spend.Call) bool {
		if c.At < v.Since || c.At >= v.Until {
			return false
		}
		for _, l := range byQuarter[c.At.Truncate(store.Quarter)] {
			if c.Labels == *l.labels && c.Sources() == l.sources {
				return true
			}
		}
		return false
	}
}

// eachPacked visits the calls of each patient in turn.
func (v *view) eachPacked(patients []*patient, visit func(*patient, store.PackedCalls) error) error {
	runs := make([]*store.Run, len(patients))
	for i, p := range patients {
		runs[i] = p.run
	}
	return v.tx.EachPackedCalls(runs, func(i int, packed store.PackedCalls) error { return visit(patients[i], packed) })
}
