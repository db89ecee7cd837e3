package diagnose

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/spend"
)

// maxDetails limits the length of a list whose names come from users' data.
const maxDetails = 256

// Detail is the part of a finding that belongs to one name, such as one tool.
type Detail struct {
	Name   string      `json:"name"`
	Count  int64       `json:"count,omitempty"`
	Tokens int64       `json:"tokens,omitempty"`
	Cost   spend.Money `json:"usd,omitempty"`
}

// Details is a list in which each name appears once.
type Details []Detail

// add adds d to the detail of the same name. Once the list is full, its last
// detail collects all new names.
func (all *Details) add(d Detail) {
	i := slices.IndexFunc(*all, func(other Detail) bool { return other.Name == d.Name })
	if i < 0 && len(*all) < maxDetails {
		*all = append(*all, d)
		return
	}
	if i < 0 {
		i = maxDetails - 1
		(*all)[i].Name = "others"
	}
	sum := &(*all)[i]
	sum.Count += d.Count
	sum.Tokens += d.Tokens
	sum.Cost += d.Cost
}

// sort puts the largest detail first.
func (all Details) sort() {
	slices.SortFunc(all, func(a, b Detail) int {
		return cmp.Or(
			cmp.Compare(b.Cost, a.Cost),
			cmp.Compare(b.Tokens, a.Tokens),
			cmp.Compare(b.Count, a.Count),
			cmp.Compare(a.Name, b.Name),
		)
	})
}
