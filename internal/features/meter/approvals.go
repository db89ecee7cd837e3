package meter

import (
	"context"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// AskApproval makes a running run wait for a person's decision. The id is unique
// in the workspace.
func (m *Meter) AskApproval(ctx context.Context, key *access.Key, runID, id, reason string) (standing Standing, err error) {
	if err := checkID("an approval", id); err != nil {
		return standing, err
	}
	reason = spend.Name(reason)
	err = m.onRun(ctx, key, runID, &standing, func(p *posting, run *store.Run) error {
		if err := p.takeCharge(key, run, spend.WaitingApproval); err != nil {
			return err
		}
		earlier, err := p.tx.Approval(p.workspace, id)
		standing.Repeat = earlier != nil
		switch {
		case err != nil || earlier != nil && earlier.RunRowID == run.RowID && earlier.Reason == reason:
			return err
		case earlier != nil:
			return wrong(ErrConflict, "approval %q was asked for with other content; give this one another id", id)
		case !run.Managed || run.State != spend.Running:
			return wrong(ErrConflict, "run %q is %s, and only a running run that was started through the API can ask", runID, run.StateAt(p.now))
		}
		p.ask(run, id, reason)
		return nil
	})
	return standing, err
}

func (l *ledger) ask(run *store.Run, id, reason string) {
	l.enter(run, spend.Change{State: spend.WaitingApproval, Message: spend.Name(reason)}, "")
	l.openApproval(run, id, reason)
}

func (l *ledger) openApproval(run *store.Run, id, reason string) {
	// A caller may have taken a generated id, and its decision must not pass for this one's.
	for taken := true; taken && l.err == nil; {
		earlier, err := l.tx.Approval(l.workspace, id)
		l.note(err)
		if earlier != nil {
			id += "+"
		}
		taken = earlier != nil
	}
	l.edit(run).Approval = id
	l.note(l.tx.SaveApproval(l.workspace, &store.Approval{ID: id, RunRowID: run.RowID, Reason: spend.Name(reason), State: spend.Pending, Asked: l.now}))
}

// closeApproval decides the approval that a run waits for, if there is one.
func (l *ledger) closeApproval(run *store.Run, decision spend.Decision, by string) {
	control := l.edit(run)
	if control.Approval != "" {
		l.note(l.tx.SaveApproval(l.workspace, &store.Approval{ID: control.Approval, State: decision, Decided: l.now, DecidedBy: by}))
		control.Approval = ""
	}
}

// Decide approves or denies. An approved run goes on, with the limit that paused
// it raised, and a denied one is cancelled. Only an admin decides.
func (m *Meter) Decide(ctx context.Context, key *access.Key, id string, decision spend.Decision) (standing Standing, err error) {
	if !access.Manage.MetBy(key.Role) {
		return standing, wrong(ErrForbidden, "only an admin's key can approve or deny")
	} else if decision != spend.Approved && decision != spend.Denied {
		return standing, wrong(ErrInvalid, "a decision is approved or denied")
	}
	err = m.post(ctx, key.Workspace, func(p *posting) error {
		approval, err := p.tx.Approval(p.workspace, id)
		switch {
		case err != nil:
			return err
		case approval == nil:
			return wrong(ErrNotFound, "there is no approval %q; `gasto approvals` lists them", id)
		case approval.State != spend.Pending && approval.State != decision:
			return wrong(ErrConflict, "approval %q was %s already", id, approval.State)
		}
		run := p.run(approval.RunRowID)
		if run == nil {
			return p.err
		}
		standing.Repeat = approval.State == decision
		if !standing.Repeat {
			p.decide(run, decision, key.Name)
		}
		p.describe(run, &standing)
		return nil
	})
	return standing, err
}

func (l *ledger) decide(run *store.Run, decision spend.Decision, by string) {
	l.closeApproval(run, decision, by)
	message := spend.Name(string(decision) + " by " + by)
	switch control := l.control(run); {
	case decision == spend.Denied:
		l.enter(run, spend.Change{State: spend.Cancelled, Message: message}, "")
	case control.Stopped != nil:
		l.lift(run, limit.Limits{Max: map[limit.Kind]int64{control.Stopped.Limit: control.Raise}}, by)
	default:
		l.enter(run, spend.Change{State: spend.Running, Message: message}, "")
	}
}
