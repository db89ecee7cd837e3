// Package diagnose says why a bill is what it is. An Examiner reduces each run
// to a small Profile, and Diagnose draws the findings from the profiles, so that
// only one run's calls need be in memory. Each cause has a file of its own.
package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// RulesVersion must be raised by any change here, in replay or in loop that
// alters a profile or a diagnosis, so that the stored ones are worked out again.
const RulesVersion = "4"

// proofsKept is how many calls a run offers as proof of a cause.
const proofsKept = 3

// Subject is a run, in its place among the others.
type Subject struct {
	*spend.Run
	Root  spend.RunKey
	Depth int
	// Fork is set for a run that has an Origin.
	Fork *replay.Fork
}

// Place is all of a Subject that its profile rests on, but for its key. A stored
// profile holds for as long as its place and its calls are the same.
type Place struct {
	Depth  int
	Forked bool
	Fork   replay.Fork
}

// Place returns the subject's place.
func (s *Subject) Place() Place {
	if s.Fork == nil {
		return Place{Depth: s.Depth}
	}
	return Place{s.Depth, true, *s.Fork}
}

// Profile is what the rules need to know of a run's calls. Its names are copies,
// so that it does not keep in memory the pages that they came from.
type Profile struct {
	*Subject
	Anatomy Anatomy
	Totals  spend.Totals
	// Turns counts the conversation's calls, whose prompts add up to PromptTokens.
	Turns, PromptTokens int64
	// Startup is the tokens sent before the first word, or zero if unknown.
	Startup int64
	// Instructions is the version of them that the run's calls name.
	Instructions string
	Tools        []ToolUse
	Lifetimes    Lifetimes
	Throttled    Throttled
	Causes       []Cause
	// Saving is that of all the causes' cures in one replay.
	Saving spend.Money
}

// Cause is one kind of waste in one run.
type Cause struct {
	Kind Kind
	// Saving is what the cure takes off Cost, the cost of the calls that it changes.
	Saving, Cost spend.Money
	Proofs       []Proof
	// Estimated says that the price or the usage of one of those calls is.
	Estimated bool

	// The kind's own file says what these four hold.
	Count   int64
	Tokens  int64
	Name    string
	Details Details
	// These have what only one kind needs.
	Growth *growthFacts
	Side   *sideFacts
}

// Proof is a call that shows a cause.
type Proof struct {
	// Call counts the lines of the run's bill from 1.
	Call int       `json:"call"`
	At   time.Time `json:"at"`
	Note string    `json:"note"`
}

// Examiner profiles runs, one after another.
type Examiner struct {
	book    *price.Book
	economy map[economyKey]string

	// These describe the run in hand.
	subject     *Subject
	run         replay.Run
	steps       []spend.Step
	lifetimes   Lifetimes
	carryRates  []float64
	repetitions []repetition
	counts      []bool
	// marks has every call at which a rule saw something, for the run's story.
	marks []mark

	// These are scratch space, kept from run to run.
	held   map[block]bool
	toolOf map[*spend.Input]string
}

// mark is a rule's remark on a call. Most are never read, so the words wait.
type mark struct {
	kind   Kind
	call   int
	weight int64
	note   func() string
}

// NewExaminer returns an examiner for one goroutine.
func NewExaminer(book *price.Book) *Examiner {
	return &Examiner{book: book, economy: map[economyKey]string{}, held: map[block]bool{}, toolOf: map[*spend.Input]string{}}
}

// Examine profiles a run from all its calls, in order of time. Only the dollars
// of those that counts accepts are counted; a nil counts accepts all.
func (e *Examiner) Examine(subject *Subject, calls []*spend.Call, counts func(*spend.Call) bool) *Profile {
	p := &Profile{Subject: subject}
	e.counts = e.counts[:0]
	for _, call := range calls {
		e.counts = append(e.counts, counts == nil || counts(call))
	}
	e.subject, e.steps, e.marks = subject, spend.Steps(calls), e.marks[:0]
	e.run.Load(e.book, calls, subject.Fork)
	e.priceCarrying()
	e.repetitions = e.findRepetitions()
	for i := range e.run.Calls {
		if c := &e.run.Calls[i]; e.counted(i) {
			p.Anatomy.addCall(&e.run, c)
			p.Instructions = cmp.Or(c.Labels[spend.Instructions], p.Instructions)
			p.Totals.Add(c.Totals())
			p.Throttled.add(i, c)
			if c.Turn {
				p.Turns, p.PromptTokens = p.Turns+1, p.PromptTokens+c.Usage.Prompt()
			}
		}
	}
	p.Startup, p.Instructions = e.run.Startup, strings.Clone(p.Instructions)
	e.lifetimes = e.priceLifetimes()
	p.Tools = e.priceTools()
	p.Lifetimes = e.lifetimes

	var together replay.Plan
	for _, rule := range rules {
		if rule.find == nil {
			continue
		}
		cause, plan := rule.find(e)
		if cause == nil {
			continue
		}
		cause.Kind = rule.kind
		if e.price(cause, plan) {
			p.Causes = append(p.Causes, *cause)
			p.Saving = cause.Saving
			together.Add(plan)
		}
	}
	if len(p.Causes) > 1 {
		p.Saving = e.saving(together)
	}
	return p
}

func (e *Examiner) counted(call int) bool { return e.counts[call] }

// saving returns what a plan takes off the counted calls.
func (e *Examiner) saving(plan replay.Plan) (saving spend.Money) {
	e.run.Replay(plan, func(i int, cost spend.Money) {
		if e.counted(i) {
			saving += e.run.Calls[i].Cost - cost
		}
	})
	return saving
}

// price gives a cause its dollars and proofs, and reports whether its cure pays.
func (e *Examiner) price(cause *Cause, plan replay.Plan) bool {
	e.run.Replay(plan, func(i int, cost spend.Money) {
		if c := &e.run.Calls[i]; e.counted(i) {
			cause.Saving = cause.Saving + c.Cost - cost
			cause.Cost = cause.Cost + c.Cost
			cause.Estimated = cause.Estimated || c.Basis.Estimated() || c.Quality == spend.Guessed
		}
	})
	if cause.Saving <= 0 {
		return false
	}
	cause.Proofs, cause.Name = e.proofs(cause.Kind), strings.Clone(cause.Name)
	for i := range cause.Details {
		cause.Details[i].Name = strings.Clone(cause.Details[i].Name)
	}
	return true
}

// proofs returns the weightiest marks of a kind, those on counted calls first.
func (e *Examiner) proofs(kind Kind) (proofs []Proof) {
	var marks []mark
	for _, m := range e.marks {
		if m.kind == kind {
			if !e.counted(m.call) {
				m.weight = -1
			}
			marks = append(marks, m)
		}
	}
	slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(b.weight, a.weight) })
	for _, m := range marks[:min(len(marks), proofsKept)] {
		proofs = append(proofs, Proof{Call: m.call + 1, At: e.run.Calls[m.call].At.Time(), Note: m.note()})
	}
	return proofs
}

func (e *Examiner) mark(kind Kind, call int, weight int64, note func() string) {
	e.marks = append(e.marks, mark{kind, call, weight, note})
}

// edit returns the plan's edit of a call, to be changed.
func (e *Examiner) edit(plan *replay.Plan, call int) *replay.Edit {
	if plan.Edits == nil {
		plan.Edits = make([]replay.Edit, len(e.run.Calls))
	}
	return &plan.Edits[call]
}

func (s *Subject) codingClient() bool { return replay.CodingClient(s.Client) }

// agent names who does the run's work.
func (s *Subject) agent() string { return cmp.Or(s.Labels[spend.Agent], s.Client, "unnamed") }
