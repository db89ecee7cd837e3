package config

import (
	"errors"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/price"
)

const discountKey = "discount"

// discountSection is one [[discount]].
type discountSection struct {
	Provider string `toml:"provider"`
	Model    string `toml:"model"`
	Percent  any    `toml:"percent"`
}

func (s discountSection) discount() (d price.Discount, err error) {
	if s.Percent == nil {
		return d, errors.New("a discount needs a line like percent = 10")
	}
	d = price.Discount{Provider: s.Provider, Model: s.Model}
	if d.Percent, err = price.ParsePercent(decimalText(s.Percent)); err != nil {
		return d, err
	}
	return d, d.Check()
}

func (d *document) discounts(written []discountSection) (discounts []price.Discount, err error) {
	seen := map[scope]bool{}
	for i, section := range written {
		discount, err := section.discount()
		if err == nil && seen[scopeOf(discount)] {
			err = errors.New("the same calls have a discount already; remove one of the two")
		}
		if err != nil {
			return nil, d.errorAt(discountKey, i, "percent", err)
		}
		seen[scopeOf(discount)] = true
		discounts = append(discounts, discount)
	}
	return discounts, nil
}

// scope is the calls that a discount applies to.
type scope struct{ provider, model string }

func scopeOf(d price.Discount) scope { return scope{normalized(d.Provider), normalized(d.Model)} }

// SetDiscount records a discount in gasto.toml, and replaces any for the same
// provider and model. A discount of zero exempts them from a wider discount.
func (h Home) SetDiscount(discount price.Discount) error {
	if err := discount.Check(); err != nil {
		return err
	}
	return h.edit(func(d *document, c *Config) error {
		sameScope := func(other price.Discount) bool { return scopeOf(other) == scopeOf(discount) }
		i := slices.IndexFunc(c.Overrides.Discounts, sameScope)
		var settings []setting
		if i < 0 && discount.Provider != "" {
			settings = append(settings, setting{"provider", quoted(discount.Provider)})
		}
		if i < 0 && discount.Model != "" {
			settings = append(settings, setting{"model", quoted(discount.Model)})
		}
		return d.put(discountKey, i, append(settings, setting{"percent", discount.Percent.Decimal()}))
	})
}
