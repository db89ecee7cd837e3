package ledger

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Request is a call that a gateway is about to make.
type Request struct {
	Key *access.Key
	// Call has the usage that is expected, and what is new in the context.
	Call spend.Sighting
	// Worst is the most that it can use, unless Unbounded says why that is unknown.
	Worst     spend.Usage
	Unbounded string
	// GuessedOutput is the output that is booked if its answer is never seen,
	// where that is not the expected one.
	GuessedOutput int64
	// Cost, if set, is held in the place of what that usage costs at the model's price.
	Cost *limit.Cost
	// AllowUnpriced admits a model with no price, which no cap can count.
	AllowUnpriced bool
	// ReportsCost says that the provider will give the amount, so that no price is needed.
	ReportsCost bool
	// MayBeFree says that the provider may be a server of the user's own.
	MayBeFree bool
	// Runs are the call's run and then those above it, as far as the request says.
	// Without any, the call is a run of its own, with this trigger.
	Runs    []spend.Run
	Trigger spend.Trigger
	// LoopRounds is what its own history shows, which counts where it has no run.
	LoopRounds int64
	// Enclosed says that the last of Runs takes in the one below it, wherever that lay.
	Enclosed bool
	// Attended says that a message in the user's role may be a person's.
	Attended bool

	// awaitsLabels says that it may still wait for its session's telemetry.
	awaitsLabels bool
	// overdue says that it has long waited for others' holds.
	overdue bool
}

// cost prices the request. At its worst a call pays the rates of its longest
// prompt, so that a long context cannot surprise its hold.
func (p *posting) cost(r *Request) (cost limit.Cost, priced bool) {
	if r.Cost != nil {
		return *r.Cost, true
	}
	worst := r.Call
	worst.Usage = r.Worst
	cost.Expected, _ = p.Book.Price(&r.Call)
	amount, basis := p.Book.Price(&worst)
	cost.Worst = max(amount, cost.Expected)
	cost.Unbounded = r.Unbounded
	if basis == spend.Unpriced && r.ReportsCost {
		return limit.Cost{
			Expected:  max(standInCost(r.Call.Usage)/10, 1),
			Worst:     max(standInCost(r.Worst), 1),
			Unbounded: "its model has no price",
		}, true
	}
	cost.Free = basis != spend.Unpriced && cost.Worst == 0
	return cost, basis != spend.Unpriced
}

// standInCost prices usage at the rates of the dearest models, about ten times the usual.
func standInCost(u spend.Usage) spend.Money {
	const input, output = 30 * spend.Dollar / 1_000_000, 150 * spend.Dollar / 1_000_000
	return spend.Money(u.Prompt())*input + spend.Money(u.Output)*output
}

// UnknownModelCost returns what to hold for a call whose model only its answer will show.
// At its worst that is the most expensive one on sale, so that a strict cap holds.
func UnknownModelCost(expected, worst spend.Usage) limit.Cost {
	highest := price.Rates{
		Input: 150 * spend.Dollar, Output: 600 * spend.Dollar, WebSearches: 25 * spend.Dollar, Image: spend.Dollar / 4,
	}
	worst = spend.Usage{Input: worst.Prompt(), Output: worst.Output, WebSearches: worst.WebSearches, Images: worst.Images}
	return limit.Cost{Expected: max(standInCost(expected)/10, 1), Worst: max(highest.Cost(worst), 1)}
}

// admit places a request's hold, or returns what stands in its way. Only a firm
// refusal stops a run: the first may rest on holds that are yet to be booked.
func (p *posting) admit(r *Request, hold *store.Hold, firm bool) error {
	meter.NewKeyScope(p.Posting, r.Key).RedirectRequest(&r.Call, r.Runs)
	line, err := p.enterRuns(r)
	if err != nil {
		return err
	}
	var breaker limit.Breaker
	var spoke bool
	o := obstacle{}
	if line != nil {
		r.Call.Labels = r.Call.Labels.Within(&line[0].Labels)
		if r.awaitsLabels && p.labelsDue(r, line) {
			return errLabelsDue
		}
		if p.noteCall(line[0], p.expectedLabels(&r.Call.Labels)) {
			p.coverHolds()
		}
		breaker = p.control(line[0]).Breaker
		breaker.Asked = slices.Clone(breaker.Asked)
		side := (&spend.Call{Sighting: r.Call}).Side()
		spoke = !side && breaker.Hear(r.Call.Shape.Inputs) && r.Attended && (!line[0].Managed || line[0].Trigger == spend.Chat)
		c := course{calls: max(hold.Calls, 1), promptTokens: r.Call.Usage.Prompt(), loopRounds: breaker.Rounds()}
		if line[0].Client == spend.TraceClient { // a tracer may give each request a trace of its own
			c.loopRounds = max(c.loopRounds, r.LoopRounds)
		}
		if !spoke {
			c.unattended = p.control(line[len(line)-1]).Unattended
		}
		o.Refusal = p.barred(line)
		if o.Refusal == nil {
			o = p.overLimit(line, c)
		}
	} else if most := (limit.Lineage{{Policy: p.Policy.For(p.expectedLabels(&r.Call.Labels))}}); len(p.Policy.Rules) > 0 || r.LoopRounds > 0 {
		o.Refusal = p.overAlone(r, most)
	}
	if o.Refusal == nil {
		o = p.place(r, line, hold)
	}
	switch {
	case o.Refusal != nil && firm:
		return p.stop(o)
	case o.Refusal != nil:
		return o.Refusal
	case line != nil:
		p.edit(line[0]).Breaker = breaker
		p.attend(line[0], spoke)
		// A call shows life, but leaves the state to a log: a side call may follow its last turn.
		p.alive(line)
		if !line[0].Managed && (line[0].Born == 0 || line[0].State != spend.Succeeded) {
			line[0].State, line[0].ErrorCode = "", ""
		}
	}
	return nil
}

// overAlone applies the limits on runs to a call that is a run of its own.
func (p *posting) overAlone(r *Request, limits limit.Lineage) (refusal *limit.Refusal) {
	cost, _ := p.cost(r)
	if most := limits.Limit(limit.MaxContext); r.Call.Usage.Prompt() > most {
		refusal = limit.RunRefusal(p.Workspace, r.Call.Key, limit.MaxContext, r.Call.Usage.Prompt(), most)
	} else if most := spend.Money(limits.Limit(limit.MaxCost)); cost.Expected > most {
		refusal = limit.CostRefusal(p.Workspace, r.Call.Key, limit.Cap{Limit: most}, cost)
	} else if most := limits.Limit(limit.MaxLoop); r.LoopRounds > 0 && r.LoopRounds >= most {
		refusal = limit.RunRefusal(p.Workspace, r.Call.Key, limit.MaxLoop, r.LoopRounds, most)
	}
	if refusal != nil {
		refusal.Lift = limit.Command(p.Workspace, "limits set", "", "--max-"+string(refusal.Limit), refusal.Limit.Format(refusal.Raised))
	}
	return refusal
}

// enterRuns returns the lineage of a request's run, and makes the runs that are new.
func (p *posting) enterRuns(r *Request) ([]*store.Run, error) {
	var reports []spend.Run
	var resumed []spend.Run
	for i, report := range r.Runs {
		run := p.FindRun(report.RunKey)
		if run != nil && report.Client == "" && !p.mayTouch(r.Key, run) {
			return nil, fault.Conflict("the run id %q is taken by another key; choose another", report.ID)
		}
		if run != nil && !r.Enclosed && takesOver(r.Key, run, report.Parent) {
			return nil, fault.Conflict("session %q is another key's, and cannot be put below run %q", report.ID, report.Parent.ID)
		}
		if slices.ContainsFunc(r.Runs[:i], func(below spend.Run) bool { return below.RunKey == report.RunKey }) ||
			run != nil && slices.ContainsFunc(p.Lineage(run)[1:], func(above *store.Run) bool {
				return slices.ContainsFunc(r.Runs[:i], func(below spend.Run) bool { return below.RunKey == above.RunKey })
			}) {
			return nil, fault.Invalid("run %q cannot lie both above and below run %q", report.ID, r.Runs[0].ID)
		}
		switch {
		case run == nil || report.Scope != "" || report.Parent.ID == "" || report.Parent == run.Parent:
		case !run.Managed && (run.Client != "" && report.Parent.Client == "" || r.Enclosed && i == len(r.Runs)-2):
			resumed = append(resumed, report)
			report.Parent = run.Parent
		case run.Parent.ID != "" || run.Client == "" && !r.Enclosed && !p.owns(r.Key, run):
			report.Parent = run.Parent // so that a run cannot leave its limits, nor come under another key's
		}
		if run == nil || run.Trigger == "" && report.Trigger != "" || run.Parent != report.Parent && report.Parent.ID != "" {
			report.Started, report.Ended = p.Now, p.Now
			reports = append(reports, report)
		}
	}
	if len(r.Runs) == 0 {
		return nil, nil
	}
	p.Note(p.RecordRuns(spend.Batch{Runs: reports}))
	for _, report := range slices.Backward(resumed) {
		p.carryOver(p.FindRun(report.RunKey), p.FindRun(report.Parent))
	}
	return p.Lineage(p.FindRun(r.Runs[0].RunKey)), nil
}

// takesOver reports whether an agent's key would move another key's session below
// a run of its own, with which it could then cancel it.
func takesOver(key *access.Key, session *store.Run, parent spend.RunKey) bool {
	seenBy := session.Labels.Get(access.KeyAttribute)
	return key.Role == access.Agent && seenBy != "" && seenBy != key.Name &&
		session.Client != "" && parent.ID != "" && parent.Client == "" && parent != session.Parent
}

// carryOver moves a session that was resumed under another declared run. What
// it spent so far stays under the limits that it was spent under.
func (p *posting) carryOver(session, parent *store.Run) {
	spent := p.tree(session)
	before := p.Lineage(session)[1:]
	spent.Cost = spent.Cost + p.control(session).CarriedCost
	spent.Calls = spent.Calls + p.control(session).CarriedCalls
	session.Parent, session.ParentRowID = parent.RunKey, parent.RowID
	p.Note(p.Runs.Save())
	clear(p.trees)
	for sign, line := range map[int64][]*store.Run{-1: before, 1: p.Lineage(session)[1:]} {
		for _, run := range line {
			control := p.edit(run)
			// No limit is greater, and no greater amount could be read again.
			control.CarriedCost = max(-spend.MaxMoney, min(control.CarriedCost+spend.Money(sign)*spent.Cost, spend.MaxMoney))
			control.CarriedCalls += sign * spent.Calls
		}
	}
	p.coverHolds()
}
