package price

// serve turns the standard rates into those of the call's service. Fees for
// tools and images are the same in all.
func (p *plan) serve(c *card, t *terms) {
	service := t.service
	service.SetTier(service.Tier) // an import may have stored it in its own spelling
	if service.Fast && !p.claude && service.Tier == "" {
		service.Tier = "priority" // OpenAI's older name for it
	}
	if service.Tier != "" && !p.serveAsListed(c, service.Tier, t) {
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
	case service.USOnly && p.seller != bedrock: // whose regional prices hold the premium
		c.apply(factor{gaps().USOnly, true})
	}
}

func (c *card) apply(f factor) {
	c.multiply(tokenUnits, f.percent, 100)
	if !f.stated {
		c.guessed |= tokenUnits
	}
}

// tierFactor returns the price of a tier that the catalogue does not list. One
// that nobody knows is estimated at the standard rates.
func (p *plan) tierFactor(tier string) factor {
	if percent, ok := gaps().Tiers[p.seller][tier]; ok {
		return factor{percent, tier != gaps().Contracts[p.seller]}
	}
	if percent, ok := gaps().UsualTiers[tier]; ok {
		return factor{percent, false}
	}
	return factor{100, false}
}

// serveAsListed applies the catalogue's own prices for a tier, if it has any.
// They act as proportions of its standard ones, and so fit a user's price too.
func (p *plan) serveAsListed(c *card, tier string, t *terms) bool {
	if p.tariff == nil {
		return false
	}
	listed := p.tariff.tierAt(tier, t.at)
	if listed == nil {
		return false
	}
	var standard card
	p.tariff.standardAt(max(t.at, listed.since)).overlay(&standard, t.prompt)
	served := standard
	listed.overlay(&served, t.prompt)
	// A modality that the tier does not list changes as its text does.
	unlisted := standard.known & partUnits &^ listed.named
	standard.fill(p, t)
	served.fill(p, t)
	for u := range c.known.each {
		like := u
		if unlisted.has(u) {
			like = u.whole()
		}
		if standard.rates[like] > 0 {
			c.rates[u] = scale(c.rates[u], served.rates[like], standard.rates[like])
		}
	}
	return true
}
