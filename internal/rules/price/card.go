package price

import "github.com/gasto-dev/gasto/internal/spend"

// card holds one call's rates while they are worked out.
type card struct {
	rates   [unitCount]spend.Money
	known   units // have a rate
	guessed units // have one that stands in for the true one
}

func (c *card) set(u unit, rate spend.Money) {
	c.rates[u] = rate
	c.known |= 1 << u
}

// derive gives u the rate of another unit times a percentage, if it has none.
func (c *card) derive(u, from unit, percent int64) {
	if !c.known.has(u) && c.known.has(from) {
		c.set(u, scale(c.rates[from], percent, 100))
		if c.guessed.has(from) {
			c.guessed |= 1 << u
		}
	}
}

// guess gives u a stand-in rate, if it has none.
func (c *card) guess(u unit, rate spend.Money) {
	if !c.known.has(u) {
		c.set(u, rate)
		c.guessed |= 1 << u
	}
}

// fillCache prices cached tokens where no rate is stated: as plain input,
// but for Claude's writes, whose premium is the same wherever it is sold.
func (c *card) fillCache(claude bool) {
	c.derive(cacheRead, input, 100)
	if claude {
		c.derive(cacheWrite5m, input, 125)
		c.derive(cacheWrite1h, input, 200)
	}
	c.derive(cacheWrite5m, input, 100)
	c.derive(cacheWrite1h, cacheWrite5m, 100)
}

// Stand-ins for fees that a model's entry lacks: the most common ones.
const (
	usualWebSearches = 10 * spend.Dollar
	usualImage       = 4 * spend.Cent
)

// fill gives a rate to every unit that can have one, so that none is free
// merely because nobody stated its price.
func (c *card) fill(p *plan, t *terms) {
	if c.known&tokenUnits == 0 && c.known&t.used&measureUnits != 0 {
		c.known |= tokenUnits // the price of the image or of the seconds is the whole price
	}
	if p.draws || c.known.has(imageOutput) || t.used.has(imageOutput) {
		c.fillDrawn(p, t)
	}
	c.derive(output, imageOutput, 100)
	if c.known&(1<<input|1<<output) != 0 {
		c.guess(input, c.rates[output])
		c.guess(output, c.rates[input])
		c.guess(image, usualImage)
	}
	statesWrites := c.known.has(cacheWrite5m)
	c.fillCache(p.claude)
	if c.known.has(request) && !c.known.has(webSearch) {
		c.set(webSearch, 0) // the fee for the request pays for its searches
	}
	c.guess(webSearch, usualWebSearches)
	if t.used&^plainUnits != 0 {
		c.fillParts(statesWrites)
		c.fillFees(t)
	}
}

// fillDrawn is for a model whose images are paid for as tokens of output.
func (c *card) fillDrawn(p *plan, t *terms) {
	if t.usage.Output > 0 && !c.known.has(image) {
		c.set(image, 0)
	}
	if t.used.has(imageOutput) || !c.known.has(imageOutput) || !c.known.has(output) || c.rates[output] == c.rates[imageOutput] {
		return
	}
	// Nothing says how much of the output is text, which costs far less.
	if t.usage.Images > 0 || p.mostlyDraws {
		c.rates[output] = c.rates[imageOutput]
	}
	if t.usage.Images > 0 || p.mostlyDraws || !t.seesImages {
		c.guessed |= 1 << output
	}
}

// fillParts prices a modality like text, where the model has no rate for it.
func (c *card) fillParts(statesWrites bool) {
	// Where only the uncached rate is stated, the cache is taken to save what it saves on text.
	for _, pair := range [...][2]unit{{audioInput, audioCacheRead}, {imageInput, imageCacheRead}, {videoInput, videoCacheRead}} {
		if sent, cached := pair[0], pair[1]; c.known.has(sent) && c.rates[input] > 0 {
			c.guess(cached, scale(c.rates[sent], c.rates[cacheRead], c.rates[input]))
		}
	}
	if !c.known.has(retrievedInput) {
		c.set(retrievedInput, 0)
	}
	if statesWrites {
		c.derive(cacheWrite12h, input, 250)
	} else if c.known.has(input) {
		c.guess(cacheWrite12h, scale[int64](c.rates[input], 250, 100))
	}
	for u := range partUnits.each {
		c.derive(u, u.whole(), 100)
	}
}

func (c *card) fillFees(t *terms) {
	for u := range (t.used &^ c.known &^ tokenUnits).each {
		if fee, ok := gaps().Fees[u.String()]; ok {
			c.set(u, fee)
		} else if fee, ok := gaps().UsualFees[u.String()]; ok {
			c.guess(u, fee)
		} else if t.used&tokenUnits != 0 && measureUnits.has(u) {
			c.set(u, 0) // the tokens pay for the same audio or text
		}
	}
}

// multiply scales the rates of a set of units by by ÷ per.
func (c *card) multiply(which units, by, per int64) {
	for u := range (which & c.known).each {
		c.rates[u] = scale(c.rates[u], by, per)
	}
}

// export returns the plain rates, and those of some other units.
func (c *card) export(others units) Rates {
	r := &c.rates
	rates := Rates{
		Input: r[input], CacheRead: r[cacheRead], CacheWrite5m: r[cacheWrite5m], CacheWrite1h: r[cacheWrite1h],
		Output: r[output], WebSearches: r[webSearch], Image: r[image], Requests: r[request],
	}
	others &= c.known &^ plainUnits
	if others != 0 {
		rates.Other = packRates(r, others)
	}
	return rates
}
