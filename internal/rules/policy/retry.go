package policy

import "time"

// The defaults of a Retry: one more attempt, within a delay that a waiting person will accept.
const (
	DefaultAttempts      = 2
	DefaultLatencyBudget = 2500 * time.Millisecond
	DefaultPenalty       = 0.15

	firstBackoff   = 200 * time.Millisecond
	longestBackoff = 2 * time.Second
	// The budget divided by slackDivisor is left unused, in case timers fire late.
	slackDivisor = 20
)

// Retry is what to do when a provider throttles or is overloaded.
type Retry struct {
	// Attempts is the most attempts on the first model, including the first attempt.
	Attempts int
	// Budget limits the time from the first attempt to the refusal of the last.
	Budget time.Duration
	// Fallback then tries each lower tier once, even if Budget is used up.
	Fallback bool
	// Penalty is how much the caller should lower its confidence in a lower tier's answer.
	Penalty float64
}

// Throttling describes a call's attempts so far, which the provider all refused.
type Throttling struct {
	Attempts int
	// Elapsed is the time since the first attempt began, and Latest is how long the last one took.
	Elapsed, Latest time.Duration
	// RetryAfter is the wait that the provider asked for, if any.
	RetryAfter time.Duration
}

// Backoff returns how long to wait before another attempt, and whether to make one.
// jitter is a random number from 0 to 1, which spreads out callers that were refused
// together. An attempt is made only if a refusal as slow as the last would still
// arrive within the budget.
func (r *Retry) Backoff(t Throttling, jitter float64) (wait time.Duration, again bool) {
	longest := min(firstBackoff<<min(t.Attempts-1, 8), longestBackoff)
	wait = max(time.Duration(float64(longest)*(1+jitter)/2), t.RetryAfter)
	remaining := r.Budget - r.Budget/slackDivisor - t.Elapsed
	return wait, t.Attempts < r.Attempts && wait <= remaining-t.Latest
}
