package merge

import "github.com/gasto-dev/gasto/internal/spend"

// IsGatewayEstimate reports whether a gateway had to estimate a call's counts, as after a
// crash. Such a sighting may have neither ids nor counts in common with another source's
// sighting of the call.
func IsGatewayEstimate(s *spend.Sighting) bool {
	return s.Source == spend.Gateway && s.Quality == spend.Guessed
}

// correctsEstimate reports whether one sighting is a gateway's estimate of the call that the other reports. They
// must have the same client and model, about the same time, and prompts of about the same size.
func correctsEstimate(a, b *spend.Sighting) bool {
	// An estimate is made from the request's size in bytes, so it may be a few times too high or too low.
	const maxRatio, slackTokens = 3, 16_000
	estimate, report := a, b
	if IsGatewayEstimate(b) {
		estimate, report = b, a
	}
	if !IsGatewayEstimate(estimate) || report.Kind != spend.Single {
		return false
	}
	if fromCodingClient(estimate) != fromCodingClient(report) || !mayBeSameRequest(report, estimate) {
		return false
	}
	smaller := min(estimate.Usage.Prompt(), report.Usage.Prompt())
	larger := max(estimate.Usage.Prompt(), report.Usage.Prompt())
	return larger <= maxRatio*smaller+slackTokens && sameModel(estimate, report)
}

// mayBeSameRequest reports whether a report's source and time allow it to be of the request that was estimated.
func mayBeSameRequest(report, estimate *spend.Sighting) bool {
	started := estimate.Start()
	switch {
	case report.Source == spend.Gateway:
		return false
	case report.Source == spend.Import: // a row may be dated by its call's start, in whole seconds
		return timesFit(report, estimate)
	case report.At < started || !withinSessionSlack(estimate, report):
		return false
	case report.Span != nil: // a span that starts later is the caller's retry, which the provider also bills
		return report.Start().Sub(started).Abs() <= noCountsSlack
	}
	return true
}

// bypassedGateway reports whether s is a report to the API without the provider's ids. A program is expected to
// send those ids if its call also passes the gateway.
func bypassedGateway(s *spend.Sighting) bool {
	return s.Source == spend.API && s.RequestID == "" && s.ResponseID == ""
}
