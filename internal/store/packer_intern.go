package store

import (
	"math/bits"

	"github.com/gasto-dev/gasto/internal/spend"
)

// internPacker is a packer that stores each distinct string once, in a table at the start
// of its output. The values that follow refer to the strings by their indexes.
type internPacker struct {
	packer
	table   []string
	indexOf map[string]int
}

func newInternPacker() *internPacker {
	return &internPacker{table: []string{""}, indexOf: map[string]int{"": 0}}
}

// packed returns the table of strings, followed by all that was written.
func (p *internPacker) packed() []byte {
	var head packer
	list(&head, &p.table, head.text)
	return append(head.out, p.out...)
}

// openInternPacker reads the table of strings at the start of packed, and stops after it.
func openInternPacker(packed string) internPacker {
	p := internPacker{packer: packer{reading: true, in: packed}}
	list(&p.packer, &p.table, p.text)
	return p
}

// interned packs a string as its index in the table.
func interned[T ~string](p *internPacker, v *T) {
	if p.reading {
		if i := p.uvarint(); i < uint64(len(p.table)) {
			*v = T(p.table[i])
		} else {
			p.damaged = true
		}
		return
	}
	i, known := p.indexOf[string(*v)]
	if !known {
		i = len(p.table)
		p.table = append(p.table, string(*v))
		p.indexOf[string(*v)] = i
	}
	number(&p.packer, &i)
}

// labels packs a bit for each label that is set, and then the values of those labels.
func (p *internPacker) labels(labels *spend.Labels) {
	var set uint64
	if p.reading {
		*labels = spend.Labels{}
	} else {
		for d := range labels {
			if labels[d] != "" {
				set |= 1 << d
			}
		}
	}
	number(&p.packer, &set)
	for set &= 1<<len(labels) - 1; set != 0; set &= set - 1 {
		interned(p, &labels[bits.TrailingZeros64(set)])
	}
}

// totals packs a bit for each number that is not zero and one for the detail, and then their values.
func (p *packer) totals(t *spend.Totals) {
	var set uint64
	numbers := totalsNumbers(t)
	const detailBit = 1 << len(numbers)
	if p.reading {
		*t = spend.Totals{}
	} else {
		for i, n := range numbers {
			if *n != 0 {
				set |= 1 << i
			}
		}
		if t.Usage.Detail != "" {
			set |= detailBit
		}
	}
	number(p, &set)
	if set&detailBit != 0 {
		p.text((*string)(&t.Usage.Detail))
	}
	for set &= detailBit - 1; set != 0; set &= set - 1 {
		number(p, numbers[bits.TrailingZeros64(set)])
	}
}
