package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Kind names a cause of cost, or an early warning.
type Kind string

// The kinds of finding.
const (
	ContextGrowth    Kind = "context-growth"
	OversizedModel   Kind = "oversized-model"
	Loop             Kind = "loop"
	Polling          Kind = "polling"
	DuplicatedPrompt Kind = "duplicated-prompt"
	BulkyPayload     Kind = "bulky-payload"
	ExpensiveTool    Kind = "expensive-tool"
	ColdCache        Kind = "cold-cache"
	StartupOverhead  Kind = "startup-overhead"
	SideCalls        Kind = "side-calls"
	DeepDelegation   Kind = "deep-delegation"
	Throttling       Kind = "throttling"
)

const (
	// A finding below a cent, or below one part in trivialPart of the bill, is left
	// out. A loop is a fault that will come back, so a smaller one is worth telling.
	trivialPart  = 100
	loopKeenness = 10

	// A finding is measured while less than this share of it rests on a guess.
	estimatedShare = 0.05

	runsNamed     = 100
	evidenceShown = 5
	detailsShown  = 12
)

// rule is one cause of cost.
type rule struct {
	kind  Kind
	title string
	// find looks at the run in hand, and returns any cause with its cure.
	find func(*Examiner) (*Cause, replay.Plan)
	// confirm, if set, gives the cases that hold in the light of all the runs.
	confirm func(cases []runCause, all []*Profile) []runCause
	// describe puts the cases, the dearest first, into words.
	describe func(f *Finding, cases []runCause, all []*Profile)
}

var rules = []rule{
	{ContextGrowth, "History that grows is paid for on every call", findGrowth, nil, describeGrowth},
	{OversizedModel, "Short, simple tasks go to a large model", findOversized, confirmOversized, describeOversized},
	{Loop, "Steps go round and get nowhere", findLoops, nil, describeLoops},
	{Polling, "A whole context is paid for, only to wait", findPolling, nil, describePolling},
	{DuplicatedPrompt, "The same text is in one context many times", findDuplicates, nil, describeDuplicates},
	{BulkyPayload, "Large results are carried by every later call", findBulky, nil, describeBulky},
	{ExpensiveTool, "The most used tool is also by far the dearest", nil, confirmExpensiveTools, describeExpensiveTools},
	{ColdCache, "A prefix is paid for again, not read from the cache", findColdCache, nil, describeColdCache},
	{StartupOverhead, "Much is sent before the first word, on every call", findStartup, confirmStartup, describeStartup},
	{SideCalls, "The client makes calls of its own", findSideCalls, nil, describeSideCalls},
	{DeepDelegation, "Work is handed down a long chain of agents", findDelegation, nil, describeDelegation},
}

// runCause is a cause with the run that it was found in.
type runCause struct {
	*Cause
	run *Profile
}

// Diagnosis is why a bill is what it is.
type Diagnosis struct {
	Total spend.Money `json:"total_usd"`
	// Estimated is a part of Total, and UnpricedCalls are missing from it.
	Estimated     spend.Money `json:"estimated_usd"`
	UnpricedCalls int64       `json:"unpriced_calls"`
	// Saving applies all the findings' cures together, so no dollar counts twice.
	Saving   spend.Money `json:"saving_usd"`
	Anatomy  Anatomy     `json:"anatomy"`
	Findings []Finding   `json:"findings"`
	Warnings []Warning   `json:"warnings"`
	// AsOf is set on a diagnosis that was made earlier, and lacks the calls since.
	AsOf time.Time `json:"as_of,omitzero" required:"false"`
}

// Finding is a cause of cost, with its dollars, its evidence and its cure.
type Finding struct {
	Kind Kind `json:"kind"`
	// Saving is what the cure takes off Cost, the cost of the calls that it changes.
	Saving spend.Money `json:"usd"`
	Cost   spend.Money `json:"calls_cost_usd"`
	Basis  Basis       `json:"basis"`

	// Title says in a few words what the kind is, and Summary what was found.
	Title       string `json:"title"`
	Summary     string `json:"summary"`
	Cure        string `json:"cure"`
	Assumptions string `json:"assumptions"`
	// Policy is the lines of gasto.toml that the cure names, if it names any.
	Policy string `json:"policy,omitempty"`

	// Runs has the ids of the dearest hundred of RunCount runs.
	Runs     []string   `json:"runs"`
	RunCount int        `json:"run_count"`
	Evidence []Evidence `json:"evidence"`
	// Details splits the finding by tool, reason, purpose or depth.
	Details Details `json:"details,omitempty"`
}

// Basis says how far a finding's dollars can be trusted.
type Basis string

const (
	// Measured dollars rest on billed tokens alone.
	Measured Basis = "measured"
	// Estimated dollars rest on a guess too, which the assumptions name.
	Estimated Basis = "estimated"
)

// Evidence is a run's part in a finding.
type Evidence struct {
	Run     string      `json:"run"`
	Project string      `json:"project"`
	Saving  spend.Money `json:"usd"`
	Calls   []Proof     `json:"calls"`
}

// Diagnose draws the findings from runs' profiles, which may be in any order.
func Diagnose(profiles []*Profile) *Diagnosis {
	profiles = slices.SortedFunc(slices.Values(profiles), func(a, b *Profile) int {
		if a.Started != b.Started {
			return cmp.Compare(a.Started, b.Started)
		}
		return a.Compare(b.RunKey)
	})
	d := &Diagnosis{Findings: []Finding{}, Warnings: warn(profiles)}
	found := map[Kind][]runCause{}
	for _, p := range profiles {
		d.Anatomy.add(&p.Anatomy)
		d.Estimated = d.Estimated + p.Totals.Estimated
		d.UnpricedCalls = d.UnpricedCalls + p.Totals.UnpricedCalls
		for i := range p.Causes {
			found[p.Causes[i].Kind] = append(found[p.Causes[i].Kind], runCause{&p.Causes[i], p})
		}
	}
	d.Total = d.Anatomy.Total()

	listed := map[*Profile][]*Cause{}
	for _, rule := range rules {
		cases := found[rule.kind]
		if rule.confirm != nil {
			cases = rule.confirm(cases, profiles)
		}
		slices.SortStableFunc(cases, func(a, b runCause) int { return cmp.Compare(b.Saving, a.Saving) })
		finding := newFinding(&rule, cases)
		if finding.trivial(d.Total) {
			continue
		}
		finding.Details.sort()
		rule.describe(&finding, cases, profiles)
		prescribe(&finding, cases)
		finding.Details = finding.Details[:min(len(finding.Details), detailsShown)]
		d.Findings = append(d.Findings, finding)
		for _, c := range cases {
			listed[c.run] = append(listed[c.run], c.Cause)
		}
	}
	if finding, found := findThrottling(profiles); found {
		d.Findings = append(d.Findings, finding)
	}
	slices.SortStableFunc(d.Findings, func(a, b Finding) int { return cmp.Compare(b.Saving, a.Saving) })
	for p, causes := range listed {
		d.Saving += p.savingOf(causes)
	}
	return d
}

func newFinding(r *rule, cases []runCause) Finding {
	f := Finding{Kind: r.kind, Title: r.title, Basis: Measured, RunCount: len(cases)}
	var estimated spend.Money
	for i, c := range cases {
		f.Saving = f.Saving + c.Saving
		f.Cost = f.Cost + c.Cost
		if c.Estimated {
			estimated += c.Saving
		}
		if i < runsNamed {
			f.Runs = append(f.Runs, c.run.ID)
		}
		if i < evidenceShown {
			f.Evidence = append(f.Evidence, Evidence{c.run.ID, c.run.Labels[spend.Project], c.Saving, c.Proofs})
		}
		for _, detail := range c.Details {
			f.Details.add(detail)
		}
	}
	if estimated.USD() > estimatedShare*f.Saving.USD() {
		f.Basis = Estimated
	}
	return f
}

func (f *Finding) trivial(total spend.Money) bool {
	least := max(spend.Cent, total/trivialPart)
	if f.Kind == Loop {
		least /= loopKeenness
	}
	return f.Saving < least
}

// savingOf returns what curing the listed causes together saves in the run. The
// joint replay holds the unlisted ones too, and each is taken off at its full
// worth alone, so the result errs low.
func (p *Profile) savingOf(listed []*Cause) spend.Money {
	together := p.Saving
	for i := range p.Causes {
		if cause := &p.Causes[i]; !slices.Contains(listed, cause) {
			together -= cause.Saving
		}
	}
	var best, apart spend.Money
	for _, cause := range listed {
		best = max(best, cause.Saving)
		apart = apart + cause.Saving
	}
	return min(max(together, best), apart)
}

// confirmGroups keeps the cases whose group has a Count of at least least.
func confirmGroups[K comparable](cases []runCause, least int64, group func(runCause) K) []runCause {
	counts := map[K]int64{}
	for _, c := range cases {
		counts[group(c)] += c.Count
	}
	return slices.DeleteFunc(cases, func(c runCause) bool { return counts[group(c)] < least })
}

// totals adds up the cases' counts and tokens.
func totals(cases []runCause) (count, tokens int64) {
	for _, c := range cases {
		count = count + c.Count
		tokens = tokens + c.Tokens
	}
	return count, tokens
}

// groupBy groups runs by a name, and keeps their order in and among the groups.
func groupBy(all []*Profile, name func(*Profile) string) (groups [][]*Profile) {
	index := map[string]int{}
	for _, p := range all {
		i, known := index[name(p)]
		if !known {
			i, index[name(p)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], p)
	}
	return groups
}
