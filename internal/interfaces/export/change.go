package export

import (
	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/spend"
)

// served are the sources that reach gasto through a server. Logs are also read
// by other commands, whose commits a server does not see.
const served = spend.Telemetry | spend.Gateway | spend.API

// counted returns what a call, which may be nil, adds to the metrics that follow
// commits. Since it depends on the call alone, and not on who saw it first, the
// differences that a server sees add up to each call once.
func counted(call *spend.Call) spend.Totals {
	if call == nil || call.Sources()&served == 0 {
		return spend.Totals{}
	}
	return call.Totals()
}

// newLatency returns a call's duration at the commit that makes it known, and
// zero at every other.
func newLatency(change meter.Change) (millis int64) {
	timed := func(call *spend.Call) bool {
		return call != nil && call.Kind == spend.Single && call.DurationMillis > 0 && call.Sources()&served != 0
	}
	if !timed(change.After) || timed(change.Before) {
		return 0
	}
	return change.After.DurationMillis
}

// matters is false for most of what is sent again, and for all that only logs have.
func matters(change meter.Change) bool {
	before := counted(change.Before)
	after := counted(change.After)
	if before != after || newLatency(change) > 0 {
		return true
	}
	return after != spend.Totals{} && (change.Before.Run != change.After.Run || change.Before.Labels != change.After.Labels)
}
