package meter

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// linkRuns keeps in one tree the runs that a call's sources put it in. run is
// the one that the call has gone to.
func (l *ledger) linkRuns(run *store.Run, call *spend.Call) {
	if run.Client != "" {
		l.adopt(run, call)
	}
	if call.Span != nil && call.Sources()&spend.Gateway != 0 {
		l.linkTrace(run, call)
	}
}

// linkTrace puts a trace below the run that its requests named, or else below
// the conversation that its spans name. The calls that only one source saw are
// then in that tree too. A key cannot move a trace that is another's.
func (l *ledger) linkTrace(run *store.Run, call *spend.Call) {
	id, _ := call.SpanIDs()
	trace := l.find(spend.TraceRun(id))
	above := run
	if run.Scope != "" {
		above = l.find(spend.RunKey{Client: run.Client, ID: run.Scope})
	}
	if trace == nil || above == nil || trace.ParentRowID != 0 || slices.Contains(l.lineage(above), trace) {
		return
	}
	for s := range call.Sightings {
		if s.Labels.Get(access.KeyAttribute) == trace.Labels.Get(access.KeyAttribute) {
			trace.Parent, trace.ParentRowID = above.RunKey, above.RowID
		}
	}
}
