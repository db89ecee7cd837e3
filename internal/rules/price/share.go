package price

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// sharedBook is all that a book was made from. It has the built-in catalogue
// too, since its reader may be another release.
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

// Share returns the book in a form for ReadShared, on any machine.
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
	if err := json.Unmarshal([]byte(text), &shared); err != nil || len(shared.Layers) == 0 || !strings.HasPrefix(shared.Layers[0], packedMark) {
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
	return &Book{catalogue: layered(shared.Layers), overrides: overrides, fingerprint: shared.Fingerprint, plans: map[planKey]*plan{}}, nil
}
