package phrase

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
	"github.com/gasto-dev/gasto/internal/spend"
)

// FindingCost writes what a finding could save, and marks an estimate (~).
func FindingCost(f *diagnose.Finding) string {
	if f.Basis == diagnose.Estimated {
		return "~" + f.Saving.String()
	}
	return f.Saving.String()
}

// Detail writes one part of a finding.
func Detail(d diagnose.Detail) string {
	var figures []string
	if d.Cost != 0 {
		figures = append(figures, d.Cost.String())
	} else if d.Tokens != 0 {
		figures = append(figures, Brief(d.Tokens)+" tokens")
	}
	if d.Count != 0 {
		figures = append(figures, "×"+spend.Commas(d.Count))
	}
	return fmt.Sprintf("%s %s", cmp.Or(d.Name, "(none)"), strings.Join(figures, " "))
}

// ShortID cuts a UUID to a start that is all but sure to be unique. The first
// two groups of some are only a time, which runs that began together share.
func ShortID(id string) string {
	const uuidLength, version = 36, 14
	switch {
	case len(id) != uuidLength || strings.Count(id, "-") != 4:
		return id
	case id[version] == '4':
		return id[:8]
	}
	return id[:18]
}

// Stretch says what telemetry shows on one side of a fix.
func Stretch(fix alert.Fix, s alert.Stretch) string {
	switch {
	case s == alert.Stretch{}:
		return "Unknown, as no telemetry came"
	case fix.Purpose != "":
		return fmt.Sprintf("%s for %s, %s of the %s in telemetry, beside %s", s.Cost, Count(s.Calls, fix.Purpose+" call"),
			cmp.Or(Percent(s.Cost, s.Total), "0%"), s.Total, Count(s.Causes, fix.Cause+" call"))
	case s.Calls == 0:
		return "No turns of the conversation"
	}
	// Compactions are the price of a small window, so a turn bears its part of all spend.
	return fmt.Sprintf("%s for %s, or %s a turn; %s a turn with subagents and side calls",
		s.Cost, Count(s.Calls, "turn"), s.Cost/spend.Money(s.Calls), s.Total/spend.Money(s.Calls))
}

// Verdict says whether a fix works.
func Verdict(verdict alert.Verdict) string {
	switch verdict {
	case alert.Working:
		return "It works: the calls have stopped, while what used to cause them goes on."
	case alert.Returned:
		return "The calls are back. `gasto alerts` says what to do."
	case alert.Unrestarted:
		return "Sessions from before the fix have still made the calls. Restart them, and Claude Code's daemon."
	case alert.NoTelemetry:
		return "Unknown: telemetry is not arriving, and silence proves nothing. See `gasto doctor`."
	case alert.NothingBefore:
		return "Telemetry shows no such calls before the fix, so there is nothing to compare."
	case alert.Measured:
		return "Compare with care: the work differs too."
	}
	return "Too early to tell: too little of the same work has been done since."
}

// AsOf says that findings were made earlier, and is empty if they were not.
func AsOf(made time.Time) string {
	if made.IsZero() {
		return ""
	}
	return "The findings are as of " + made.Format("2 Jan at 15:04") + ", as they take long to make for so many runs."
}
