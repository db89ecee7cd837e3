package policy

import "time"

// The defaults of a Retry: one more try, within what a waiting person bears.
const (
	DefaultAttempts      = 2
	DefaultLatencyBudget = 2500 * time.Millisecond
	DefaultPenalty       = 0.15

	firstBackoff, longestBackoff = 200 * time.Millisecond, 2 * time.Second
	// One part in slackPart of the budget is left for timers that fire late.
	slackPart = 20
)

// Retry is what to do when a provider throttles or is overloaded.
type Retry struct {
	// Attempts counts those on the first model, the first included.
	Attempts int
	// Budget bounds the time from the first attempt to the last one's refusal.
	Budget time.Duration
	// Fallback then tries each lower tier once, whatever is left of Budget.
	Fallback bool
	// Penalty is what the caller should take off its confidence in such an answer.
	Penalty float64
}

// Throttling is how a call has fared so far.
type Throttling struct {
	Attempts int
	// Elapsed is the time since the first attempt, of which the last took Latest.
	Elapsed, Latest time.Duration
	// Asked is the wait that the provider asked for, if any.
	Asked time.Duration
}

// Backoff returns how long to wait before another attempt, or false if there is
// to be none. chance lies from 0 to 1, and spreads the callers that were refused
// together. An attempt is made only if a refusal as slow as the last would still
// come within the budget.
func (r *Retry) Backoff(t Throttling, chance float64) (wait time.Duration, again bool) {
	longest := min(firstBackoff<<min(t.Attempts-1, 8), longestBackoff)
	wait = max(time.Duration(float64(longest)*(1+chance)/2), t.Asked)
	return wait, t.Attempts < r.Attempts && wait <= r.Budget-r.Budget/slackPart-t.Elapsed-t.Latest
}
