package export

import (
	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/spend"
)

// serverSources are the sources that reach gasto through a server. Logs are left out
// because other commands import them too, and a server does not see those commits.
const serverSources = spend.Telemetry | spend.Gateway | spend.API

// counted returns what a call, which may be nil, adds to the EMF metrics. The result
// depends only on the call and not on which server saw it first, so the differences
// that the servers report add up to each call exactly once.
func counted(call *spend.Call) spend.Totals {
	if call == nil || call.Sources()&serverSources == 0 {
		return spend.Totals{}
	}
	return call.Totals()
}

// newLatency returns a call's duration if this change is the first to have it, and otherwise zero.
func newLatency(change meter.CallChange) (millis int64) {
	timed := func(call *spend.Call) bool {
		return call != nil && call.Kind == spend.Single && call.DurationMillis > 0 && call.Sources()&serverSources != 0
	}
	if !timed(change.After) || timed(change.Before) {
		return 0
	}
	return change.After.DurationMillis
}

// affectsMetrics is false for most calls that are reported again, and for all that are only in logs.
func affectsMetrics(change meter.CallChange) bool {
	before := counted(change.Before)
	after := counted(change.After)
	if before != after || newLatency(change) > 0 {
		return true
	}
	if after == (spend.Totals{}) {
		return false
	}
	return change.Before.Run != change.After.Run || change.Before.Labels != change.After.Labels
}
