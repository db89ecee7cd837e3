package meter

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// linkRuns keeps in one tree the runs that a call's sources put it in. run is
// the one that the call has gone to.
func (p *Posting) linkRuns(run *store.Run, call *spend.Call) {
	if run.Client != "" {
		p.adopt(run, call)
	}
	if call.Span != nil && call.Sources()&spend.Gateway != 0 {
		p.linkTrace(run, call)
	}
}

// linkTrace puts a trace below the run that its requests named, or else below
// the conversation that its spans name. The calls that only one source saw are
// then in that tree too. A key cannot move a trace that is another's.
func (p *Posting) linkTrace(run *store.Run, call *spend.Call) {
	id, _ := call.SpanIDs()
	trace := p.FindRun(spend.TraceRun(id))
	above := run
	if run.Scope != "" {
		above = p.FindRun(spend.RunKey{Client: run.Client, ID: run.Scope})
	}
	if trace == nil || above == nil || trace.ParentRowID != 0 || slices.Contains(p.Lineage(above), trace) {
		return
	}
	for s := range call.Sightings {
		if s.Labels.Get(access.KeyAttribute) == trace.Labels.Get(access.KeyAttribute) {
			trace.Parent, trace.ParentRowID = above.RunKey, above.RowID
		}
	}
}

// adopt keeps a call in the tree that its caller declared. When a client's own
// log or telemetry gives the call to a run of the client's, that run's root
// becomes a child of the declared one.
func (p *Posting) adopt(run *store.Run, call *spend.Call) {
	for i := range call.Merged {
		s := &call.Merged[i]
		if s.Source&(spend.Gateway|spend.API) == 0 || s.Run.Client != "" || s.Run == run.RunKey || s.Run.ID == s.Key {
			continue
		}
		line := p.Lineage(run)
		declared := p.FindRun(s.Run)
		if root := line[len(line)-1]; declared != nil && !root.Managed && !slices.Contains(p.Lineage(declared), root) {
			root.Parent, root.ParentRowID = declared.RunKey, declared.RowID
		}
	}
}
