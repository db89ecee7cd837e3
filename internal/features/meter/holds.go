package meter

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/limit"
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
	cost.Expected, _ = p.book.Price(&r.Call)
	amount, basis := p.book.Price(&worst)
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

// admit places a request's hold, or returns what stands in its way. Only a firm
// refusal stops a run: the first may rest on holds that are yet to be booked.
func (p *posting) admit(r *Request, hold *store.Hold, firm bool) error {
	newClaimant(p.ledger, r.Key).seatRequest(r)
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
		refusal = limit.RunRefusal(p.workspace, r.Call.Key, limit.MaxContext, r.Call.Usage.Prompt(), most)
	} else if most := spend.Money(limits.Limit(limit.MaxCost)); cost.Expected > most {
		refusal = limit.CostRefusal(p.workspace, r.Call.Key, limit.Cap{Limit: most}, cost)
	} else if most := limits.Limit(limit.MaxLoop); r.LoopRounds > 0 && r.LoopRounds >= most {
		refusal = limit.RunRefusal(p.workspace, r.Call.Key, limit.MaxLoop, r.LoopRounds, most)
	}
	if refusal != nil {
		refusal.Lift = limit.Command(p.workspace, "limits set", "", "--max-"+string(refusal.Limit), refusal.Limit.Format(refusal.Raised))
	}
	return refusal
}

// enterRuns returns the lineage of a request's run, and makes the runs that are new.
func (p *posting) enterRuns(r *Request) ([]*store.Run, error) {
	var reports []spend.Run
	var resumed []spend.Run
	for i, report := range r.Runs {
		run := p.find(report.RunKey)
		if run != nil && report.Client == "" && !p.mayTouch(r.Key, run) {
			return nil, wrong(ErrConflict, "the run id %q is taken by another key; choose another", report.ID)
		}
		if run != nil && !r.Enclosed && takesOver(r.Key, run, report.Parent) {
			return nil, wrong(ErrConflict, "session %q is another key's, and cannot be put below run %q", report.ID, report.Parent.ID)
		}
		if slices.ContainsFunc(r.Runs[:i], func(below spend.Run) bool { return below.RunKey == report.RunKey }) ||
			run != nil && slices.ContainsFunc(p.lineage(run)[1:], func(above *store.Run) bool {
				return slices.ContainsFunc(r.Runs[:i], func(below spend.Run) bool { return below.RunKey == above.RunKey })
			}) {
			return nil, wrong(ErrInvalid, "run %q cannot lie both above and below run %q", report.ID, r.Runs[0].ID)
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
			report.Started, report.Ended = p.now, p.now
			reports = append(reports, report)
		}
	}
	if len(r.Runs) == 0 {
		return nil, nil
	}
	p.note(p.runs.record(spend.Batch{Runs: reports}, p.relabel))
	for _, report := range slices.Backward(resumed) {
		p.carryOver(p.find(report.RunKey), p.find(report.Parent))
	}
	return p.lineage(p.find(r.Runs[0].RunKey)), nil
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
	before := p.lineage(session)[1:]
	spent.Cost = spent.Cost + p.control(session).CarriedCost
	spent.Calls = spent.Calls + p.control(session).CarriedCalls
	session.Parent, session.ParentRowID = parent.RunKey, parent.RowID
	p.note(p.runs.save())
	clear(p.trees)
	for sign, line := range map[int64][]*store.Run{-1: before, 1: p.lineage(session)[1:]} {
		for _, run := range line {
			control := p.edit(run)
			// No limit is greater, and no greater amount could be read again.
			control.CarriedCost = max(-spend.MaxMoney, min(control.CarriedCost+spend.Money(sign)*spent.Cost, spend.MaxMoney))
			control.CarriedCalls += sign * spent.Calls
		}
	}
	p.coverHolds()
}

// place holds a request's worst case under every cap that applies, or under none.
func (p *posting) place(r *Request, line []*store.Run, hold *store.Hold) obstacle {
	cost, priced := p.cost(r)
	cost.Overdue = r.overdue
	loans := p.borrow(line, cost.Worst)
	ceilings := p.ceilings(p.expectedLabels(&r.Call.Labels), line)
	caps, o := p.fit(ceilings, cost)
	if !priced && !r.AllowUnpriced && slices.ContainsFunc(ceilings, func(c ceiling) bool { return c.Limit < boundless }) {
		o = obstacle{Refusal: limit.PriceRefusal(r.Call.Labels[spend.Model])}
		if provider := r.Call.Labels[spend.Provider]; r.MayBeFree {
			o.Message += " If all of this provider's models are free: `" + limit.Command(spend.DefaultWorkspace, "prices discount", "100", "--provider", provider) + "`."
		}
	}
	if o.Refusal != nil {
		p.giveBack(loans, boundless)
		return o
	}

	// If the gateway dies now, this is what is booked.
	guess := r.Call
	guess.Quality = spend.Guessed
	guess.Shape = spend.Shape{}
	guess.Usage.Output = cmp.Or(r.GuessedOutput, guess.Usage.Output)
	hold.Sightings = []spend.Sighting{guess}
	hold.Amount, hold.Expected = cost.Worst, cost.Expected
	hold.Caps, hold.Overdraws = caps, overdrawn(ceilings, cost)
	hold.Loans = loans
	p.claim(hold, 1)
	p.tx.SaveHold(hold)
	return o
}

// settle puts what was billed on disk in the place of a hold, where it goes on
// counting against its caps until it is booked. If the hold no longer stands,
// it was booked as an estimate, which this corrects.
func (p *posting) settle(hold store.Hold, standing *store.Hold, billed []spend.Sighting, possible *spend.Usage) {
	if standing != nil {
		hold.Caps = standing.Caps
		p.claim(&hold, -1)
	} else if hold.Caps, hold.Loans = nil, nil; billed == nil {
		billed = []spend.Sighting{hold.Sightings[0]}
		billed[0].Usage = spend.Usage{}
		billed[0].Quality = spend.Final
	}
	if len(billed) > 0 && billed[0].Quality != spend.Guessed {
		p.noteAnswer(&hold.Sightings[0].Labels, &billed[0].Labels)
	}
	var cost, lent spend.Money
	for i := range billed {
		billed[i].Revision = 1
		amount, _ := p.book.Price(&billed[i])
		cost += amount
	}
	// What was borrowed is spoken for until it has been given back.
	for _, loan := range hold.Loans {
		lent += loan.Amount
	}
	if len(billed) > 0 && billed[0].Quality != spend.Final {
		cost = max(cost, hold.Amount)
		hold.Possible = cost
		if possible != nil {
			hold.Possible = min(p.costWith(billed[0], *possible), cost)
		}
	}
	hold.Amount = max(cost, lent)
	hold.Overdraws = nil
	hold.Sightings, hold.Settled = billed, true
	if hold.Caps != nil && len(billed) > 0 && p.Policy.UsesModel() {
		p.refile(&hold, p.labelsOf(&billed[0])) // another model may have answered than was expected
	}
	p.claim(&hold, 1)
	p.tx.SaveHold(&hold)

	if len(billed) == 0 || alone(&billed[0]) || (&spend.Call{Sighting: billed[0]}).Side() {
		return
	}
	if run := p.find(billed[0].Run); run != nil {
		p.alive(p.lineage(run))
		if p.edit(run).Breaker.Answer(&billed[0]) {
			p.suspect(run)
		}
	}
}

// costWith prices a call as if it had other usage.
func (p *posting) costWith(s spend.Sighting, usage spend.Usage) spend.Money {
	s.Usage = usage
	cost, basis := p.book.Price(&s)
	if basis == spend.Unpriced {
		return standInCost(usage) / 10
	}
	return cost
}

// bookHolds turns holds into calls.
func (p *posting) bookHolds(holds []*store.Hold) error {
	batch := spend.Batch{Sightings: make([]*spend.Sighting, 0, len(holds)), Runs: make([]spend.Run, 0, len(holds))}
	for _, hold := range holds {
		p.claim(hold, -1)
		p.giveBack(hold.Loans, boundless)
		p.expectUnconfirmed(hold)
		for i := range hold.Sightings {
			batch.Sightings = append(batch.Sightings, &hold.Sightings[i])
		}
		if len(hold.Sightings) > 0 && alone(&hold.Sightings[0]) {
			batch.Runs = append(batch.Runs, runOfItsOwn(&hold.Sightings[0], hold.Trigger))
		}
	}
	_, err := p.record(batch)
	return err
}

// alone reports whether a call named no run.
func alone(s *spend.Sighting) bool { return s.Run.ID == s.Key }

func runOfItsOwn(s *spend.Sighting, trigger spend.Trigger) spend.Run {
	run := spend.Run{RunKey: s.Run, Trigger: trigger, State: spend.Succeeded, Started: s.At - spend.Instant(s.DurationMillis), Ended: s.At, HiddenKnown: true}
	if s.Failed || s.Quality == spend.Guessed && s.Revision == 0 {
		run.State, run.ErrorCode = spend.Failed, "interrupted"
	}
	for _, d := range [...]spend.Dim{spend.Client, spend.Agent, spend.Project, spend.User, spend.Task, spend.Attributes} {
		run.Labels[d] = s.Labels[d]
	}
	return run
}
