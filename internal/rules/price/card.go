package price

import "github.com/gasto-dev/gasto/internal/spend"

// rateCard holds one call's rates while they are worked out.
type rateCard struct {
	rates     [unitCount]spend.Money
	known     units // the units that have a rate
	estimated units // those among them whose rate is only an estimate
}

func (c *rateCard) set(u unit, rate spend.Money) {
	c.rates[u] = rate
	c.known |= 1 << u
}

// derive sets the rate of u to a percentage of another unit's rate, unless u has a rate.
func (c *rateCard) derive(u, from unit, percent int64) {
	if !c.known.has(u) && c.known.has(from) {
		c.set(u, scale(c.rates[from], percent, 100))
		if c.estimated.has(from) {
			c.estimated |= 1 << u
		}
	}
}

// estimate gives u an estimated rate, unless it has a rate.
func (c *rateCard) estimate(u unit, rate spend.Money) {
	if !c.known.has(u) {
		c.set(u, rate)
		c.estimated |= 1 << u
	}
}

// fillCache prices cached tokens that have no stated rate. They cost the same as input, except that every seller of
// Claude charges the same premium for cache writes.
func (c *rateCard) fillCache(claude bool) {
	c.derive(cacheRead, input, 100)
	if claude {
		c.derive(cacheWrite5m, input, 125)
		c.derive(cacheWrite1h, input, 200)
	}
	c.derive(cacheWrite5m, input, 100)
	c.derive(cacheWrite1h, cacheWrite5m, 100)
}

// The most common fees, which are used as estimates when a model's entry has none.
const (
	usualWebSearches = 10 * spend.Dollar
	usualImage       = 4 * spend.Cent
)

// fill gives a rate to every unit that can have one, so that none is free
// merely because nobody stated its price.
func (c *rateCard) fill(p *pricing, t *callTerms) {
	if c.known&tokenUnits == 0 && c.known&t.used&measureUnits != 0 {
		c.known |= tokenUnits // the model is priced by images or seconds, so its tokens are free
	}
	if p.imagesAsTokens || c.known.has(imageOutput) || t.used.has(imageOutput) {
		c.fillImageOutput(p, t)
	}
	c.derive(output, imageOutput, 100)
	if c.known&(1<<input|1<<output) != 0 {
		c.estimate(input, c.rates[output])
		c.estimate(output, c.rates[input])
		c.estimate(image, usualImage)
	}
	statesWrites := c.known.has(cacheWrite5m)
	c.fillCache(p.claude)
	if c.known.has(request) && !c.known.has(webSearch) {
		c.set(webSearch, 0) // the fee for the request pays for its searches
	}
	c.estimate(webSearch, usualWebSearches)
	if t.used&^basicUnits != 0 {
		c.fillParts(statesWrites)
		c.fillFees(t)
	}
}

// fillImageOutput sets the rates of a model whose images are billed as output tokens.
func (c *rateCard) fillImageOutput(p *pricing, t *callTerms) {
	if t.usage.Output > 0 && !c.known.has(image) {
		c.set(image, 0)
	}
	if t.used.has(imageOutput) || !c.known.has(imageOutput) || !c.known.has(output) {
		return
	}
	if c.rates[output] == c.rates[imageOutput] {
		return
	}
	// Nothing says how much of the output is text, which costs far less.
	if t.usage.Images > 0 || p.mostlyImages {
		c.rates[output] = c.rates[imageOutput]
	}
	if t.usage.Images > 0 || p.mostlyImages || !t.seesImages {
		c.estimated |= 1 << output
	}
}

// fillParts prices a modality, such as audio, like text if the model has no rate for it.
func (c *rateCard) fillParts(statesWrites bool) {
	// If only a modality's uncached rate is stated, assume that the cache saves the same share as it does on text.
	pairs := [...][2]unit{{audioInput, audioCacheRead}, {imageInput, imageCacheRead}, {videoInput, videoCacheRead}}
	for _, pair := range pairs {
		sent, cached := pair[0], pair[1]
		if c.known.has(sent) && c.rates[input] > 0 {
			c.estimate(cached, scale(c.rates[sent], c.rates[cacheRead], c.rates[input]))
		}
	}
	if !c.known.has(retrievedInput) {
		c.set(retrievedInput, 0)
	}
	if statesWrites {
		c.derive(cacheWrite12h, input, 250)
	} else if c.known.has(input) {
		c.estimate(cacheWrite12h, scale[int64](c.rates[input], 250, 100))
	}
	for u := range partUnits.each {
		c.derive(u, u.whole(), 100)
	}
}

// fillFees gives a rate to the units other than tokens that the call used.
func (c *rateCard) fillFees(t *callTerms) {
	for u := range (t.used &^ c.known &^ tokenUnits).each {
		if fee, ok := gaps().Fees[u.String()]; ok {
			c.set(u, fee)
		} else if fee, ok := gaps().UsualFees[u.String()]; ok {
			c.estimate(u, fee)
		} else if t.used&tokenUnits != 0 && measureUnits.has(u) {
			c.set(u, 0) // the same audio or text is already billed as tokens
		}
	}
}

// multiply scales the rates of a set of units by by ÷ per.
func (c *rateCard) multiply(which units, by, per int64) {
	for u := range (which & c.known).each {
		c.rates[u] = scale(c.rates[u], by, per)
	}
}

// export returns the rates of the basic units, and of those among others that have one.
func (c *rateCard) export(others units) Rates {
	r := &c.rates
	rates := Rates{
		Input: r[input], CacheRead: r[cacheRead], CacheWrite5m: r[cacheWrite5m], CacheWrite1h: r[cacheWrite1h],
		Output: r[output], WebSearches: r[webSearch], Image: r[image], Requests: r[request],
	}
	others &= c.known &^ basicUnits
	if others != 0 {
		rates.Other = packRates(r, others)
	}
	return rates
}
