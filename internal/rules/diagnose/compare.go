package diagnose

import (
	"maps"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Period is the spend of one period of time.
type Period struct {
	Runs   int64
	Models map[string]spend.Totals
}

// CostChange splits the difference between two periods' costs into parts that add up exactly.
// Each part is the effect of its factor, after the factors listed before it have changed.
type CostChange struct {
	MoreRuns   spend.Money `json:"more_runs"`
	LongerRuns spend.Money `json:"longer_runs"`
	// BiggerContexts is the effect of each call's input tokens, output tokens and fees.
	BiggerContexts spend.Money `json:"bigger_contexts"`
	ModelMix       spend.Money `json:"model_mix"`
	CacheHits      spend.Money `json:"cache_hits"`
	// Prices is the change in what the same tokens of the same model cost, including tiers and discounts.
	Prices spend.Money `json:"prices"`
}

// fallbackRates give relative weights to the tokens of a model that has no rates.
var fallbackRates = price.Rates{Input: 1e9, CacheRead: 1e8, CacheWrite5m: 1.25e9, CacheWrite1h: 2e9, Output: 5e9}

// factors describe a period's mean call to one model.
type factors struct {
	// share is the model's share of the period's calls.
	share float64
	// prompt is in tokens. answer is the nano-dollars of output and fees, at the model's rates.
	prompt, answer float64
	// promptRate is the mean nano-dollars of a prompt token at those rates, cached or not.
	promptRate float64
	// paid is the real cost divided by the cost at those rates.
	paid float64
}

func factorsOf(t spend.Totals, periodCalls float64, rates price.Rates) factors {
	u := t.Usage
	calls := callsOf(t)
	sent := spend.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite5m: u.CacheWrite5m, CacheWrite1h: u.CacheWrite1h}
	f := factors{
		share:      calls / periodCalls,
		prompt:     float64(u.Prompt()) / calls,
		answer:     float64(rates.Cost(u.Minus(sent))) / calls,
		promptRate: float64(rates.Cost(sent)) / math.Max(float64(u.Prompt()), 1),
	}
	if f.prompt*f.promptRate+f.answer == 0 {
		f.answer = 1 // a flat fee
	}
	f.paid = float64(t.Cost) / calls / (f.prompt*f.promptRate + f.answer)
	return f
}

// callsOf returns the number of calls. Hidden spend, whose calls were not seen, counts as one call.
func callsOf(t spend.Totals) float64 { return float64(max(t.Calls, 1)) }

func (p Period) sum() (all spend.Totals, calls float64) {
	for _, t := range p.Models {
		all.Add(t)
		calls += callsOf(t)
	}
	return all, calls
}

// Compare splits the change in cost from one period to the next. It uses the rates of
// one moment for both periods, so that a price change shows only under Prices.
func Compare(book *price.Book, at spend.Instant, before, after Period) CostChange {
	allBefore, callsBefore := before.sum()
	allAfter, callsAfter := after.sum()
	if before.Runs == 0 || after.Runs == 0 || callsBefore == 0 || callsAfter == 0 {
		return CostChange{MoreRuns: allAfter.Cost - allBefore.Cost}
	}

	// Each of these is the cost of a mean call, after one more factor takes its new value.
	var withNewSizes, withNewMix, withNewCache float64
	models := maps.Clone(before.Models)
	maps.Copy(models, after.Models)
	for _, model := range slices.Sorted(maps.Keys(models)) {
		rates := book.Quote("", model, at).Rates
		if rates == (price.Rates{}) {
			rates = fallbackRates
		}
		was, existed := before.Models[model]
		is, exists := after.Models[model]
		old := factorsOf(was, callsBefore, rates)
		now := factorsOf(is, callsAfter, rates)
		switch {
		case !exists: // its calls moved to other models; assume that they grew like all calls
			now = old
			now.share = 0
			grown := factorsOf(allAfter, callsAfter, rates).sizeRatios(factorsOf(allBefore, callsBefore, rates))
			now.prompt = old.prompt * grown.prompt
			now.answer = old.answer * grown.answer
		case !existed:
			old = factors{promptRate: now.promptRate, paid: now.paid}
		}
		withNewSizes += old.share * old.paid * (now.prompt*old.promptRate + now.answer)
		withNewMix += now.share * old.paid * (now.prompt*old.promptRate + now.answer)
		withNewCache += now.share * old.paid * (now.prompt*now.promptRate + now.answer)
	}

	// Each part is the difference between two rounded stages, so that the parts add up.
	reached := allBefore.Cost
	step := func(stage float64) spend.Money {
		from := reached
		reached = spend.Money(math.Round(min(stage, float64(price.MaxCost))))
		return reached - from
	}
	var change CostChange
	change.MoreRuns = step(float64(allBefore.Cost) * float64(after.Runs) / float64(before.Runs))
	change.LongerRuns = step(float64(allBefore.Cost) * callsAfter / callsBefore)
	change.BiggerContexts = step(callsAfter * withNewSizes)
	change.ModelMix = step(callsAfter * withNewMix)
	change.CacheHits = step(callsAfter * withNewCache)
	change.Prices = allAfter.Cost - reached
	return change
}

// sizeRatios returns the prompt and answer of f, each divided by that of base.
func (f factors) sizeRatios(base factors) factors {
	ratio := func(a, b float64) float64 {
		if b == 0 {
			return 1
		}
		return a / b
	}
	return factors{prompt: ratio(f.prompt, base.prompt), answer: ratio(f.answer, base.answer)}
}
