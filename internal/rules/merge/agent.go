package merge

import (
	"time"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// GatewaySlack is how far outside an agent's span the gateway may date its calls.
const GatewaySlack = time.Second

// BeyondGateway returns what an agent's total holds beyond those of its calls
// that the gateway counted, or nil if that is nothing. No id ties them to it, so
// they are its payer's calls of that time, if one is in its trace or went to its model.
func BeyondGateway(total *spend.Sighting, calls []*spend.Call) *spend.Sighting {
	var seen spend.Usage
	var cost spend.Money
	model := price.Canonical(total.Labels[spend.Model])
	related := false
	for _, call := range calls {
		during := call.At >= total.Start().Add(-GatewaySlack) && call.At <= total.At.Add(GatewaySlack)
		if during && call.Sources() == spend.Gateway && OneCaller(&call.Sighting, total) {
			seen = seen.Plus(call.Usage)
			cost = min(cost+call.Cost, spend.MaxMoney)
			related = related || sameSession(&call.Sighting, total) || model == "" || model == price.Canonical(call.Labels[spend.Model])
		}
	}
	if !related {
		return total
	}
	// The output decides, as libraries differ in how much of the prompt they count.
	if seen.Output >= total.Usage.Output {
		return nil
	}
	rest := *total
	rest.Usage = total.Usage.Beyond(seen)
	rest.Usage.Input = min(rest.Usage.Input, max(total.Usage.Prompt()-seen.Prompt(), 0))
	if total.ClientEstimate != nil {
		left := max(*total.ClientEstimate-cost, 0)
		rest.ClientEstimate = &left
	}
	return &rest
}
