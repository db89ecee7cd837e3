package policy

import (
	"math"
	"sort"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// The defaults of a Shadow.
const (
	DefaultSample      = 0.1
	DefaultDailyBudget = spend.Dollar
	DefaultAgreement   = 0.95

	// z is the half-width of a 95% interval, in standard deviations.
	z = 1.959964
	// mostSamples is more than anyone would wait for.
	mostSamples = 100_000
)

// Comparison says when two answers agree.
type Comparison string

// The comparisons.
const (
	SameLabel  Comparison = "label"
	SameFields Comparison = "fields"
	SameTool   Comparison = "tool"
)

// Shadow sends a sample of the calls in a scope to a second model.
type Shadow struct {
	Scope
	Tier Tier
	// Sample is the share of the calls that is sent.
	Sample  float64
	Compare Comparison
	// Fields are paths, with dots between their parts.
	Fields      []string
	DailyBudget spend.Money
	// Agreement is the share of answers that must agree for a switch.
	Agreement float64
}

// Trial names what is being compared. A change in any of it starts a new count.
type Trial struct {
	Scope
	Model, Candidate string
	// Compared is a Comparison, with its fields after a colon.
	Compared string
}

// Trial returns the trial of a candidate against a provider's model.
func (s *Shadow) Trial(provider, model, candidate string) Trial {
	t := Trial{Scope: s.Scope, Model: model, Candidate: candidate, Compared: string(s.Compare)}
	t.Provider = provider
	if s.Fields != nil {
		t.Compared += ": " + strings.Join(s.Fields, ", ")
	}
	return t
}

// Tally is the verdicts of a trial, which is all that is kept of its answers.
type Tally struct {
	Agreed, Differed int64
	// Cost and CandidateCost are those of the calls that both models answered,
	// the candidate's as if it had been Warm.
	Cost, CandidateCost spend.Money
	// Spent is on all the shadow calls, also those that came to no verdict.
	Spent spend.Money
}

// Warm returns a candidate's usage as it would be after a switch. It sees too few
// calls to keep its cache, and would then read as much of a prompt as the first
// model did. Where prompts are marked, only what it wrote could have been read.
func Warm(candidate, first spend.Usage, marked bool) spend.Usage {
	missed := max(candidate.Prompt()*first.CacheRead/max(first.Prompt(), 1)-candidate.CacheRead, 0)
	paid := []*int64{&candidate.CacheWrite1h, &candidate.CacheWrite5m}
	if !marked {
		paid = append(paid, &candidate.Input)
	}
	for _, tokens := range paid {
		read := min(*tokens, missed)
		*tokens = *tokens - read
		candidate.CacheRead = candidate.CacheRead + read
		missed = missed - read
	}
	return candidate
}

// Advice is what a tally supports.
type Advice string

// The advice.
const (
	Switch    Advice = "switch"
	Stay      Advice = "stay"
	Undecided Advice = "undecided"
)

// Judgement is a tally, read with its uncertainty.
type Judgement struct {
	Agreement float64 `json:"agreement"`
	// Low and High bound the true agreement, with 95% confidence.
	Low    float64 `json:"agreement_low"`
	High   float64 `json:"agreement_high"`
	Advice Advice  `json:"advice"`
	// Needed is how many more samples would decide if the rate held. It is zero
	// once that is decided, and where the rate is too near the target ever to.
	Needed int64 `json:"samples_needed"`
}

// Judge advises a switch only if all of the interval reaches the target, and
// the candidate is cheaper.
func (t Tally) Judge(target float64) Judgement {
	n := float64(t.Agreed + t.Differed)
	j := Judgement{Advice: Undecided}
	rate := 1.0 // with no samples, the fewest that could do
	j.High = 1
	if n > 0 {
		rate = float64(t.Agreed) / n
		j.Agreement = rate
		j.Low, j.High = wilson(rate, n)
	}
	switch {
	case j.High < target || j.Low >= target && t.CandidateCost >= t.Cost:
		j.Advice = Stay
	case j.Low >= target:
		j.Advice = Switch
	default:
		j.Needed = int64(sort.Search(mostSamples, func(more int) bool {
			low, high := wilson(rate, n+float64(more))
			return low >= target || high < target
		}) % mostSamples)
	}
	return j
}

// wilson returns the score interval, which holds near 100% where the usual one does not.
func wilson(rate, n float64) (low, high float64) {
	middle := rate + z*z/(2*n)
	half := z * math.Sqrt(rate*(1-rate)/n+z*z/(4*n*n))
	return max((middle-half)/(1+z*z/n), 0), min((middle+half)/(1+z*z/n), 1)
}
