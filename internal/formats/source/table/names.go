package table

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/gasto-dev/gasto/internal/spend"
)

// proseWords is the most words in a name. A column such as "task" may hold the
// prompt itself.
const proseWords = 7

// name makes a cell fit to store. Prose, and what is too long to keep whole,
// becomes a hash, which still tells one from another.
func name(text string) string {
	if len(text) > spend.MaxNameBytes || strings.Count(text, " ") >= proseWords || strings.Contains(text, "\n") {
		return fmt.Sprintf("text-%016x", xxh3.HashString(text))
	}
	return spend.Name(strings.Clone(text)) // a cell shares its memory with all of its row
}

// maxSpellings bounds the names that are compared. Those past it stay as written.
const maxSpellings = 10_000

type spelling struct {
	field field
	text  string
}

// spellings counts the ways in which each label is written.
type spellings map[spelling]int

func (s spellings) add(f field, text string) {
	if key := (spelling{f, name(text)}); len(s) < maxSpellings || s[key] > 0 {
		s[key]++
	}
}

// commonest returns, for each name in lower case, its commonest letter case.
func (s spellings) commonest() map[spelling]string {
	chosen := map[spelling]string{}
	for _, written := range slices.SortedFunc(maps.Keys(s), func(a, b spelling) int {
		return cmp.Or(cmp.Compare(s[a], s[b]), cmp.Compare(a.text, b.text))
	}) {
		chosen[spelling{written.field, strings.ToLower(written.text)}] = written.text
	}
	return chosen
}

// labels returns a row's dimensions. Users' own names keep their letter case,
// and the words that gasto compares are in lower case.
func (t *Table) labels(r *row) (labels spend.Labels) {
	for f := firstLabel; f < field(len(r.cells)); f++ {
		if r.cells[f] == "" {
			continue
		}
		text := name(r.cells[f])
		lower := strings.ToLower(text)
		text = cmp.Or(t.spelt[spelling{f, lower}], text)
		if f >= firstAttribute {
			labels.Set(t.options.Mapping.attributes[f-firstAttribute], text)
			continue
		}
		switch d := spend.Dim(f - firstLabel); d {
		case spend.Model, spend.Provider, spend.Client, spend.Mode, spend.Purpose:
			labels[d] = lower
		default:
			labels[d] = text
		}
	}
	return labels
}
