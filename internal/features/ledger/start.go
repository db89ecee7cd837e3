package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

const (
	// DefaultLease outlasts the longest single call, and frees the reserve of a
	// run whose process died within the quarter of an hour.
	DefaultLease = 15 * time.Minute
	// DefaultWaitAlert is how long a run waits before someone is told.
	DefaultWaitAlert = time.Hour
	maxLease         = 30 * 24 * time.Hour

	// An estimate is the mean of an agent's latest estimateRuns runs that
	// succeeded, of the last historyRuns that it began.
	estimateRuns, historyRuns = 10, 50
)

// Start is a run that its caller declares.
type Start struct {
	ID, Parent string
	// Trigger is delegation for a child and automation for a root, unless given.
	Trigger spend.Trigger
	Labels  spend.Labels
	// Attributes are further labels, by name.
	Attributes map[string]string `json:",omitempty"`
	// Estimate, if nil, comes from the agent's history.
	Estimate *spend.Money
	// Queued leaves the run to be started by a change of state.
	Queued bool
	// Lease and WaitAlert take their defaults when zero.
	Lease, WaitAlert time.Duration
	Limits           limit.Limits
}

func (s *Start) check() error {
	switch {
	case s.Trigger != "" && !slices.Contains(spend.Triggers, s.Trigger):
		return fault.Invalid("%.40q is not a trigger; use one of %v", string(s.Trigger), spend.Triggers)
	case s.ID == "." || s.ID == "..":
		return fault.Invalid("%q cannot stand in a URL; give the run another id", s.ID)
	case s.Parent == s.ID && s.ID != "":
		return fault.Invalid("run %q cannot be its own parent", s.ID)
	case s.Lease < 0 || s.Lease > maxLease || s.WaitAlert < 0 || s.WaitAlert > maxLease:
		return fault.Invalid("a lease, and the time before a wait raises an alert, must be from 0 to 30 days")
	}
	return cmp.Or(s.gatherLabels(), checkID("a run", s.ID), checkID("a parent", cmp.Or(s.Parent, "none")), checkAmount("an estimate", s.Estimate), fault.AsInvalid(s.Limits.Check()))
}

// gatherLabels puts the attributes among the labels, and makes all fit to store.
func (s *Start) gatherLabels() error {
	for d, value := range s.Labels {
		if spend.Dim(d) != spend.Attributes {
			s.Labels[d] = spend.Name(value)
		}
	}
	for name, value := range s.Attributes {
		name = filter.Dimension(name)
		if err := filter.CheckLabel(name); err != nil {
			return fault.AsInvalid(err)
		} else if given := s.Labels.Get(name); given != "" && given != value {
			return fault.Invalid("the label %s is given twice; a run has one value of it", name)
		}
		s.Labels.Set(name, value)
	}
	return nil
}

// StartRun declares a run, and reserves its estimate. If that cannot be paid
// for, or a limit forbids the run, the error is a *limit.Refusal.
func (r Runs) StartRun(ctx context.Context, key *access.Key, s Start) (standing Standing, err error) {
	if err := s.check(); err != nil {
		return standing, err
	}
	err = r.ledger.post(ctx, key.Workspace, func(p *posting) error {
		run, err := p.Runs.GetOrCreate(spend.RunKey{ID: s.ID})
		if err != nil {
			return err
		}
		if !p.owns(key, run) {
			return fault.Conflict("the id %q is taken; choose another", s.ID)
		}
		if standing.Repeat, err = p.once(run, spend.StartEvent, "", s); err == nil && !standing.Repeat {
			err = p.start(key, run, s)
		}
		if err == nil {
			p.describe(run, &standing)
		}
		return err
	})
	return standing, err
}

func (p *posting) start(key *access.Key, run *store.Run, s Start) error {
	if err := p.declare(key, run, &s); err != nil {
		return err
	}
	if !s.Queued {
		return p.begin(run, spend.Change{State: spend.Running}, "")
	}
	if refusal := p.barredAbove(run); refusal != nil {
		return refusal
	}
	p.enter(run, spend.Change{State: spend.Queued}, "")
	return nil
}

// declare takes over a run, which is new or which a source has seen already.
func (p *posting) declare(key *access.Key, run *store.Run, s *Start) error {
	if run.Managed {
		return fault.Conflict("run %q is %s already; choose another id", s.ID, run.State)
	}
	trigger := spend.Automation
	if s.Parent != "" {
		parent := p.findDeclared(s.Parent)
		switch {
		case parent == nil || !p.mayTouch(key, parent):
			return fault.Invalid("the parent %q is not a run; start it first", s.Parent)
		case slices.Contains(p.Lineage(parent), run):
			return fault.Invalid("run %q lies above %q, and so cannot be its child", s.ID, s.Parent)
		}
		run.Parent = parent.RunKey
		run.ParentRowID = parent.RowID
		trigger = spend.Delegation
		// Who pays for a run pays for its children.
		inherited := spend.Labels{spend.Project: parent.Labels[spend.Project], spend.User: parent.Labels[spend.User], spend.Attributes: parent.Labels[spend.Attributes]}
		s.Labels = s.Labels.Within(&inherited)
	}
	labels := key.Bind(s.Labels)
	labels[spend.Mode] = spend.Automated
	if s.Trigger == spend.Chat {
		labels[spend.Mode] = spend.Interactive
	}
	p.Relabel(run, &labels)
	run.Managed = true
	run.Trigger = cmp.Or(s.Trigger, trigger)
	run.Labels = labels
	run.State = ""
	run.Started = spend.Earliest(run.Started, p.Now)

	control := p.edit(run)
	control.Own = s.Limits
	if key.Role == access.Agent {
		control.Owner = key.Name
	}
	control.LeaseMillis = max(cmp.Or(s.Lease, DefaultLease).Milliseconds(), 1)
	control.WaitAlertMillis = cmp.Or(s.WaitAlert, DefaultWaitAlert).Milliseconds()
	if s.Estimate != nil {
		control.Estimate, control.EstimatedBy = *s.Estimate, "caller"
	} else if estimate, known := p.estimate(key, labels[spend.Agent]); known {
		most := spend.Money(p.limits([]*store.Run{run}).Limit(limit.MaxCost))
		control.Estimate = min(estimate, most)
		control.EstimatedBy = "history"
	}
	return nil
}

// findDeclared returns the run that a caller means by an id: one that has no
// client, or else the only client's run that has it.
func (p *posting) findDeclared(id string) *store.Run {
	if run := p.FindRun(spend.RunKey{ID: id}); run != nil {
		return run
	}
	named, err := p.Tx.RunsNamed(p.Workspace, []string{id})
	p.Note(err)
	if len(named) != 1 {
		return nil
	}
	return p.Run(named[0].RowID)
}

// estimate goes by the runs that the key may read.
func (p *posting) estimate(key *access.Key, agent string) (mean spend.Money, known bool) {
	if agent == "" {
		return 0, false
	}
	history, err := p.Tx.LatestRunsOf(p.Workspace, agent, historyRuns)
	p.Note(err)
	var sum, n spend.Money
	for _, run := range history {
		if run.StateAt(p.Now) == spend.Succeeded && n < estimateRuns && p.owns(key, run) {
			sum, n = sum+p.tree(run).Cost, n+1
		}
	}
	return sum / max(n, 1), n > 0
}

// barredAbove returns why a run may not begin below its ancestors.
func (p *posting) barredAbove(run *store.Run) *limit.Refusal {
	line := p.Lineage(run)
	line[0] = &store.Run{RowID: run.RowID, Run: spend.Run{RunKey: run.RunKey, Labels: run.Labels}} // its own state is not in question
	return cmp.Or(p.barred(line), p.overLimit(line, course{}).Refusal)
}

// begin starts a run that is new or queued.
func (p *posting) begin(run *store.Run, change spend.Change, name string) error {
	if run.State == spend.Queued {
		run.Started = p.Now // its time in the queue is no part of its duration
	}
	if refusal := p.barredAbove(run); refusal != nil {
		return refusal
	}
	if refusal := p.reserve(p.Lineage(run)); refusal != nil {
		return refusal
	}
	p.enter(run, change, name)
	return nil
}

// once notes that something was said under an id, and reports whether the same
// was said before. Anything else under that id is a conflict.
func (p *posting) once(run *store.Run, kind, id string, content any) (repeat bool, err error) {
	text, err := json.Marshal(content)
	if err != nil {
		return false, err
	}
	said, err := p.Tx.EventContent(run.RowID, kind, id)
	switch {
	case err != nil || said == string(text):
		return err == nil, err
	case said != "" && kind == spend.StartEvent:
		return false, fault.Conflict("run %q was started with other content; choose another id", run.ID)
	case said != "":
		return false, fault.Conflict("%s %q of run %q was sent with other content; give this one another id", kind, id, run.ID)
	}
	p.remember(run, kind, id, content)
	return false, nil
}

// remember appends an event to a run's history. One without an id is given one
// that no caller can choose.
func (p *posting) remember(run *store.Run, kind, id string, content any) {
	control := p.edit(run)
	control.Events++
	if id == "" && kind != spend.StartEvent {
		id = fmt.Sprint("\x1f", control.Events)
	}
	text, err := json.Marshal(content)
	p.Note(errors.Join(err, p.Tx.AddEvent(run.RowID, store.Event{Kind: kind, Name: id, Number: control.Events, At: p.Now, Content: string(text)})))
}

func unknownRun(id string) error { return fault.NotFound("there is no run %q; start it first", id) }
