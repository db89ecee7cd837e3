package price

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// familyVersion is a model's family and its version. Both claude-3-5-sonnet and claude-sonnet-3-5 are version 3.5
// of the family with the words "claude" and "sonnet".
type familyVersion struct {
	words   []string
	version []int
}

func familyVersionOf(bare string) (l familyVersion) {
	versionEnded := false
	for _, part := range strings.FieldsFunc(bare, func(c rune) bool { return c == '-' || c == '.' }) {
		number, err := strconv.Atoi(part)
		if err == nil && len(part) <= 2 && !versionEnded {
			l.version = append(l.version, number)
			continue
		}
		versionEnded = l.version != nil
		// Other numbers are dates and builds. Neither they nor these words change the family.
		if err != nil && part != "preview" && part != "latest" && part != "exp" {
			l.words = append(l.words, part)
		}
	}
	if n := len(l.version); n > 1 && l.version[n-1] == 0 {
		l.version = l.version[:n-1]
	}
	return l
}

func (l familyVersion) newerThan(other familyVersion) bool {
	return slices.Compare(l.version, other.version) > 0
}

// precedes reports whether l is of the same family as later, and is not newer.
func (l familyVersion) precedes(later familyVersion) bool {
	return slices.Equal(l.words, later.words) && !l.newerThan(later)
}

// newest returns the newest entry that passes a test. A tie goes to the more likely seller.
func newest(sellers []*provider, n name, passes func(familyVersion) bool) (best *entry) {
	var bestVersion familyVersion
	for _, p := range sellers {
		for _, e := range p.entries() {
			l := familyVersionOf(e.name.bare)
			if passes(l) && (best == nil || l.newerThan(bestVersion)) && e.serves(n) {
				best, bestVersion = e, l
			}
		}
	}
	return best
}

// predecessor returns the newest earlier model of the same family, or nil. It drops words from the end of the name
// until it finds a family, as for gpt-5.3-codex-spark. A match on the brand alone needs the same version too.
func predecessor(sellers []*provider, n name) *entry {
	wanted := familyVersionOf(n.bare)
	if wanted.version == nil {
		return nil
	}
	wordCount := len(wanted.words)
	for len(wanted.words) > 0 {
		brandAlone := len(wanted.words) == 1 && wordCount > 1
		found := newest(sellers, n, func(l familyVersion) bool {
			return l.precedes(wanted) && (!brandAlone || !wanted.newerThan(l))
		})
		if found != nil {
			return found
		}
		wanted.words = wanted.words[:len(wanted.words)-1]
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

// Economy returns the newest economy-tier model of the same provider and brand that is not of a later generation
// than model, and was cheaper at the time. It reports false if model is unknown, or is already of that tier.
func (b *Book) Economy(provider, model string, at spend.Instant) (string, bool) {
	n := parseName(model)
	own := familyVersionOf(n.bare)
	isEconomy := func(word string) bool { return slices.Contains(economyWords, word) }
	if len(own.words) == 0 || slices.ContainsFunc(own.words, isEconomy) {
		return "", false
	}
	found := newest(b.catalogue.sellers(provider, n), n, func(l familyVersion) bool {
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
