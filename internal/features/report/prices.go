package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Prices lists the rates of some models, and describes the catalogue that they come from.
type Prices struct {
	Prices    []Price             `json:"prices"`
	Catalogue price.CatalogueInfo `json:"catalogue"`
	// Unknown lists what the calls used that gasto cannot price, the most expensive first.
	Unknown []Unknown `json:"unknown"`
}

// Price is a model's rates for the standard service, before the discount.
type Price struct {
	Model    string `json:"model"`
	Provider string `json:"provider"`
	Source   string `json:"source"` // a spend.Basis
	// Entry is the catalogue's model whose rates are used.
	Entry string    `json:"entry,omitempty"`
	Since time.Time `json:"since,omitzero"`

	Rates            *price.Rates  `json:"usd"` // nil where there are none
	LongContextAbove int64         `json:"long_context_above,omitempty"`
	LongContext      *price.Rates  `json:"long_context_usd,omitempty"`
	Discount         price.Percent `json:"discount_percent"`
}

func newPrice(model string, quote price.Quote) Price {
	p := Price{
		Model: model, Provider: quote.Provider, Source: quote.Basis.String(),
		Entry: quote.Entry, Discount: quote.Discount,
	}
	if quote.Since != 0 {
		p.Since = quote.Since.Time()
	}
	if quote.Rates != (price.Rates{}) || quote.Basis == spend.UserPrice || quote.Basis == spend.Catalogue {
		p.Rates = &quote.Rates
	}
	if quote.LongContextAbove > 0 {
		p.LongContextAbove = quote.LongContextAbove
		p.LongContext = &quote.LongContext
	}
	return p
}

// PricesOf returns the prices of models at a time.
func PricesOf(book *price.Book, models []string, at spend.Instant) Prices {
	prices := Prices{Prices: []Price{}, Unknown: []Unknown{}, Catalogue: book.Catalogue()}
	for _, model := range models {
		prices.Prices = append(prices.Prices, newPrice(model, book.Quote("", model, at)))
	}
	return prices
}

// Prices returns each price that applies to the spend which a query selects, by
// model and then in order of time.
func (r *Reader) Prices(ctx context.Context, q Query, book *price.Book) (Prices, error) {
	prices := PricesOf(book, nil, 0)
	type modelQuote struct {
		model string
		quote price.Quote
	}
	// The usage is summed because a price lists the rate of every kind of detail that it was used for.
	type use struct {
		provider string
		first    spend.Instant
		usage    spend.Usage
	}
	var order []modelQuote
	uses := map[modelQuote]*use{}
	err := r.db.Read(ctx, func(tx *store.Tx) error {
		unknown := unknownFinder{}
		err := NewView(tx, q).Scan(nil, func(l *Line) {
			unknown.add(l)
			key := modelQuote{l.Labels[spend.Model], book.Quote(l.Labels[spend.Provider], l.Labels[spend.Model], l.Quarter)}
			if basis, reported := reportedBasis(key.quote.Basis, &l.Totals); reported {
				key.quote = price.Quote{Basis: basis}
			}
			if uses[key] == nil {
				uses[key] = &use{provider: l.Labels[spend.Provider], first: l.Quarter}
				order = append(order, key)
			}
			uses[key].usage = uses[key].usage.Plus(l.Totals.Usage)
		})
		if err == nil {
			prices.Unknown, err = unknown.find(tx, &q)
		}
		return err
	})
	for _, key := range order {
		quote := key.quote
		if quote.Rates != (price.Rates{}) {
			used := uses[key]
			quote.Rates.Other = book.RatesOfDetail(used.provider, key.model, used.first, used.usage)
			quote.LongContext.Other = ""
		}
		prices.Prices = append(prices.Prices, newPrice(key.model, quote))
	}
	slices.SortStableFunc(prices.Prices, func(a, b Price) int { return cmp.Compare(a.Model, b.Model) })
	return prices, err
}

// reportedBasis detects calls whose source reported their cost, so that the quoted rates were not used.
func reportedBasis(quoted spend.Basis, totals *spend.Totals) (basis spend.Basis, reported bool) {
	reported = quoted == spend.Unpriced && totals.Cost > 0 || quoted == spend.FamilyEstimate && totals.Estimated == 0
	if totals.Estimated > 0 {
		return spend.ClientEstimate, reported
	}
	return spend.AmountBilled, reported
}
