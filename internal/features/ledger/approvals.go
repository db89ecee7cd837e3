package ledger

import (
	"context"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// AskApproval makes a running run wait for a person's decision. The id is unique
// in the workspace.
func (r Runs) AskApproval(ctx context.Context, key *access.Key, runID, id, reason string) (standing Standing, err error) {
	if err := checkID("an approval", id); err != nil {
		return standing, err
	}
	reason = spend.Name(reason)
	err = r.onRun(ctx, key, runID, &standing, func(p *posting, run *store.Run) error {
		if err := p.takeCharge(key, run, spend.WaitingApproval); err != nil {
			return err
		}
		earlier, err := p.Tx.Approval(p.Workspace, id)
		standing.Repeat = earlier != nil
		switch {
		case err != nil || earlier != nil && earlier.RunRowID == run.RowID && earlier.Reason == reason:
			return err
		case earlier != nil:
			return fault.Conflict("approval %q was asked for with other content; give this one another id", id)
		case !run.Managed || run.State != spend.Running:
			return fault.Conflict("run %q is %s, and only a running run that was started through the API can ask", runID, run.StateAt(p.Now))
		}
		p.ask(run, id, reason)
		return nil
	})
	return standing, err
}

func (p *posting) ask(run *store.Run, id, reason string) {
	p.enter(run, spend.Change{State: spend.WaitingApproval, Message: spend.Name(reason)}, "")
	p.openApproval(run, id, reason)
}

func (p *posting) openApproval(run *store.Run, id, reason string) {
	// A caller may have taken a generated id, and its decision must not pass for this one's.
	for taken := true; taken && p.Err == nil; {
		earlier, err := p.Tx.Approval(p.Workspace, id)
		p.Note(err)
		if earlier != nil {
			id += "+"
		}
		taken = earlier != nil
	}
	p.edit(run).Approval = id
	p.Note(p.Tx.SaveApproval(p.Workspace, &store.Approval{ID: id, RunRowID: run.RowID, Reason: spend.Name(reason), State: spend.Pending, Asked: p.Now}))
}

// closeApproval decides the approval that a run waits for, if there is one.
func (p *posting) closeApproval(run *store.Run, decision spend.Decision, by string) {
	control := p.edit(run)
	if control.Approval != "" {
		p.Note(p.Tx.SaveApproval(p.Workspace, &store.Approval{ID: control.Approval, State: decision, Decided: p.Now, DecidedBy: by}))
		control.Approval = ""
	}
}

// Decide approves or denies. An approved run goes on, with the limit that paused
// it raised, and a denied one is cancelled. Only an admin decides.
func (r Runs) Decide(ctx context.Context, key *access.Key, id string, decision spend.Decision) (standing Standing, err error) {
	if !access.Manage.MetBy(key.Role) {
		return standing, fault.Forbidden("only an admin's key can approve or deny")
	} else if decision != spend.Approved && decision != spend.Denied {
		return standing, fault.Invalid("a decision is approved or denied")
	}
	err = r.ledger.post(ctx, key.Workspace, func(p *posting) error {
		approval, err := p.Tx.Approval(p.Workspace, id)
		switch {
		case err != nil:
			return err
		case approval == nil:
			return fault.NotFound("there is no approval %q; `gasto approvals` lists them", id)
		case approval.State != spend.Pending && approval.State != decision:
			return fault.Conflict("approval %q was %s already", id, approval.State)
		}
		run := p.Run(approval.RunRowID)
		if run == nil {
			return p.Err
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

func (p *posting) decide(run *store.Run, decision spend.Decision, by string) {
	p.closeApproval(run, decision, by)
	message := spend.Name(string(decision) + " by " + by)
	switch control := p.control(run); {
	case decision == spend.Denied:
		p.enter(run, spend.Change{State: spend.Cancelled, Message: message}, "")
	case control.Stopped != nil:
		p.lift(run, limit.Limits{Max: map[limit.Kind]int64{control.Stopped.Limit: control.Raise}}, by)
	default:
		p.enter(run, spend.Change{State: spend.Running, Message: message}, "")
	}
}
