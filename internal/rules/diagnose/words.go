package diagnose

import (
	"time"

	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/spend"
)

// tokens formats a number of tokens to two significant digits, since most are estimates.
func tokens(n int64) string { return spend.Commas(rounded(n)) + " tokens" }

// rounded rounds to two significant digits.
func rounded(n int64) int64 {
	unit := int64(1)
	for n/unit >= 100 {
		unit *= 10
	}
	return (n + unit/2) / unit * unit
}

// duration formats a length of time in minutes, hours or days.
func duration(d time.Duration) string {
	switch {
	case d < 2*time.Hour:
		return english.Count(int64(d.Round(time.Minute)/time.Minute), "minute")
	case d < 48*time.Hour:
		return english.Count(int64(d.Round(time.Hour)/time.Hour), "hour")
	}
	return english.Count(int64(d/(24*time.Hour)), "day")
}

// cures holds a finding's cure for each client that needs its own wording.
type cures struct {
	claudeCode, codex, geminiCLI string
	// author is the cure for a custom agent's author, and for a client with no cure of its own.
	author string
}

// fitting returns the cure for the client whose runs would save the most.
func (c cures) fitting(cases []runCause) string {
	var byClient Details
	for _, rc := range cases {
		byClient.add(Detail{Name: rc.run.Client, Cost: rc.Saving})
	}
	byClient.sort()
	own := map[string]string{spend.ClaudeCode: c.claudeCode, spend.Codex: c.codex, spend.GeminiCLI: c.geminiCLI}
	if cure := own[byClient[0].Name]; cure != "" {
		return cure
	}
	return c.author
}
