package diagnose

import (
	"maps"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Period is the spend of a stretch of time.
type Period struct {
	Runs   int64
	Models map[string]spend.Totals
}

// Change splits the difference between two periods' costs, exactly. Each part is
// what its factor adds once those above it have changed.
type Change struct {
	MoreRuns   spend.Money `json:"more_runs"`
	LongerRuns spend.Money `json:"longer_runs"`
	// BiggerContexts is the tokens of a call, sent and answered, and its fees.
	BiggerContexts spend.Money `json:"bigger_contexts"`
	ModelMix       spend.Money `json:"model_mix"`
	CacheHits      spend.Money `json:"cache_hits"`
	// Prices is what the same tokens of the same model cost, with tiers and discounts.
	Prices spend.Money `json:"prices"`
}

// usualRates weigh the tokens of a model that has no rates.
var usualRates = price.Rates{Input: 1e9, CacheRead: 1e8, CacheWrite5m: 1.25e9, CacheWrite1h: 2e9, Output: 5e9}

// factors describe a period's mean call to one model.
type factors struct {
	share float64 // of the period's calls
	// prompt is in tokens, and answer the nano-dollars of output and fees at the rates.
	prompt, answer float64
	// promptRate is the nano-dollars of a token of prompt at the rates, given the
	// share that the cache served.
	promptRate float64
	// paid is the real cost of a nano-dollar at the rates.
	paid float64
}

func factorsOf(t spend.Totals, calls float64, rates price.Rates) factors {
	u, own := t.Usage, callsOf(t)
	sent := spend.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite5m: u.CacheWrite5m, CacheWrite1h: u.CacheWrite1h}
	f := factors{share: own / calls, prompt: float64(u.Prompt()) / own, answer: float64(rates.Cost(u.Minus(sent))) / own}
	f.promptRate = float64(rates.Cost(sent)) / math.Max(float64(u.Prompt()), 1)
	if f.prompt*f.promptRate+f.answer == 0 {
		f.answer = 1 // a flat fee
	}
	f.paid = float64(t.Cost) / own / (f.prompt*f.promptRate + f.answer)
	return f
}

// callsOf counts hidden spend, whose calls were not seen, as one.
func callsOf(t spend.Totals) float64 { return float64(max(t.Calls, 1)) }

func (p Period) sum() (all spend.Totals, calls float64) {
	for _, t := range p.Models {
		all.Add(t)
		calls += callsOf(t)
	}
	return all, calls
}

// Compare splits the change from one period to the next. Both are weighed at
// the rates of one moment, so that a change of price shows as one.
func Compare(book *price.Book, at spend.Instant, before, after Period) Change {
	allBefore, callsBefore := before.sum()
	allAfter, callsAfter := after.sum()
	if before.Runs == 0 || after.Runs == 0 || callsBefore == 0 || callsAfter == 0 {
		return Change{MoreRuns: allAfter.Cost - allBefore.Cost}
	}

	// These are the cost of a mean call, as one factor after another takes its new value.
	var resized, remixed, recached float64
	models := maps.Clone(before.Models)
	maps.Copy(models, after.Models)
	for _, model := range slices.Sorted(maps.Keys(models)) {
		rates := book.Quote("", model, at).Rates
		if rates == (price.Rates{}) {
			rates = usualRates
		}
		was, existed := before.Models[model]
		is, exists := after.Models[model]
		old := factorsOf(was, callsBefore, rates)
		now := factorsOf(is, callsAfter, rates)
		switch {
		case !exists: // its calls went elsewhere, and are taken to have grown as all did
			now = old
			now.share = 0
			grown := factorsOf(allAfter, callsAfter, rates).over(factorsOf(allBefore, callsBefore, rates))
			now.prompt = old.prompt * grown.prompt
			now.answer = old.answer * grown.answer
		case !existed:
			old = factors{promptRate: now.promptRate, paid: now.paid}
		}
		resized += old.share * old.paid * (now.prompt*old.promptRate + now.answer)
		remixed += now.share * old.paid * (now.prompt*old.promptRate + now.answer)
		recached += now.share * old.paid * (now.prompt*now.promptRate + now.answer)
	}

	// Each part is the step between two rounded stages, so that the parts add up.
	reached := allBefore.Cost
	step := func(stage float64) spend.Money {
		from := reached
		reached = spend.Money(math.Round(min(stage, float64(price.MaxCost))))
		return reached - from
	}
	var change Change
	change.MoreRuns = step(float64(allBefore.Cost) * float64(after.Runs) / float64(before.Runs))
	change.LongerRuns = step(float64(allBefore.Cost) * callsAfter / callsBefore)
	change.BiggerContexts = step(callsAfter * resized)
	change.ModelMix = step(callsAfter * remixed)
	change.CacheHits = step(callsAfter * recached)
	change.Prices = allAfter.Cost - reached
	return change
}

// over returns how many times the sizes of f are those of base.
func (f factors) over(base factors) factors {
	ratio := func(a, b float64) float64 {
		if b == 0 {
			return 1
		}
		return a / b
	}
	return factors{prompt: ratio(f.prompt, base.prompt), answer: ratio(f.answer, base.answer)}
}
