package price

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// sharedBook is everything that a book was made from. It includes the built-in catalogue, because the program that
// reads it may be another release.
type sharedBook struct {
	Fingerprint string
	Layers      []string
	Prices      []sharedPrice
	Discounts   []Discount
}

type sharedPrice struct {
	Model string
	Since int64
	Rates [7]*int64
	Other map[string]spend.Money `json:",omitempty"`
}

// Share encodes the book so that ReadShared can read it on another machine.
func (b *Book) Share() (string, error) {
	shared := sharedBook{Fingerprint: b.fingerprint, Layers: b.catalogue.layers, Discounts: b.overrides.Discounts}
	for _, p := range b.overrides.Prices {
		s := sharedPrice{Model: p.Model, Since: int64(p.Since), Other: p.Other}
		for i, rate := range p.fields() {
			s.Rates[i] = (*int64)(*rate)
		}
		shared.Prices = append(shared.Prices, s)
	}
	text, err := json.Marshal(shared)
	return string(text), err
}

// ReadShared returns the book that Share was called on.
func ReadShared(text string) (*Book, error) {
	var shared sharedBook
	err := json.Unmarshal([]byte(text), &shared)
	if err != nil || len(shared.Layers) == 0 || !strings.HasPrefix(shared.Layers[0], packedMark) {
		return nil, errors.New("the team's prices are in a form that this gasto does not know; upgrade gasto")
	}
	overrides := Overrides{Discounts: shared.Discounts}
	for _, s := range shared.Prices {
		p := UserPrice{Model: s.Model, Since: spend.Instant(s.Since), Other: s.Other}
		for i, rate := range p.fields() {
			*rate = (*spend.Money)(s.Rates[i])
		}
		overrides.Prices = append(overrides.Prices, p)
	}
	return &Book{
		catalogue:   layered(shared.Layers),
		overrides:   overrides,
		fingerprint: shared.Fingerprint,
		pricings:    map[pricingKey]*pricing{},
	}, nil
}
