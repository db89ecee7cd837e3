package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// SetLimits changes the limits on the runs that match a filter. change is given
// them as they are, and the rule goes when it leaves none.
func (l *Ledger) SetLimits(ctx context.Context, workspace string, where filter.Filter, change func(*limit.Limits) error) error {
	return l.post(ctx, workspace, func(p *posting) error {
		rule := limit.Rule{Where: where, Limits: limit.Limits{Max: map[limit.Kind]int64{}}}
		var rules []limit.Rule
		for _, stored := range p.Policy.Rules {
			if stored.Where.Equal(where) {
				rule.Limits = rule.With(stored.Limits)
			} else {
				rules = append(rules, stored)
			}
		}
		if err := cmp.Or(change(&rule.Limits), rule.Check()); err != nil {
			return fault.AsInvalid(err)
		}
		// A stored rule can be removed, however broken its filter.
		if removed := rule.Empty() && len(rules) < len(p.Policy.Rules); !removed {
			if err := p.checkFilter(where); err != nil {
				return err
			}
		}
		if !rule.Empty() {
			rules = append(rules, rule)
		}
		if len(rules) > maxRules {
			return fault.Invalid("a workspace has at most %d rules of limits; remove some", maxRules)
		}
		slices.SortStableFunc(rules, func(a, b limit.Rule) int { return len(a.Where) - len(b.Where) })
		p.setPolicy(limit.Policy{Budgets: p.Policy.Budgets, Rules: rules})
		p.coverHolds()
		return nil
	})
}

// ChangeLimits is SetLimits for a change that a user has stated.
func (l *Ledger) ChangeLimits(ctx context.Context, workspace string, change limit.RuleChange) error {
	where, err := filter.ParseUnchecked(change.Where)
	if err != nil {
		return fault.AsInvalid(err)
	}
	return l.SetLimits(ctx, workspace, where, change.Apply)
}

// Lift sets limits on one run, over all others. A run that one of them had
// stopped or paused goes on.
func (r Runs) Lift(ctx context.Context, workspace string, key spend.RunKey, limits limit.Limits, by string) (standing Standing, err error) {
	if err := limits.Check(); err != nil {
		return standing, fault.AsInvalid(err)
	} else if limits.Empty() {
		return standing, fault.Invalid("give a limit to set on the run, such as its cost")
	}
	err = r.onKnownRun(ctx, workspace, key, &standing, func(p *posting, run *store.Run) error {
		p.lift(run, limits, by)
		return nil
	})
	return standing, err
}

func (p *posting) lift(run *store.Run, limits limit.Limits, by string) {
	control := p.edit(run)
	control.Lifted = control.Lifted.With(limits)
	p.coverHolds()
	if control.Stopped == nil {
		return
	}
	if _, lifted := limits.Max[control.Stopped.Limit]; lifted {
		control.HaltedMillis += p.Now.Sub(cmp.Or(control.Finished, control.WaitingSince, p.Now)).Milliseconds()
		p.closeApproval(run, spend.Approved, by)
		p.enter(run, spend.Change{State: spend.Running, Message: "the limit on " + string(control.Stopped.Limit) + " was lifted"}, "")
		control.Stopped, control.Raise = nil, 0
	}
}

// noteCall puts a run under the rules of limits that match its latest call, such
// as those on a model. It reports whether that may have changed its limits.
func (p *posting) noteCall(run *store.Run, call *spend.Labels) bool {
	labels := p.Policy.CallLabels(call)
	if labels == p.control(run).LatestCall {
		return false
	}
	p.edit(run).LatestCall = labels
	return true
}

// barred returns why the state of a run, or of one above it, lets it do nothing.
func (p *posting) barred(line []*store.Run) *limit.Refusal {
	for i, run := range line {
		control := p.control(run)
		refusal := &limit.Refusal{Limit: limit.RunState, Name: run.ID}
		switch {
		case control.Stopped != nil:
			return control.Stopped
		case run.Managed && (run.State == spend.Cancelled || i == 0 && (run.State.Ended() || run.State == spend.Queued)):
			refusal.Message = fmt.Sprintf("Run %s %s, and only a running run may spend.", run.ID, limit.StatePhrase(run.State))
			return refusal
		case i == 0 && control.Approval != "":
			refusal.Message = fmt.Sprintf("Run %s waits for approval.", run.ID)
			refusal.Approval = control.Approval
			refusal.Lift = limit.Command(p.Workspace, "approvals approve", control.Approval)
			return refusal
		}
	}
	return nil
}

// course is what a run is about to do, or has just done.
type course struct {
	// calls is 1 for a call to come, and 0 to judge only what has been done.
	calls                    int64
	promptTokens, loopRounds int64
	unattended               int64 // calls since a person spoke, without any to come
}

// overLimit returns the first limit, other than on cost, that a course passes.
func (p *posting) overLimit(line []*store.Run, c course) obstacle {
	limits := p.limits(line)
	root := line[len(line)-1]
	over := func(run *store.Run, of limit.Lineage, kind limit.Kind, reached int64) (o obstacle) {
		if most := of.Limit(kind); reached > most {
			o = obstacle{limit.RunRefusal(p.Workspace, run.ID, kind, reached, most), run}
		}
		return o
	}
	o := cmp.Or(
		over(root, limits, limit.MaxDepth, int64(len(line)-1)),
		over(line[0], limits, limit.MaxContext, c.promptTokens),
		over(root, limits, limit.MaxUnattended, c.unattended+min(c.calls, 1)), // a batch is one step
	)
	// A loop is stopped as soon as its last allowed round is done.
	if most := limits.Limit(limit.MaxLoop); o.Refusal == nil && c.loopRounds > 0 && c.loopRounds >= most {
		o = obstacle{limit.RunRefusal(p.Workspace, line[0].ID, limit.MaxLoop, c.loopRounds, most), line[0]}
	}
	for i, run := range line {
		if !run.Managed || !run.State.Ended() {
			lasted := p.Now.Sub(cmp.Or(run.Started, p.Now)).Milliseconds() - p.control(run).HaltedMillis
			o = cmp.Or(o, over(run, limits[i:], limit.MaxDuration, lasted))
		}
		if limits[i:].Limit(limit.MaxCalls) != limit.None {
			flying := int64(p.account(store.RunCap(run.RowID).Flying()).amount)
			o = cmp.Or(o, over(run, limits[i:], limit.MaxCalls, p.tree(run).Calls+flying+c.calls))
		}
	}
	return o
}

// stop makes a limit take effect on its run, and returns what to tell the caller.
// Depth refuses one delegation, and leaves the tree to go on without it.
func (p *posting) stop(o obstacle) *limit.Refusal {
	if o.run == nil || o.Busy {
		return o.Refusal
	}
	run, code := o.run, "limit_"+string(o.Limit)
	p.alert(spend.Alert{
		Key: fmt.Sprintf("limit/%d/%s/%d", run.RowID, o.Limit, o.Raised), Kind: "limit",
		Summary: o.Message, Cure: "If it should go on: `" + o.Lift + "`.",
	})
	switch pause, _ := p.limits([]*store.Run{run}).Settings(); {
	case o.Limit == limit.MaxDepth || run.Managed && run.State.Ended() || p.control(run).Approval != "":
	case pause:
		control := p.edit(run)
		p.ask(run, fmt.Sprintf("limit-%d-%d", run.RowID, control.Events), o.Message)
		o.Approval, o.Lift = control.Approval, limit.Command(p.Workspace, "approvals approve", control.Approval)
		control.Stopped, control.Raise = o.Refusal, o.Raised
	case run.Managed:
		p.enter(run, spend.Change{State: spend.Failed, ErrorCode: code, Message: spend.Name(o.Message)}, "")
		p.edit(run).Stopped = o.Refusal
	default:
		// A client's session is judged anew at each call, as a person may step in.
		run.State = spend.Failed
		run.ErrorCode = code
		run.Ended = max(run.Ended, p.Now)
	}
	return o.Refusal
}

// suspect raises the alert for calls that look like a writer and its critic.
// Without their text that is a suspicion, and stops nothing.
func (p *posting) suspect(run *store.Run) {
	p.alert(spend.Alert{
		Key: fmt.Sprint("judging/", run.RowID), Kind: "suspected-loop",
		Summary: fmt.Sprintf("Run %s looks like a writer and its critic going round, for dozens of rounds.", run.ID),
		Cure:    "Give the cycle a limit of rounds, or stop it with `" + limit.Command(p.Workspace, "runs cancel", run.ID) + "`.",
	})
}
