package merge

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// The gateway saw the request and read the provider's answer. Other sources only add what it could not know. So an
// agent's key cannot lower a call's cost, or move the call out from under a cap.

// keepGatewayWork restores the gateway's run, time and shape where they are better than those of the source that
// the call was taken from.
func keepGatewayWork(call, gateway *spend.Sighting) {
	fromClient := call.Source&(spend.Logs|spend.Telemetry) != 0 && call.Span == nil
	if staysInRun(call, gateway, fromClient) {
		call.Run = gateway.Run
		call.Session = cmp.Or(gateway.Session, call.Session)
	}
	if !fromClient || !mayCorrect(call, gateway) && !withinSessionSlack(call, gateway) {
		call.At = gateway.At
		call.DurationMillis = gateway.DurationMillis
	}
	if !fromClient && hasSteps(&gateway.Shape) {
		call.Shape = gateway.Shape
	}
	if fromCodingClient(gateway) {
		call.Labels[spend.Client] = gateway.Labels[spend.Client]
	}
}

// staysInRun reports whether a call stays in the gateway's run: the one that its request named, or its client's
// session. A client's own report may move it to the subagent that made it.
func staysInRun(report, gateway *spend.Sighting, fromClient bool) bool {
	if fromClient && fromCodingClient(gateway) && (mayCorrect(report, gateway) || sameSession(report, gateway)) {
		return false
	}
	return inNamedRun(gateway) || fromCodingClient(gateway) && gateway.Session != ""
}

// keepGatewayFigures gives a call the gateway's model, usage and cost. Where the gateway has only an estimate,
// trusted reports replace it and others can only raise it. The reports come in order of trust.
func keepGatewayFigures(call, gateway *spend.Sighting, reports []spend.Sighting) {
	call.Labels[spend.Model] = cmp.Or(gateway.Labels[spend.Model], call.Labels[spend.Model])
	trusted := slices.DeleteFunc(slices.Clone(reports), func(s spend.Sighting) bool { return !mayCorrect(&s, gateway) })
	if gateway.Quality != spend.Final {
		resolveUsage(call, slices.Insert(trusted, 0, *gateway))
		for i := 0; i < len(reports) && call.Quality != spend.Final; i++ {
			call.Usage = raised(call.Usage, reports[i].Usage)
		}
		return
	}

	call.Usage = gateway.Usage
	call.Quality = gateway.Quality
	call.Service = gateway.Service
	call.Billed = gateway.Billed
	call.ClientEstimate = nil
	for i := range trusted {
		s := &trusted[i]
		call.ClientEstimate = cmp.Or(call.ClientEstimate, s.ClientEstimate)
		if s.Source == spend.Import { // the owner's own record of what was billed
			call.Billed = cmp.Or(call.Billed, s.Billed)
		}
	}
}

// mayCorrect reports whether s may lower what a gateway estimated. An agent's
// key may not, since the cap that counts the estimate is there to stop it.
func mayCorrect(s, gateway *spend.Sighting) bool { return !s.FromAgent() || !gateway.FromOwnGateway() }

// raised returns an estimate, raised to a report's counts where those are higher. The report's prompt is used only
// if no part of it is lower. Otherwise tokens that the two put in different parts would count twice.
func raised(estimate, report spend.Usage) spend.Usage {
	if estimate.Beyond(report).Prompt() == 0 {
		return estimate.Max(report)
	}
	return estimate.Max(spend.Usage{Output: report.Output})
}
