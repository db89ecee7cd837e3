package ledger

import (
	"cmp"
	"context"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// StopReasons returns, for each run, why it may not go on, or nil. It only reads.
func (r Runs) StopReasons(ctx context.Context, workspace string, runs ...spend.RunKey) ([]*limit.Refusal, error) {
	refusals := make([]*limit.Refusal, len(runs))
	return refusals, r.ledger.db.Read(ctx, func(tx *store.Tx) error {
		p := r.ledger.begin(tx, workspace, nil)
		lineages := newShortLineages(p.Run, p.effectOf)
		for i, key := range runs {
			if run := p.FindRun(key); run != nil {
				lineage := lineages.of(run)
				denied, _ := p.checkLineage(lineage.runs, activity{omittedAncestors: lineage.omitted})
				refusals[i] = denied.Refusal
			}
		}
		return p.Err
	})
}

// effect is all that checkLineage takes from one ancestor, other than its name and figures.
// Of two ancestors with the same effect, only the nearer can be the reason for a refusal.
type effect struct {
	limits         limit.Inherited
	halted, funded bool
	// exceeded is the limit that the run is over without one more call, and with it.
	exceeded [2]limit.Kind
	// capped says that the run has a limit on cost. left and free are then the signs
	// of what remains of it, before and after its reserves.
	capped     bool
	left, free int
}

func (p *posting) effectOf(run *store.Run) effect {
	alone := []*store.Run{run}
	limits := p.limits(alone)
	control := p.control(run)
	e := effect{
		limits: limits[0].Inherited(),
		halted: control.Stopped != nil || run.Declared && run.State == spend.Cancelled,
		funded: control.Reserve > 0,
	}
	for calls := range e.exceeded {
		if denied := p.overOwnLimit(run, limits, int64(calls)); denied.Refusal != nil {
			e.exceeded[calls] = denied.Limit
		}
	}
	for _, c := range p.runCaps(alone) {
		if c.Limit == unlimited {
			continue
		}
		p.accountsOf(&c).fill(&c.Cap)
		left := c.Limit - c.Spent - c.Unconfirmed
		e.capped = true
		e.left = cmp.Compare(left, 0)
		e.free = cmp.Compare(left, c.Reserved)
	}
	return e
}

// shortLineages gives the lineages of many runs, without each ancestor that has the same
// effect as a nearer run. So a whole chain is judged in linear time, however deep it is.
type shortLineages[Effect comparable] struct {
	runByRowID func(int64) *store.Run
	effectOf   func(*store.Run) Effect
	known      map[int64]shortLineage[Effect]
}

// shortLineage has a run first and its root last, and the effect of each.
type shortLineage[Effect comparable] struct {
	runs    []*store.Run
	effects []Effect
	omitted int64
}

func newShortLineages[Effect comparable](
	runByRowID func(int64) *store.Run, effectOf func(*store.Run) Effect,
) shortLineages[Effect] {
	return shortLineages[Effect]{runByRowID, effectOf, map[int64]shortLineage[Effect]{}}
}

func (s shortLineages[Effect]) of(run *store.Run) shortLineage[Effect] {
	if lineage, found := s.known[run.RowID]; found {
		return lineage
	}
	own := s.effectOf(run)
	lineage := shortLineage[Effect]{runs: []*store.Run{run}, effects: []Effect{own}}
	s.known[run.RowID] = lineage // ends the recursion if damaged data forms a cycle
	parent := s.runByRowID(run.ParentRowID)
	if parent == nil {
		return lineage
	}
	above := s.of(parent)
	lineage.omitted = above.omitted
	for i, ancestor := range above.runs {
		if isRoot := i == len(above.runs)-1; above.effects[i] == own && !isRoot {
			lineage.omitted++
			continue
		}
		lineage.runs = append(lineage.runs, ancestor)
		lineage.effects = append(lineage.effects, above.effects[i])
	}
	s.known[run.RowID] = lineage
	return lineage
}
