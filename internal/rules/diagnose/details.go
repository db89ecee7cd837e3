package diagnose

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// maxDetails bounds a list whose names come from outside.
const maxDetails = 256

// Detail is the part of a finding that goes by one name.
type Detail struct {
	Name   string      `json:"name"`
	Count  int64       `json:"count,omitempty"`
	Tokens int64       `json:"tokens,omitempty"`
	Cost   spend.Money `json:"usd,omitempty"`
}

// Details has each name once.
type Details []Detail

func (all *Details) add(d Detail) {
	i := slices.IndexFunc(*all, func(have Detail) bool { return have.Name == d.Name })
	switch {
	case i >= 0:
	case len(*all) < maxDetails:
		*all = append(*all, d)
		return
	default:
		i = maxDetails - 1
		(*all)[i].Name = "others"
	}
	have := &(*all)[i]
	have.Count = have.Count + d.Count
	have.Tokens = have.Tokens + d.Tokens
	have.Cost = have.Cost + d.Cost
}

// sort puts the largest first.
func (all Details) sort() {
	slices.SortFunc(all, func(a, b Detail) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name))
	})
}
