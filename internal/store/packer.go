package store

import "encoding/binary"

// packer writes values as bytes, or reads them back. One function for each type
// describes its layout for both directions, so that the two cannot drift apart.
type packer struct {
	reading bool
	out     []byte
	in      string // is the unread input. Strings that are read point into it, and need no copies.
	damaged bool
}

type integer interface {
	~int | ~int64 | ~uint8 | ~uint32 | ~uint64
}

// number packs a number that is seldom negative as a varint.
func number[T integer](p *packer, v *T) {
	if !p.reading {
		p.out = binary.AppendUvarint(p.out, uint64(*v))
		return
	}
	*v = T(p.uvarint())
}

func (p *packer) uvarint() (n uint64) {
	for i := range min(len(p.in), binary.MaxVarintLen64) {
		n |= uint64(p.in[i]&0x7f) << (7 * i)
		if p.in[i] < 0x80 {
			p.in = p.in[i+1:]
			return n
		}
	}
	p.damaged = true
	return 0
}

// relative packs a number as its difference from base, in zigzag encoding.
func relative[T ~int64](p *packer, v *T, base T) {
	distance := int64(*v - base)
	folded := uint64(distance<<1 ^ distance>>63)
	number(p, &folded)
	if p.reading {
		*v = base + T(int64(folded>>1)^-int64(folded&1))
	}
}

// flags packs booleans into one number. More may be added at the end.
func (p *packer) flags(flags ...*bool) {
	var all uint64
	for i, flag := range flags {
		if *flag {
			all |= 1 << i
		}
	}
	number(p, &all)
	if p.reading {
		for i, flag := range flags {
			*flag = all&(1<<i) != 0
		}
	}
}

// length packs the length of something whose items take at least a byte each.
func (p *packer) length(n int) int {
	number(p, &n)
	if p.reading && (n < 0 || n > len(p.in) || p.damaged) {
		p.damaged = true
		return 0
	}
	return n
}

func (p *packer) text(v *string) {
	if n := p.length(len(*v)); p.reading {
		*v, p.in = p.in[:n], p.in[n:]
	} else {
		p.out = append(p.out, *v...)
	}
}

// changedTexts packs strings, most of which equal the one at the same index in likely.
// It packs a bit for each string that differs, and then only those strings.
func (p *packer) changedTexts(texts, likely []string) {
	var differing uint64
	if !p.reading {
		for i := range texts {
			if texts[i] != likely[i] {
				differing |= 1 << i
			}
		}
	}
	number(p, &differing)
	for i := range texts {
		if differing&(1<<i) != 0 {
			p.text(&texts[i])
		} else if p.reading {
			texts[i] = likely[i]
		}
	}
}

func list[T any](p *packer, items *[]T, item func(*T)) {
	if n := p.length(len(*items)); p.reading && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		item(&(*items)[i])
	}
}

func optional[T any](p *packer, v **T, value func(*T)) {
	present := *v != nil
	p.flags(&present)
	if present {
		if p.reading {
			*v = new(T)
		}
		value(*v)
	}
}
