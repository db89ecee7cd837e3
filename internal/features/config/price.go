package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

const priceKey = "price"

// priceSection is one [[price]]. An amount may be an integer or a float.
type priceSection map[string]any

// price converts the section. With an error it also returns the key that caused it.
func (s priceSection) price() (p price.UserPrice, key string, err error) {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		value := s[key]
		switch key {
		case "model":
			p.Model, _ = value.(string) // Check refuses an empty model
		case "since":
			p.Since, err = instantOf(value)
		default:
			err = p.SetRate(key, decimalText(value))
		}
		if err != nil {
			return p, key, err
		}
	}
	return p, "", p.Check()
}

func (d *document) prices(written []priceSection) (prices []price.UserPrice, err error) {
	seen := map[priceIdentity]bool{}
	for i, section := range written {
		p, key, err := section.price()
		if err == nil && seen[identityOf(p)] {
			err = errors.New("this model has a price already; remove one, or give each its own since date")
		}
		if err != nil {
			return nil, d.errorAt(priceKey, i, key, err)
		}
		seen[identityOf(p)] = true
		prices = append(prices, p)
	}
	return prices, nil
}

type priceIdentity struct {
	model string
	since spend.Instant
}

func identityOf(p price.UserPrice) priceIdentity { return priceIdentity{normalized(p.Model), p.Since} }

func normalized(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// SetPrice records a price in gasto.toml. If the model has one from the same
// date, the rates that p names are changed and the others stay.
func (h Home) SetPrice(p price.UserPrice) error {
	if err := p.Check(); err != nil {
		return err
	}
	return h.edit(func(d *document, c *Config) error {
		i := slices.IndexFunc(c.Overrides.Prices, func(q price.UserPrice) bool { return identityOf(q) == identityOf(p) })
		var settings []setting
		if i < 0 {
			settings = append(settings, setting{"model", quoted(p.Model)})
			if p.Since != 0 {
				settings = append(settings, setting{"since", instantText(p.Since)})
			}
		}
		for name, rate := range p.Rates {
			settings = append(settings, setting{name, rate.Decimal()})
		}
		return d.put(priceKey, i, settings)
	})
}

// UnsetPrice removes all of the user's prices for a model. It is an error if
// there are none.
func (h Home) UnsetPrice(model string) error {
	return h.edit(func(d *document, c *Config) error {
		found := false
		for i, p := range slices.Backward(c.Overrides.Prices) {
			if normalized(p.Model) == normalized(model) {
				if err := d.remove(priceKey, i); err != nil {
					return err
				}
				found = true
			}
		}
		if !found {
			return fmt.Errorf("%s has no price for %q; `gasto prices` shows where each price comes from", d.path, model)
		}
		return nil
	})
}
