package wire

import (
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

// StatedCost is the amount that some servers state in their usage, in OpenAI's
// format or in Anthropic's.
type StatedCost struct {
	// When the user brings their own key, OpenRouter's cost is only its fee, and upstream is the rest.
	cost, upstream *spend.Money
	ownKey         bool
}

// Decode reads a member of a usage object, and reports whether it is about the cost.
func (c *StatedCost) Decode(key []byte, s *jsonscan.Scanner) bool {
	switch string(key) {
	case "cost":
		if s.Peek() != jsonscan.Object {
			c.cost = amountOf(string(s.Raw()))
			break
		}
		for parts := s.Object(); parts.Find("total_cost"); { // Perplexity's
			c.cost = amountOf(string(s.Raw()))
		}
	case "cost_in_usd_ticks": // xAI's; a dollar is 10,000,000,000 ticks
		c.cost = amountOf(string(s.Raw()) + "e-10")
	case "cost_details":
		for details := s.Object(); details.Find("upstream_inference_cost"); {
			c.upstream = amountOf(string(s.Raw()))
		}
	case "is_byok":
		c.ownKey = s.Bool()
	default:
		return false
	}
	return true
}

func amountOf(dollars string) *spend.Money {
	amount, err := spend.ParseMoney(dollars)
	if err != nil || amount < 0 {
		return nil
	}
	return &amount
}

// Billed returns the whole amount, or nil if some of it is not stated.
func (c *StatedCost) Billed() *spend.Money {
	switch {
	case !c.ownKey:
		return c.cost
	case c.cost == nil || c.upstream == nil:
		return nil
	}
	sum := *c.cost + *c.upstream
	return &sum
}
