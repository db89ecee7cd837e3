package price

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// plan is all that bears on the price of one model from one provider.
type plan struct {
	seller   string
	entry    *entry  // nil if the catalogue has neither the model nor a relative
	tariff   *tariff // the entry's
	relative bool    // the entry is another model's
	claude   bool
	draws    bool // its images are paid for as tokens
	// mostlyDraws says that it writes little or no text beside them.
	mostlyDraws bool

	// namedFast says that the name asks for fast mode, which the entry's rates are not for.
	namedFast bool
	// audio has the rates of audio that the entry lacks, if any.
	audio audioRates

	// searchFee is the rate of a model that searches, and pays for it, in every call.
	searchFee spend.Money
	// The prices of services, as percentages of the standard one.
	fast, lowLatency, regional factor

	userPrices []*ownPrice // in order of precedence
	discount   Percent
}

func (b *Book) makePlan(label, model string) *plan {
	n := parseName(model)
	p := &plan{claude: isClaude(n.bare), draws: strings.Contains(n.bare, "-image"), searchFee: gaps().searchFee(n.bare)}
	p.mostlyDraws = strings.Contains(n.bare, "gpt-image")

	sellers := b.catalogue.sellers(label, n)
	p.entry, p.relative = b.catalogue.entryFor(label, n)
	if len(sellers) > 0 {
		p.seller = sellers[0].ID
	} else if p.entry != nil {
		p.seller = p.entry.provider
	}
	priced := n
	if p.entry != nil {
		p.tariff = p.entry.tariff()
		p.claude = p.claude || isClaude(p.entry.name.bare)
		if !p.relative {
			priced = p.entry.name
		}
		p.namedFast = p.claude && strings.HasSuffix(n.bare, "-fast") && !strings.HasSuffix(p.entry.name.bare, "-fast")
		p.audio = gaps().Audio[p.entry.name.bare]
	}
	p.fast, p.lowLatency = gaps().fast(priced.bare), gaps().lowLatency(priced.bare)
	p.regional = gaps().regional(p.seller, priced.bare)

	for i := range b.overrides.Prices {
		if own := &b.overrides.Prices[i]; closeness(own.Model, n) > 0 {
			p.userPrices = append(p.userPrices, newOwnPrice(own))
		}
	}
	slices.SortStableFunc(p.userPrices, precedence(n))
	p.discount = b.discountFor(label, p.seller, n)
	if p.userPrices == nil && slices.Contains(gaps().OwnServers, strings.ToLower(label)) {
		p.discount = whole // nobody bills it, whoever else sells the model
	}
	return p
}

// discountFor returns the narrowest discount: a model counts for more than a provider.
func (b *Book) discountFor(label, seller string, n name) (percent Percent) {
	best := -1
	for _, d := range b.overrides.Discounts {
		rank := 0
		if d.Model != "" {
			rank = 2 * closeness(d.Model, n)
			if rank == 0 {
				continue
			}
		}
		if d.Provider != "" {
			named := b.catalogue.providerNamed(d.Provider)
			if named == nil && !strings.EqualFold(d.Provider, label) || named != nil && named.ID != seller {
				continue
			}
			rank++
		}
		if rank > best {
			best, percent = rank, d.Percent
		}
	}
	return percent
}

// terms is what, beside its model, decides a call's rates.
type terms struct {
	at      spend.Instant
	prompt  int64 // that chooses the long-context rates
	calls   int64 // as far as is known
	usage   *spend.Usage
	used    units
	service spend.Service
	// seesImages says that the source would have counted any image in the output.
	seesImages bool
}

func termsOf(s *spend.Sighting) terms {
	t := terms{
		at: orLatest(s.At), calls: s.Requests, usage: &s.Usage, used: unitsUsed(&s.Usage),
		service: s.Service, seesImages: s.Source == spend.Gateway,
	}
	if s.Kind == spend.Single { // a sum of prompts says nothing of the size of each
		t.prompt, t.calls = s.Usage.Prompt(), 1
		if t.used.has(retrievedInput) {
			t.prompt -= s.Usage.Count(spend.RetrievedInput)
		}
	}
	if s.Service.LongContext {
		t.prompt = math.MaxInt64
	}
	return t
}

// orLatest gives a call of unknown date the latest prices.
func orLatest(at spend.Instant) spend.Instant {
	if at == 0 {
		return math.MaxInt64
	}
	return at
}

func (p *plan) userPriceAt(at spend.Instant) *ownPrice {
	for _, own := range p.userPrices {
		if own.Since <= at {
			return own
		}
	}
	return nil
}

// refusalsBilledSince is when Anthropic began to bill some refusals that come before any output.
var refusalsBilledSince = spend.InstantOf(time.Date(2026, time.September, 1, 0, 0, 0, 0, time.UTC))

// rates works out a call's rates before any discount, and says how good they are.
func (p *plan) rates(c *card, t *terms) spend.Basis {
	if t.service.Declined && t.usage.Output == 0 && (!t.service.DeclineBilled || t.at < refusalsBilledSince) {
		c.known = allUnits
		return spend.Catalogue
	}
	basis := spend.Catalogue
	if p.tariff != nil {
		sheet := p.tariff.standardAt(t.at)
		if p.audio != (audioRates{}) {
			c.set(audioInput, p.audio.Input)
			c.set(audioOutput, p.audio.Output)
		}
		sheet.overlay(c, t.prompt)
		if p.searchFee != 0 {
			c.set(webSearch, p.searchFee)
		}
		// No provider says whether the threshold goes by each turn or by their sum.
		inDoubt := t.service.Looped && sheet.longContext() > 0 && t.prompt > sheet.longContext()
		if p.relative || inDoubt {
			c.guessed = c.known & (tokenUnits | measureUnits)
		}
		c.guessed |= c.known & (1 << request) // the catalogue has only the highest of several
	}
	if own := p.userPriceAt(t.at); own != nil {
		own.overlay(c)
		basis = spend.UserPrice
	} else if p.relative {
		basis = spend.FamilyEstimate
	}
	if c.known == 0 {
		return spend.Unpriced
	}
	c.fill(p, t)
	if p.namedFast || t.service != (spend.Service{}) {
		p.serve(c, t)
	}
	switch used := t.used | c.known&(1<<request); {
	case used&^c.known != 0:
		*c = card{}
		return spend.Unpriced
	case used&c.guessed != 0:
		return spend.FamilyEstimate
	default:
		return basis
	}
}

func (p *plan) discounted(c *card, t *terms) Rates {
	if p.discount != 0 {
		c.multiply(allUnits, int64(whole-p.discount), int64(whole))
	}
	return c.export(t.used)
}

// cost prices a call's usage, and adds the fees for the call that usage does not show.
func (p *plan) cost(c *card, t *terms) spend.Money {
	rates, usage := p.discounted(c, t), *t.usage
	if p.searchFee != 0 {
		usage.WebSearches = max(usage.WebSearches, t.calls)
	}
	cost := rates.Cost(usage)
	if rates.Requests != 0 {
		cost = min(cost+scale(rates.Requests, t.calls, request.per()), MaxCost)
	}
	return cost
}
