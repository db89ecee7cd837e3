package diagnose

import (
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Anatomy splits a bill so that every nano-dollar is in exactly one part.
type Anatomy struct {
	Startup      spend.Money `json:"startup"`
	History      spend.Money `json:"history"`
	NewInput     spend.Money `json:"new_input"`
	CacheRebuilt spend.Money `json:"cache_rebuilt"`
	Output       spend.Money `json:"output"`
	Fees         spend.Money `json:"fees"`
	SideCalls    spend.Money `json:"side_calls"`
	// Unexplained is rows of totals, and amounts for which there are no rates.
	Unexplained spend.Money `json:"unexplained"`
}

// Part is a named share of an amount.
type Part struct {
	Name string      `json:"name"`
	Cost spend.Money `json:"usd"`
}

// Parts lists the parts under the names that people read.
func (a *Anatomy) Parts() []Part {
	return []Part{
		{"start-up prompt", a.Startup}, {"history re-read", a.History}, {"new input", a.NewInput},
		{"cache rebuilt", a.CacheRebuilt}, {"output", a.Output}, {"fees", a.Fees},
		{"side calls", a.SideCalls}, {"unexplained", a.Unexplained},
	}
}

// Total returns the bill.
func (a *Anatomy) Total() spend.Money {
	return a.Startup + a.History + a.NewInput + a.CacheRebuilt + a.Output + a.Fees + a.SideCalls + a.Unexplained
}

func (a *Anatomy) add(b *Anatomy) {
	a.Startup += b.Startup
	a.History += b.History
	a.NewInput += b.NewInput
	a.CacheRebuilt += b.CacheRebuilt
	a.Output += b.Output
	a.Fees += b.Fees
	a.SideCalls += b.SideCalls
	a.Unexplained += b.Unexplained
}

// addCall shares out a call's stored cost by what its tokens cost at its rates.
func (a *Anatomy) addCall(run *replay.Run, c *replay.Call) {
	switch {
	case c.Kind == spend.Summed || c.Kind == spend.Statement:
		a.Unexplained += c.Cost
		return
	case isFee(c):
		a.Fees += c.Cost
		return
	case isSide(c):
		a.SideCalls += c.Cost
		return
	}

	weights := weigh(run, c)
	var total float64
	for _, weight := range weights {
		total += weight
	}
	if !c.Rated || total == 0 {
		a.Unexplained += c.Cost
		return
	}
	// Each part is the step between two rounded running sums, the last of which
	// is the cost itself, so rounding loses nothing.
	var sum float64
	var given spend.Money
	for i, part := range [...]*spend.Money{&a.Startup, &a.History, &a.NewInput, &a.CacheRebuilt, &a.Output, &a.Fees} {
		upTo := c.Cost
		sum += weights[i]
		if sum < total {
			upTo = min(spend.Money(sum/total*float64(c.Cost)+0.5), c.Cost)
		}
		*part, given = *part+upTo-given, upTo
	}
}

// weigh prices the first six parts of a call.
func weigh(run *replay.Run, c *replay.Call) (weights [6]float64) {
	u := &c.Usage
	paidRate, readRate := c.PaidToken, c.ReadToken
	// The cache serves a prompt from the front, and each later stretch is paid for.
	reached := u.CacheRead
	payUpTo := func(end int64) float64 {
		tokens := max(end-reached, 0)
		reached += tokens
		return float64(tokens) * paidRate
	}
	var rebuilt float64
	if run.Cached && c.Missed > 0 {
		rebuilt = payUpTo(c.Carried)
	}
	startupRead := min(u.CacheRead, c.Startup)
	startup := float64(startupRead)*readRate + payUpTo(c.Startup)
	history := float64(u.CacheRead-startupRead)*readRate + payUpTo(c.Carried)
	fees := c.CostOf(u.Fees())
	return [...]float64{startup, history, payUpTo(u.Prompt()), rebuilt, c.CostOf(spend.Usage{Output: u.Output}), fees}
}

// isFee reports whether a call is a billed tool use, with no tokens at all.
func isFee(c *replay.Call) bool { return c.Kind == spend.Single && c.Usage.Tokens() == 0 }

// isSide reports whether a call served the client and not the conversation.
func isSide(c *replay.Call) bool {
	return !c.Turn && c.Kind != spend.Summed && !isFee(c) && (c.Side() || c.Hidden())
}
