package price

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// lineage is a model's family and its place in it. Both claude-3-5-sonnet and
// claude-sonnet-3-5 are version 3.5 of the words "claude sonnet".
type lineage struct {
	words   []string
	version []int
}

func lineageOf(bare string) (l lineage) {
	versionEnded := false
	for _, part := range strings.FieldsFunc(bare, func(c rune) bool { return c == '-' || c == '.' }) {
		number, err := strconv.Atoi(part)
		if err == nil && len(part) <= 2 && !versionEnded {
			l.version = append(l.version, number)
			continue
		}
		versionEnded = l.version != nil
		// Other numbers are dates and builds, which like these words leave the family as it is.
		if err != nil && part != "preview" && part != "latest" && part != "exp" {
			l.words = append(l.words, part)
		}
	}
	if n := len(l.version); n > 1 && l.version[n-1] == 0 {
		l.version = l.version[:n-1]
	}
	return l
}

func (l lineage) newerThan(other lineage) bool { return slices.Compare(l.version, other.version) > 0 }

// leadsTo reports whether l is of the same family as later, and not newer.
func (l lineage) leadsTo(later lineage) bool {
	return slices.Equal(l.words, later.words) && !l.newerThan(later)
}

// newest returns the newest entry that passes a test. A tie goes to the
// likelier seller.
func newest(sellers []*provider, n name, passes func(lineage) bool) (best *entry) {
	var bestLineage lineage
	for _, p := range sellers {
		for _, e := range p.entries() {
			l := lineageOf(e.name.bare)
			if passes(l) && (best == nil || l.newerThan(bestLineage)) && e.serves(n) {
				best, bestLineage = e, l
			}
		}
	}
	return best
}

// relative returns the newest earlier model of the same family, or nil. Last
// words are dropped until a family is found, as in gpt-5.3-codex-spark. The
// brand alone is no family, unless the version is the same too.
func relative(sellers []*provider, n name) *entry {
	wanted := lineageOf(n.bare)
	if wanted.version == nil {
		return nil
	}
	for all := len(wanted.words); len(wanted.words) > 0; wanted.words = wanted.words[:len(wanted.words)-1] {
		brandAlone := len(wanted.words) == 1 && all > 1
		found := newest(sellers, n, func(l lineage) bool {
			return l.leadsTo(wanted) && (!brandAlone || !wanted.newerThan(l))
		})
		if found != nil {
			return found
		}
	}
	return nil
}

var (
	economyFamilies = [][]string{
		{"claude", "haiku"}, {"gpt", "luna"}, {"gpt", "mini"}, {"gpt", "4o", "mini"},
		{"gemini", "flash", "lite"}, {"nova", "lite"},
	}
	economyWords = []string{"haiku", "luna", "mini", "nano", "lite", "micro"}
)

// Economy returns the newest economy-tier model of the same provider and brand
// that is of no later generation than model, and was cheaper at the time. It
// reports false if model is of that tier already, or unknown.
func (b *Book) Economy(provider, model string, at spend.Instant) (string, bool) {
	n := parseName(model)
	own := lineageOf(n.bare)
	if len(own.words) == 0 || slices.ContainsFunc(own.words, func(w string) bool { return slices.Contains(economyWords, w) }) {
		return "", false
	}
	found := newest(b.catalogue.sellers(provider, n), n, func(l lineage) bool {
		isFamily := func(words []string) bool { return slices.Equal(words, l.words) }
		return slices.ContainsFunc(economyFamilies, isFamily) && l.words[0] == own.words[0] && !l.newerThan(own)
	})
	if found == nil {
		return "", false
	}
	id := found.ID
	if found.provider == bedrock { // in the caller's own region
		id = strings.TrimPrefix(id, found.name.region+".")
		if n.region != "" {
			id = n.region + "." + id
		}
	}
	if b.Quote(provider, id, at).Rates.Output >= b.Quote(provider, model, at).Rates.Output {
		return "", false
	}
	return id, true
}
