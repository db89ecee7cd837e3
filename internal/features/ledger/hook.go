package ledger

import (
	"cmp"
	"context"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/rules/loop"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Question is a client's hook asking whether a session may go on.
type Question struct {
	Session spend.RunKey
	// Subagent is the id of the one that asks, if one does.
	Subagent string
	// Labels are used where the session's log has not yet given any.
	Labels spend.Labels
	// PersonSpoke says that the question is about a person's new prompt.
	PersonSpoke bool
}

// Ask checks a session by its stored calls, and returns why it must stop, or nil. It
// writes only for a prompt or a stop. A refusal is valid even if there is an error too.
func (r Runs) Ask(ctx context.Context, workspace string, q Question) (*limit.Refusal, error) {
	var check hookCheck
	err := r.ledger.db.Read(ctx, func(tx *store.Tx) error {
		check.posting = r.ledger.begin(tx, workspace, nil)
		check.evaluate(q)
		return check.Err
	})
	if err != nil {
		return nil, err
	}
	if check.session.RowID == 0 || check.found.Refusal == nil && !check.changed {
		return check.found.Refusal, nil
	}
	checked := check.control(check.session)
	err = r.ledger.post(ctx, workspace, func(p *posting) error {
		if session := p.Run(check.session.RowID); check.changed && session != nil {
			control := p.editControl(session)
			control.SpokeAt = max(control.SpokeAt, checked.SpokeAt)
			control.Attended = checked.Attended
			control.Halted = checked.Halted
		}
		if check.found.run != nil {
			check.found.Refusal = p.stop(denial{check.found.Refusal, p.Run(check.found.run.RowID)})
		}
		return nil
	})
	return check.found.Refusal, err
}

// hookCheck answers a Question in a posting that is never saved. It rebuilds from the
// stored calls the state that a gateway would have kept, so that the same checks apply.
type hookCheck struct {
	*posting
	session *store.Run
	found   denial
	// changed says that the session's control has changed, and must be saved.
	changed bool
}

func (check *hookCheck) evaluate(q Question) {
	check.session = cmp.Or(check.FindRun(q.Session), &store.Run{Run: spend.Run{RunKey: q.Session}})
	check.session.Labels = check.session.Labels.Or(q.Labels)
	control := check.control(check.session)
	lineage := check.Lineage(check.session)
	if q.PersonSpoke {
		control.SpokeAt = check.Now
		control.Attended = check.treeTotals(check.session).Calls
		control.Halted = 0
		check.changed = true
	}
	check.control(lineage[len(lineage)-1]).Unattended = check.unattended(check.limits(lineage).Limit(limit.MaxUnattended))

	asker := check.session
	if q.Subagent != "" {
		asker = cmp.Or(check.FindRun(spend.RunKey{Client: q.Session.Client, Scope: q.Session.ID, ID: q.Subagent}), asker)
	}
	check.found = check.checkRun(asker)
	// A client stops only the subagent that asked, and its parent would start another.
	switch halted := check.Run(control.Halted); {
	case check.found.Refusal == nil && halted != nil:
		check.found = check.checkRun(halted)
	case check.found.Refusal != nil && asker != check.session && check.found.Limit != limit.MaxDepth:
		control.Halted = asker.RowID
		check.changed = true
	}
}

// unattended counts the calls since a person spoke. Totals give a count that is
// too high if the hook missed a prompt, so the calls are read before it stops a run.
func (check *hookCheck) unattended(most int64) int64 {
	control := check.control(check.session)
	total := check.treeTotals(check.session).Calls
	if total-control.Attended < most {
		return total - control.Attended
	}
	own, err := check.Tx.Calls(check.session.RowID)
	check.Note(err)
	var spoke spend.Instant
	for _, call := range own {
		if slices.ContainsFunc(call.Shape.Inputs, func(in spend.Input) bool { return in.Author == spend.Person }) {
			spoke = call.At
		}
	}
	below, err := check.Tx.Descendants([]int64{check.session.RowID})
	check.Note(err)
	var since int64
	for _, run := range append(below, check.session) {
		calls, err := check.Tx.Calls(run.RowID)
		check.Note(err)
		for _, call := range calls {
			if call.Kind == spend.Single && call.At >= max(spoke, control.SpokeAt) {
				since++
			}
		}
	}
	control.Attended = total - since
	check.changed = true
	return since
}

// checkRun returns why a run's next call would be refused, if it would.
func (check *hookCheck) checkRun(run *store.Run) denial {
	// A round more than the limit allows is enough to see the longest cycle.
	wanted := 1
	if most := check.limits(check.Lineage(run)).Limit(limit.MaxLoop); most != limit.None {
		wanted = int(max(most, loop.MinRounds)+1) * loop.MaxPeriod
	}
	turns, err := check.Tx.LatestTurns(run.RowID, wanted)
	check.Note(err)

	var breaker limit.Breaker
	latest := &spend.Call{}
	for _, turn := range turns {
		if turn.At > check.control(check.session).SpokeAt {
			breaker.Hear(turn.Shape.Inputs)
			breaker.Answer(&turn.Sighting)
			latest = turn
		}
	}
	check.control(run).Breaker = breaker
	check.noteCall(run, &latest.Labels)
	if denied, _ := check.checkNextCall(run, latest.Usage.Prompt()); denied.Refusal != nil {
		return denied
	}
	return denial{Refusal: cmp.Or(check.overBudgetFor(run, &latest.Labels), check.checkUnpriced(run, latest))}
}

// checkUnpriced refuses to go on after a call with no price, if a cap should have counted it.
func (check *hookCheck) checkUnpriced(run *store.Run, call *spend.Call) *limit.Refusal {
	if call.Usage.Tokens() == 0 || call.Basis != spend.Unpriced {
		return nil
	}
	next := *run
	next.Labels = call.Labels.Within(&run.Labels)
	check.control(run).UnpricedModel = call.Labels[spend.Model]
	denied, _ := check.checkNextCall(&next, 0)
	return denied.Refusal
}
