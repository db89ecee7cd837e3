package alert

import (
	"fmt"
	"math"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// BeforeFix is the time that a fix is compared with, and AfterFix the latest
	// stretch in which it is watched.
	BeforeFix = 2 * week
	AfterFix  = 4 * week
	// restartTime is how long a session from before a fix may go on without it.
	restartTime = 3 * DayLength
	// A fix has worked once none of proofCalls has come that the same activity
	// used to cause. Chance would do that less than one time in a hundred.
	proofCalls = 5
	// recoveryDays of such work end a return: with three, one was a whole day.
	recoveryDays = 3
	// leastCauses is the fewest calls whose mean cost is worth comparing.
	leastCauses = 20
)

// Verdict is what telemetry shows of a fix.
type Verdict string

// The verdicts.
const (
	// NoTelemetry: none has come since the fix, or it has stopped coming.
	NoTelemetry Verdict = "no-telemetry"
	// Unrestarted: the calls go on, in sessions from before the fix alone.
	Unrestarted Verdict = "needs-restart"
	// TooEarly: too little has happened of what used to cause the calls.
	TooEarly Verdict = "too-early"
	// NothingBefore: telemetry shows no such calls before the fix either.
	NothingBefore Verdict = "nothing-before"
	// Working: the calls have stopped, while what used to cause them goes on.
	Working Verdict = "working"
	// Returned: the calls are made by a client that should have the fix.
	Returned Verdict = "returned"
	// Measured: there is enough to compare, for a fix that does not end all its calls.
	Measured Verdict = "measured"
)

// Stretch is what telemetry brought on one side of a fix.
type Stretch struct {
	Total spend.Money `json:"total_usd"`
	// Calls and Cost are of the purpose that the fix ends, or else of the conversation.
	Calls int64       `json:"calls"`
	Cost  spend.Money `json:"cost_usd"`
	// Causes counts the calls of the kind that sets those off.
	Causes int64 `json:"cause_calls"`
}

// Sample is some of Claude Code's spend, to which the same labels apply.
type Sample struct {
	// At is about when it was spent, and SessionStart when its session began.
	At, SessionStart spend.Instant
	Labels           spend.Labels
	Sources          spend.Source
	Calls            int64
	Cost             spend.Money
}

// Effect is what became of a fix.
type Effect struct {
	Verdict       Verdict
	Before, After Stretch

	fix     Fix
	applied spend.Instant
	// The calls came back at backAt, if it is set, and have cost back since.
	backAt  spend.Instant
	back    Stretch
	version string
	// calm counts the causes since the last such call, and calmDays has their days.
	calm     int64
	calmDays map[spend.Instant]bool
	// workedAt is the end of the last calm that proved the fix.
	workedAt spend.Instant
}

// EffectOf judges a fix by the spend before and after it, in order of time.
func EffectOf(fix Fix, applied spend.Instant, before, after []Sample) *Effect {
	e := &Effect{fix: fix, applied: applied, calmDays: map[spend.Instant]bool{}}
	var export Export
	versions := map[string]bool{}
	for _, s := range before {
		e.count(&e.Before, s)
		versions[s.Labels[spend.ClientVersion]] = true
	}
	for _, s := range after {
		export.Add(s.At, s.Sources, s.Cost)
		e.count(&e.After, s)
		// A resumed session keeps its start, but another version shows a restart.
		updated := len(versions) > 0 && s.Labels[spend.ClientVersion] != "" && !versions[s.Labels[spend.ClientVersion]]
		e.follow(s, s.SessionStart >= applied || updated || s.At.Sub(applied) >= restartTime)
	}
	e.Verdict = e.judge(export.Broken())
	return e
}

func (e *Effect) count(into *Stretch, s Sample) {
	if s.Sources&spend.Telemetry == 0 {
		return
	}
	into.Total += s.Cost
	if e.isCause(s) {
		into.Causes += s.Calls
	}
	if purpose := s.Labels[spend.Purpose]; purpose == e.fix.Purpose || e.fix.Purpose == "" && purpose == e.fix.Cause {
		into.Calls = into.Calls + s.Calls
		into.Cost = into.Cost + s.Cost
	}
}

// isCause leaves out the turns of automated runs, which nobody is prompted in.
func (e *Effect) isCause(s Sample) bool {
	unattended := e.fix.Purpose != "" && e.fix.Cause == spend.PurposeMain && s.Labels[spend.Mode] == spend.Automated
	return s.Labels[spend.Purpose] == e.fix.Cause && !unattended
}

// follow keeps track of whether the calls are back.
func (e *Effect) follow(s Sample, restarted bool) {
	switch {
	case s.Sources&spend.Telemetry == 0 || e.fix.Purpose == "":
	case e.isCause(s):
		e.calm, e.calmDays[s.At.Truncate(DayLength)] = e.calm+s.Calls, true
	case s.Labels[spend.Purpose] == e.fix.Purpose:
		if e.recovered() {
			e.backAt = 0
			e.back = Stretch{}
			e.workedAt = s.At
		}
		clear(e.calmDays)
		e.calm = 0
		if restarted {
			e.backAt = spend.Earliest(e.backAt, max(s.At, e.applied))
			e.version = s.Labels[spend.ClientVersion]
			e.count(&e.back, s)
		}
	}
}

// proven reports whether the calm has lasted for longer than chance allows.
func (e *Effect) proven() bool {
	if e.Before.Calls == 0 {
		return false
	}
	return float64(e.calm) >= math.Max(1, proofCalls*float64(e.Before.Causes)/float64(e.Before.Calls))
}

// recovered asks more of the calm that ends a return, since such calls come in bursts.
func (e *Effect) recovered() bool { return e.proven() && len(e.calmDays) >= recoveryDays }

func (e *Effect) judge(exportBroken bool) Verdict {
	ends := e.fix.Purpose != "" && !e.fix.ByHand
	switch {
	case ends && e.backAt != 0 && !e.recovered():
		return Returned
	case e.After == Stretch{} || exportBroken:
		return NoTelemetry
	case e.fix.Purpose != "" && e.proven():
		return Working
	case ends && e.After.Calls > 0:
		return Unrestarted
	case e.Before.Calls == 0:
		return NothingBefore
	case !ends && e.After.Calls > 0 && min(e.Before.Causes, e.After.Causes) >= leastCauses:
		return Measured
	}
	return TooEarly
}

// Alert returns the alert for calls that have come back, however few: the user
// asked for none.
func (e *Effect) Alert(fired []spend.Alert) []spend.Alert {
	if e.Verdict != Returned {
		return nil
	}
	subject := fmt.Sprintf("%s/%s/%d", KindReturned, e.fix.Kind, e.applied)
	// Until the fix has been seen to work again, it is the same return.
	if firedSince(fired, subject, e.workedAt) {
		return nil
	}
	a := spend.Alert{
		Key: dated(subject, e.backAt), Kind: KindReturned, At: e.backAt, Cost: e.back.Cost,
		Summary: fmt.Sprintf("%s calls are back since %s, though `gasto fix %s` turned them off on %s: %s so far, for %s.",
			e.fix.Purpose, dayName(e.backAt), e.fix.Kind, dayName(e.applied), spend.Commas(e.back.Calls), e.back.Cost),
		Cure: fmt.Sprintf("Run `gasto fix %s` to check that the setting is still there, and restart Claude Code and its daemon. "+
			"If they go on, an update may have dropped the setting.", e.fix.Kind),
	}
	if e.fix.TooOld(e.version) {
		a.Cure = fmt.Sprintf("They come from Claude Code %s, and the setting needs %s: upgrade it.", e.version, e.fix.Since)
	}
	return []spend.Alert{a}
}
