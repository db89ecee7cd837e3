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

// Prices is some models' rates, and the catalogue behind them.
type Prices struct {
	Prices    []Price             `json:"prices"`
	Catalogue price.CatalogueInfo `json:"catalogue"`
	// Unknown is what the calls used that gasto cannot price, the dearest first.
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
	p := Price{Model: model, Provider: quote.Provider, Source: quote.Basis.String(), Entry: quote.Entry, Discount: quote.Discount}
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
	type use struct {
		model string
		quote price.Quote
	}
	// A price is shown with the rates of all the detail that it was used for.
	type used struct {
		provider string
		at       spend.Instant
		usage    spend.Usage
	}
	var order []use
	seen := map[use]*used{}
	err := r.db.Read(ctx, func(tx *store.Tx) error {
		unknown := unknownFinder{}
		v := NewView(tx, q)
		err := v.Scan(nil, func(l *Line) {
			unknown.note(l)
			u := use{l.Labels[spend.Model], book.Quote(l.Labels[spend.Provider], l.Labels[spend.Model], l.Quarter)}
			// Such calls came with an amount, which needs no rates.
			if u.quote.Basis == spend.Unpriced && l.Totals.Cost > 0 || u.quote.Basis == spend.FamilyEstimate && l.Totals.Estimated == 0 {
				u.quote = price.Quote{Basis: spend.AmountBilled}
				if l.Totals.Estimated > 0 {
					u.quote.Basis = spend.ClientEstimate
				}
			}
			if seen[u] == nil {
				seen[u] = &used{provider: l.Labels[spend.Provider], at: l.Quarter}
				order = append(order, u)
			}
			seen[u].usage = seen[u].usage.Plus(l.Totals.Usage)
		})
		if err == nil {
			prices.Unknown, err = unknown.find(tx, &v.Query)
		}
		return err
	})
	for _, u := range order {
		quote, with := u.quote, seen[u]
		if quote.Rates != (price.Rates{}) {
			quote.Rates.Other = book.RatesOfDetail(with.provider, u.model, with.at, with.usage)
			quote.LongContext.Other = ""
		}
		prices.Prices = append(prices.Prices, newPrice(u.model, quote))
	}
	slices.SortStableFunc(prices.Prices, func(a, b Price) int { return cmp.Compare(a.Model, b.Model) })
	return prices, err
}
