package price

// applyService turns the standard rates into those of the call's service tier, speed and region. Fees for tools and
// images do not change.
func (p *pricing) applyService(c *rateCard, t *callTerms) {
	service := t.service
	service.SetTier(service.Tier) // an import may have stored it in its own spelling
	if service.Fast && !p.claude && service.Tier == "" {
		service.Tier = "priority" // OpenAI's older name for it
	}
	if service.Tier != "" && !p.applyListedTier(c, service.Tier, t) {
		c.apply(p.tierFactor(service.Tier))
	}
	if service.Fast && p.claude || p.namedFast {
		c.apply(p.fast)
	}
	if service.LowLatency {
		c.apply(p.lowLatency)
	}
	switch {
	case service.Regional:
		c.apply(p.regional)
	case service.USOnly && p.seller != bedrock: // Bedrock's regional prices already include the premium
		c.apply(factor{gaps().USOnly, true})
	}
}

func (c *rateCard) apply(f factor) {
	c.multiply(tokenUnits, f.percent, 100)
	if !f.stated {
		c.estimated |= tokenUnits
	}
}

// tierFactor returns the price of a tier that the catalogue does not list. An unknown tier is estimated at the
// standard rates.
func (p *pricing) tierFactor(tier string) factor {
	if percent, ok := gaps().Tiers[p.seller][tier]; ok {
		return factor{percent, tier != gaps().Contracts[p.seller]}
	}
	if percent, ok := gaps().UsualTiers[tier]; ok {
		return factor{percent, false}
	}
	return factor{100, false}
}

// applyListedTier applies the catalogue's prices for a tier, and reports whether it has any. They are applied as
// proportions of the catalogue's standard prices, so that they also work with a user's price.
func (p *pricing) applyListedTier(c *rateCard, tier string, t *callTerms) bool {
	if p.tariff == nil {
		return false
	}
	listed := p.tariff.tierAt(tier, t.at)
	if listed == nil {
		return false
	}
	var standard rateCard
	p.tariff.standardAt(max(t.at, listed.since)).overlay(&standard, t.prompt)
	tiered := standard
	listed.overlay(&tiered, t.prompt)
	// A modality that the tier does not list changes in the same proportion as text.
	unlisted := standard.known & partUnits &^ listed.named
	standard.fill(p, t)
	tiered.fill(p, t)
	for u := range c.known.each {
		like := u
		if unlisted.has(u) {
			like = u.whole()
		}
		if standard.rates[like] > 0 {
			c.rates[u] = scale(c.rates[u], tiered.rates[like], standard.rates[like])
		}
	}
	return true
}
