package diagnose

import (
	"fmt"
	"math"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// several writes a number with its noun.
func several[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return spend.Commas(int64(n)) + " " + noun + "s"
}

// tokens writes a count of tokens to two figures, which is all that most deserve.
func tokens(n int64) string { return spend.Commas(rounded(n)) + " tokens" }

func rounded(n int64) int64 {
	unit := int64(1)
	for n/unit >= 100 {
		unit *= 10
	}
	return (n + unit/2) / unit * unit
}

func share[N ~int64](part, whole N) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/math.Max(float64(whole), 1))
}

func pause(d time.Duration) string {
	switch {
	case d < 2*time.Hour:
		return several(int64(d.Round(time.Minute)/time.Minute), "minute")
	case d < 48*time.Hour:
		return several(int64(d.Round(time.Hour)/time.Hour), "hour")
	}
	return several(int64(d/(24*time.Hour)), "day")
}

// cures has a cure for each client that has one of its own.
type cures struct {
	claudeCode, codex, geminiCLI string
	// author is for whoever writes the agent, and for clients with no setting.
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
