package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

func checkChange(id string, c spend.Change) error {
	switch {
	case !slices.Contains(spend.States, c.State):
		return fault.Invalid("%.40q is not a state; use one of %v", string(c.State), spend.States)
	case (c.State == spend.Failed) != (c.ErrorCode != ""):
		return fault.Invalid("a run that failed needs an error code, and no other has one")
	case (c.State == spend.Escalated) != (c.To != ""):
		return fault.Invalid("an escalated run needs to say to whom, and no other does")
	}
	return checkID("a change", cmp.Or(id, "none"))
}

// ChangeState changes a declared run's state. Saying the present state again
// changes nothing; with an id, neither does a retry that comes late. A run that
// a client began can only be cancelled. Starting a queued run fails as StartRun does.
func (r Runs) ChangeState(ctx context.Context, key *access.Key, runID, id string, c spend.Change) (standing Standing, err error) {
	if err := checkChange(id, c); err != nil {
		return standing, err
	}
	c.ErrorCode, c.Message, c.To = spend.Name(c.ErrorCode), spend.Name(c.Message), spend.Name(c.To)
	err = r.onRun(ctx, key, runID, &standing, func(p *posting, run *store.Run) error {
		if err := p.takeCharge(key, run, c.State); err != nil {
			return err
		}
		standing.Repeat, err = p.changeState(run, id, c)
		return err
	})
	return standing, err
}

// Finish ends a declared run: as failed if there is an error code, and else as succeeded.
func (r Runs) Finish(ctx context.Context, key *access.Key, runID, errorCode, message string) (Standing, error) {
	c := spend.Change{State: spend.Succeeded, ErrorCode: errorCode, Message: message}
	if errorCode != "" {
		c.State = spend.Failed
	}
	return r.ChangeState(ctx, key, runID, "", c)
}

// Cancel cancels any run and all below it, for the workspace's owner.
func (r Runs) Cancel(ctx context.Context, workspace string, key spend.RunKey, message string) (standing Standing, err error) {
	err = r.onKnownRun(ctx, workspace, key, &standing, func(p *posting, run *store.Run) error {
		standing.Repeat, err = p.changeState(run, "", spend.Change{State: spend.Cancelled, Message: spend.Name(message)})
		return err
	})
	return standing, err
}

func (p *posting) changeState(run *store.Run, id string, c spend.Change) (repeat bool, err error) {
	if repeat, err = p.changedBefore(run, id, c); err != nil || repeat {
		return repeat, err
	}
	control := p.control(run)
	switch {
	case !run.Managed && c.State == spend.Cancelled:
	case !run.Managed:
		return false, fault.Conflict("run %q was not started through the API, and can only be cancelled", run.ID)
	case control.Stopped != nil && run.State.Ended():
		// Cancelling makes the stop final, and ends the children that it holds up.
		if c.State != spend.Cancelled {
			return false, barredError{control.Stopped}
		}
	case control.Approval != "" && (c.State == spend.Running || c.State == spend.Succeeded):
		return false, barredError{p.barred(p.Lineage(run))}
	case !run.State.CanBecome(c.State):
		return false, fault.Conflict("run %q %s, and cannot become %s%s", run.ID, limit.StatePhrase(run.State), c.State, mayBecome(run.State))
	case run.State == spend.Queued && c.State == spend.Running:
		return false, p.begin(run, c, id)
	}
	p.enter(run, c, id)
	if c.State == spend.WaitingApproval {
		p.openApproval(run, fmt.Sprintf("ask-%d-%d", run.RowID, control.Events), c.Message)
	} else if c.State == spend.Succeeded || c.State == spend.Failed {
		p.closeBelow(run)
	}
	return false, nil
}

// barredError is a conflict with what has stopped or paused a run.
type barredError struct{ *limit.Refusal }

func (e barredError) Unwrap() []error { return []error{fault.ErrConflict, e.Refusal} }

func mayBecome(s spend.State) string {
	if s.Ended() {
		return ""
	}
	return fmt.Sprintf("; it can become one of %v", s.Next())
}

func (p *posting) changedBefore(run *store.Run, id string, c spend.Change) (bool, error) {
	if id != "" {
		said, err := p.Tx.EventContent(run.RowID, spend.ChangeEvent, id)
		var earlier spend.Change
		if said != "" && (json.Unmarshal([]byte(said), &earlier) != nil || earlier != c) {
			return false, fault.Conflict("change %q of run %q was sent with other content; give this one another id", id, run.ID)
		} else if said != "" || err != nil {
			return true, err
		}
	}
	control := p.control(run)
	return run.Managed && c.State == run.State && c.ErrorCode == run.ErrorCode && (c.To == "" || c.To == control.EscalatedTo) &&
		(c.State != spend.Failed || c.Message == control.ErrorMessage), nil
}

// enter puts a run in a state, with all that follows from it.
func (p *posting) enter(run *store.Run, c spend.Change, id string) {
	control := p.edit(run)
	if c.State.Waits() && !run.State.Waits() {
		control.WaitingSince = p.Now
		control.AlertAt = p.Now + spend.Instant(cmp.Or(control.WaitAlertMillis, DefaultWaitAlert.Milliseconds()))
	} else if !c.State.Waits() {
		control.WaitingSince, control.AlertAt = 0, 0
	}
	run.State = c.State
	run.ErrorCode = c.ErrorCode
	run.Ended = max(run.Ended, p.Now)
	control.LeaseUntil, control.Finished, control.ErrorMessage = 0, 0, ""
	control.EscalatedTo = cmp.Or(c.To, control.EscalatedTo)
	p.remember(run, spend.ChangeEvent, id, c)
	p.renew(run, 1)
	if !c.State.Ended() {
		return
	}

	control.Finished, control.Stopped = p.Now, nil
	if c.State == spend.Failed {
		control.ErrorMessage = c.Message
	}
	p.closeApproval(run, spend.Withdrawn, "")
	if c.State == spend.Cancelled {
		run.Managed = true // so that it stays cancelled, whatever its client logs
		p.cancelBelow(run)
	}
	p.release(run)
}

func (p *posting) cancelBelow(run *store.Run) {
	// The lowest go first, and so find nothing below them left to cancel.
	for _, child := range slices.Backward(p.Descendants(run)) {
		if !child.StateAt(p.Now).Ended() {
			p.enter(child, spend.Change{State: spend.Cancelled, Message: spend.Name("with run " + run.ID)}, "")
		}
	}
}

// closeBelow closes the children that only headers named, as silence would later.
func (p *posting) closeBelow(run *store.Run) {
	for _, child := range p.Descendants(run) {
		if !child.Managed && child.Client == "" && child.State == "" {
			child.State = spend.Succeeded
		}
	}
}

// renew extends a running run's lease, if less than a share of it is left.
func (p *posting) renew(run *store.Run, share float64) {
	if !run.Managed || run.State != spend.Running {
		return
	}
	if control := p.control(run); float64(control.LeaseUntil-p.Now) < share*float64(control.LeaseMillis) {
		p.edit(run).LeaseUntil = p.Now + spend.Instant(control.LeaseMillis)
	}
}

// alive renews the lease of a run that shows life, and those of the runs that
// wait for it above. Theirs are written seldom, as many children may share them.
func (p *posting) alive(line []*store.Run) {
	share := 1.0
	for _, run := range line {
		p.renew(run, share)
		share = 0.9
	}
}

// Renew extends a run's lease, and asks whether the run may go on.
func (r Runs) Renew(ctx context.Context, key *access.Key, runID string) (standing Standing, err error) {
	err = r.onOwnRun(ctx, key, runID, &standing, func(p *posting, run *store.Run) error {
		p.alive(p.Lineage(run))
		standing.Stop = p.verdict(run, 0, true)
		return nil
	})
	return standing, err
}

// lapse closes a run whose lease has ended, or tells of one that has waited long.
func (p *posting) lapse(run *store.Run) {
	control := p.edit(run)
	if control.LeaseUntil != 0 && control.LeaseUntil <= p.Now {
		lease := time.Duration(control.LeaseMillis) * time.Millisecond
		last := run.Ended
		p.enter(run, spend.Change{State: spend.Failed, ErrorCode: "lease_expired", Message: fmt.Sprintf("nothing was heard of it for %s", lease)}, "")
		run.Ended, control.Finished = last, last
	}
	if control.AlertAt != 0 && control.AlertAt <= p.Now {
		control.AlertAt = 0
		p.alert(spend.Alert{
			Key: fmt.Sprintf("waiting/%d/%d", run.RowID, control.WaitingSince), Kind: "waiting-run",
			Summary: fmt.Sprintf("Run %s has been %s for %s.", run.ID, run.State, p.Now.Sub(control.WaitingSince).Round(time.Second)),
			Cure:    p.cureForWaiting(run),
		})
	}
}

func (p *posting) cureForWaiting(run *store.Run) string {
	cure := "end it with `" + limit.Command(p.Workspace, "runs cancel", run.ID) + "`."
	if approval := p.control(run).Approval; approval != "" {
		return "Let it go on with `" + limit.Command(p.Workspace, "approvals approve", approval) + "`, or " + cure
	}
	return "If nothing will come, " + cure
}
