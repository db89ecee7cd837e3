// Package price says what a call costs, and where that price came from. It
// reads nothing but its embedded catalogue.
package price

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/gasto-dev/gasto/internal/spend"
)

// rulesVersion must be raised by any change to this package that alters a
// price, so that stored history is priced again.
const rulesVersion = "3"

// maxPlans bounds the cache of models, whose names come from outside.
const maxPlans = 4096

// Book holds every price. It is safe for concurrent use.
type Book struct {
	catalogue   *catalogue
	overrides   Overrides
	fingerprint string

	mu    sync.RWMutex
	plans map[planKey]*plan
}

type planKey struct{ provider, model string }

// NewBook returns the built-in prices, under those of catalogue if it is not
// nil, under the user's overrides. The catalogue is either what Pack takes or,
// much quicker to open, what Pack returns.
func NewBook(catalogue []byte, overrides Overrides) (*Book, error) {
	if err := overrides.check(); err != nil {
		return nil, err
	}
	c, err := openCatalogue(catalogue)
	if err != nil {
		return nil, err
	}
	return &Book{
		catalogue:   c,
		overrides:   Overrides{slices.Clone(overrides.Prices), slices.Clone(overrides.Discounts)},
		fingerprint: checksum(rulesVersion + c.checksums + gapsText + string(overrides.describe())),
		plans:       map[planKey]*plan{},
	}, nil
}

// Fingerprint changes whenever any price could.
func (b *Book) Fingerprint() string { return b.fingerprint }

// Catalogue describes the catalogue that is asked first.
func (b *Book) Catalogue() (info CatalogueInfo) {
	_ = json.Unmarshal([]byte(b.catalogue.info), &info) // written by Pack
	return info
}

// Price returns a call's cost from the first of: the amount billed, the user's
// price, the catalogue, the client's estimate, and the model's family. A price
// that lacks a rate which the call needs counts as an estimate of the last kind.
func (b *Book) Price(s *spend.Sighting) (spend.Money, spend.Basis) {
	if s.Billed != nil {
		return *s.Billed, spend.AmountBilled
	}
	p := b.plan(s.Labels[spend.Provider], s.Labels[spend.Model])
	t := termsOf(s)
	var c card
	basis := p.rates(&c, &t)
	if basis == spend.Unpriced && p.discount == whole { // whatever its price, it is free
		return 0, spend.UserPrice
	}
	// A client that does not know the model may say zero, which is no estimate.
	if s.ClientEstimate != nil && *s.ClientEstimate > 0 {
		// Telemetry may state a cost, and lack some or all of the counts behind it.
		lacksCounts := s.Source == spend.Telemetry && s.Quality == spend.Guessed
		if basis == spend.Unpriced || lacksCounts && s.Usage.Tokens() == 0 ||
			(basis == spend.FamilyEstimate || lacksCounts) && p.userPriceAt(t.at) == nil {
			return scale(*s.ClientEstimate, whole-p.discount, whole), spend.ClientEstimate
		}
	}
	return p.cost(&c, &t), basis
}

// Rates returns the rates for a call, with its long-context tier, service and
// discount applied, or false if there are none. It pays no heed to an amount
// billed or a client's estimate, which have no rates.
func (b *Book) Rates(s *spend.Sighting) (Rates, bool) {
	p := b.plan(s.Labels[spend.Provider], s.Labels[spend.Model])
	t := termsOf(s)
	var c card
	basis := p.rates(&c, &t)
	return p.discounted(&c, &t), basis != spend.Unpriced
}

// Provider returns who sells a model under this name, or "" if that is unknown.
func (b *Book) Provider(model string) string { return b.plan("", model).seller }

// Seller returns the catalogue's name for the provider of a call, or "" if that is unknown.
func (b *Book) Seller(provider, model string) string { return b.plan(provider, model).seller }

func (b *Book) plan(provider, model string) *plan {
	b.mu.RLock()
	p := b.plans[planKey{provider, model}]
	b.mu.RUnlock()
	if p != nil {
		return p
	}
	p = b.makePlan(provider, model)
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.plans) >= maxPlans {
		clear(b.plans)
	}
	b.plans[planKey{strings.Clone(provider), strings.Clone(model)}] = p
	return p
}
