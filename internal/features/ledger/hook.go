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
	// Labels stand in for those of a session that its log has yet to show.
	Labels spend.Labels
	// PersonSpoke says that the question is about a person's new prompt.
	PersonSpoke bool
}

// Ask judges a session by its stored calls, and returns why it must stop, or
// nil. It writes only for a prompt or a stop. A refusal that comes with an
// error stands.
func (r Runs) Ask(ctx context.Context, workspace string, q Question) (*limit.Refusal, error) {
	var h hearing
	err := r.ledger.db.Read(ctx, func(tx *store.Tx) error {
		h.posting = r.ledger.begin(tx, workspace, nil)
		h.hear(q)
		return h.Err
	})
	if err != nil {
		return nil, err
	}
	if h.session.RowID == 0 || h.found.Refusal == nil && !h.changed {
		return h.found.Refusal, nil
	}
	heard := h.control(h.session)
	err = r.ledger.post(ctx, workspace, func(p *posting) error {
		if session := p.Run(h.session.RowID); h.changed && session != nil {
			control := p.edit(session)
			control.SpokeAt = max(control.SpokeAt, heard.SpokeAt)
			control.Attended = heard.Attended
			control.Halted = heard.Halted
		}
		if h.found.run != nil {
			h.found.Refusal = p.stop(obstacle{h.found.Refusal, p.Run(h.found.run.RowID)})
		}
		return nil
	})
	return h.found.Refusal, err
}

// hearing works on a ledger that is never saved. What the stored calls show is
// put where a gateway would have kept it, so that one rule judges both.
type hearing struct {
	*posting
	session *store.Run
	found   obstacle
	// changed says that the session's control has something worth keeping.
	changed bool
}

func (h *hearing) hear(q Question) {
	h.session = cmp.Or(h.FindRun(q.Session), &store.Run{Run: spend.Run{RunKey: q.Session}})
	h.session.Labels = h.session.Labels.Or(q.Labels)
	control := h.control(h.session)
	line := h.Lineage(h.session)
	if q.PersonSpoke {
		control.SpokeAt = h.Now
		control.Attended = h.tree(h.session).Calls
		control.Halted = 0
		h.changed = true
	}
	h.control(line[len(line)-1]).Unattended = h.unattended(h.limits(line).Limit(limit.MaxUnattended))

	asker := h.session
	if q.Subagent != "" {
		asker = cmp.Or(h.FindRun(spend.RunKey{Client: q.Session.Client, Scope: q.Session.ID, ID: q.Subagent}), asker)
	}
	h.found = h.judge(asker)
	// A client stops only the subagent that asked, and its parent would start another.
	switch halted := h.Run(control.Halted); {
	case h.found.Refusal == nil && halted != nil:
		h.found = h.judge(halted)
	case h.found.Refusal != nil && asker != h.session && h.found.Limit != limit.MaxDepth:
		control.Halted, h.changed = asker.RowID, true
	}
}

// unattended counts the calls since a person spoke. Totals give a count that is
// too high if the hook missed a prompt, so the calls are read before it stops a run.
func (h *hearing) unattended(most int64) int64 {
	control := h.control(h.session)
	total := h.tree(h.session).Calls
	if total-control.Attended < most {
		return total - control.Attended
	}
	own, err := h.Tx.Calls(h.session.RowID)
	h.Note(err)
	var spoke spend.Instant
	for _, call := range own {
		if slices.ContainsFunc(call.Shape.Inputs, func(in spend.Input) bool { return in.Author == spend.Person }) {
			spoke = call.At
		}
	}
	below, err := h.Tx.Descendants([]int64{h.session.RowID})
	h.Note(err)
	var since int64
	for _, run := range append(below, h.session) {
		calls, err := h.Tx.Calls(run.RowID)
		h.Note(err)
		for _, call := range calls {
			if call.Kind == spend.Single && call.At >= max(spoke, control.SpokeAt) {
				since++
			}
		}
	}
	control.Attended = total - since
	h.changed = true
	return since
}

// judge returns what stands in the way of a run's next call.
func (h *hearing) judge(run *store.Run) obstacle {
	// A round more than the limit allows is enough to see the longest cycle.
	wanted := 1
	if most := h.limits(h.Lineage(run)).Limit(limit.MaxLoop); most != limit.None {
		wanted = int(max(most, loop.MinRounds)+1) * loop.MaxPeriod
	}
	turns, err := h.Tx.LatestTurns(run.RowID, wanted)
	h.Note(err)

	var breaker limit.Breaker
	latest := &spend.Call{}
	for _, turn := range turns {
		if turn.At > h.control(h.session).SpokeAt {
			breaker.Hear(turn.Shape.Inputs)
			breaker.Answer(&turn.Sighting)
			latest = turn
		}
	}
	h.control(run).Breaker = breaker
	h.noteCall(run, &latest.Labels)
	if o, _ := h.ahead(run, latest.Usage.Prompt()); o.Refusal != nil {
		return o
	}
	return obstacle{Refusal: cmp.Or(h.overBudgetFor(run, &latest.Labels), h.uncounted(run, latest))}
}

// uncounted refuses to go on after a call with no price, if a cap should have counted it.
func (h *hearing) uncounted(run *store.Run, call *spend.Call) *limit.Refusal {
	if call.Usage.Tokens() == 0 || call.Basis != spend.Unpriced {
		return nil
	}
	next := *run
	next.Labels = call.Labels.Within(&run.Labels)
	h.control(run).UnpricedModel = call.Labels[spend.Model]
	o, _ := h.ahead(&next, 0)
	return o.Refusal
}
