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

// maxNameWords is the most words in a name. Longer text is prose: a column such as
// "task" may hold the prompt itself.
const maxNameWords = 7

// storableName makes a cell safe to store. Prose, and text that is too long to store
// whole, is replaced by a hash, so that different values still differ.
func storableName(text string) string {
	if len(text) > spend.MaxNameBytes || strings.Count(text, " ") >= maxNameWords || strings.Contains(text, "\n") {
		return fmt.Sprintf("text-%016x", xxh3.HashString(text))
	}
	return spend.CleanName(strings.Clone(text)) // without a copy, the cell would keep its whole row in memory
}

// maxSpellings limits the spellings that are counted. Further labels stay as they are written.
const maxSpellings = 10_000

type spelling struct {
	field field
	text  string
}

// spellings counts the ways in which each label is written.
type spellings map[spelling]int

func (s spellings) add(f field, text string) {
	if key := (spelling{f, storableName(text)}); len(s) < maxSpellings || s[key] > 0 {
		s[key]++
	}
}

// mostCommon maps each label in lower case to its most common letter case.
func (s spellings) mostCommon() map[spelling]string {
	chosen := map[spelling]string{}
	rarestFirst := slices.SortedFunc(maps.Keys(s), func(a, b spelling) int {
		return cmp.Or(cmp.Compare(s[a], s[b]), cmp.Compare(a.text, b.text))
	})
	for _, written := range rarestFirst {
		chosen[spelling{written.field, strings.ToLower(written.text)}] = written.text
	}
	return chosen
}

// labels returns a row's labels. Names that users choose keep their letter case.
// Values that gasto itself compares, such as models, are put in lower case.
func (t *Table) labels(r *row) (labels spend.Labels) {
	for f := firstLabel; f < field(len(r.cells)); f++ {
		if r.cells[f] == "" {
			continue
		}
		text := storableName(r.cells[f])
		lower := strings.ToLower(text)
		text = cmp.Or(t.letterCase[spelling{f, lower}], text)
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
