package price

import "github.com/gasto-dev/gasto/internal/spend"

// Quote shows a model's price for the standard service, and where it came from.
type Quote struct {
	Basis spend.Basis
	// Entry is the catalogue's model whose rates are used, also for those that
	// a user's price leaves out. It is empty if there is none.
	Entry    string
	Provider string
	Since    spend.Instant // zero if the price has no start

	// Rates are before the discount. A prompt of more than LongContextAbove
	// tokens pays LongContext instead; both are zero if no rate rises.
	Rates            Rates
	LongContextAbove int64
	LongContext      Rates

	Discount Percent
}

// Quote returns the price of a model at a time. The provider may be empty.
func (b *Book) Quote(provider, model string, at spend.Instant) Quote {
	p := b.pricing(provider, model)
	t := callTerms{at: orLatest(at), usage: &spend.Usage{}, seesImages: true}
	q := Quote{Provider: p.seller, Discount: p.discount}
	// Find a unit that the model is priced by. Trying input also shows whether a user's price is complete.
	for asked := range (1<<input | measureUnits).each {
		t.used = 1 << asked
		q.Rates, q.Basis = p.stated(&t)
		if q.Basis != spend.Unpriced {
			break
		}
	}
	if p.entry != nil {
		list := p.tariff.standardAt(t.at)
		q.Entry = spend.CleanName(p.entry.ID)
		q.Provider = spend.CleanName(p.entry.provider)
		q.Since = list.since
		t.prompt = list.longContext() + 1
		if long, _ := p.stated(&t); long != q.Rates {
			q.LongContextAbove = list.longContext()
			q.LongContext = long
		}
	}
	if own := p.userPriceAt(t.at); own != nil {
		q.Since = own.Since
	}
	return q
}

// RatesOfDetail returns the rates that the detail of some usage pays, for the
// standard service and before the discount.
func (b *Book) RatesOfDetail(provider, model string, at spend.Instant, usage spend.Usage) UnitRates {
	t := callTerms{at: orLatest(at), usage: &usage, used: unitsUsed(&usage)}
	var c rateCard
	b.pricing(provider, model).rates(&c, &t)
	return c.export(t.used).Other
}

// stated returns a model's rates without the estimated fees, which most models never incur.
func (p *pricing) stated(t *callTerms) (Rates, spend.Basis) {
	var c rateCard
	basis := p.rates(&c, t)
	c.multiply(c.estimated&(1<<webSearch|1<<image), 0, 1)
	return c.export(p.named(t.at)), basis
}

// named returns the units for which the catalogue or the user gives a rate.
func (p *pricing) named(at spend.Instant) (named units) {
	if p.tariff != nil {
		named = p.tariff.standardAt(at).named
	}
	if own := p.userPriceAt(at); own != nil {
		named |= own.stated.known
	}
	return named
}
