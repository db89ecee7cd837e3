package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gasto-dev/gasto/internal/spend"
)

// look is what the name of a column that gasto does not know suggests of it.
type look int

const (
	likeNothing look = iota
	likeMoney
	likeTokens
)

// The patterns of plain names. A rate, a limit or a sum of other counts is no spend of its own.
var (
	moneyName  = lazyPattern(`cost|usd|spen[dt]|price|amount|dollar|charge|bill|fees?$|paid|credits|^(total)?usage$`)
	tokensName = lazyPattern(`token|toks?$|^usagedetails`)
	noSpend    = lazyPattern(`per(k|m|1|sec|tok|call|req)|rates?(usd)?$|unitprice|limit|max|budget|firsttoken|^totaltoken(count)?$|totaltokens$|` +
		`(reasoning|prediction|detailstext)tok|reasoning$|([^a]id|code|cent(er|re)|tier|account|period|month|year|number)$`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func lookOf(column string) look {
	switch name := plain(column); {
	case noSpend().MatchString(name):
		return likeNothing
	case moneyName().MatchString(name) || strings.Contains(column, "$"):
		return likeMoney
	case tokensName().MatchString(name):
		return likeTokens
	}
	return likeNothing
}

// uncounted names the columns that look like one of some things, have amounts, and are not read.
func (cs *columns) uncounted(looks ...look) (names []string) {
	for _, c := range cs.all {
		if c.hasAmounts && slices.Contains(looks, c.look) {
			names = append(names, spend.Name(c.name))
		}
	}
	return names
}

// checkColumns refuses a table whose rows could not be dated, rightly priced or
// counted once. It names all that is missing at once.
func checkColumns(cs *columns) error {
	if stripped(cs) {
		return errStripped
	}
	var faults []string
	for f := range firstAttribute + field(len(cs.mapping.attributes)) {
		if name := cs.mapping.named[f]; name != "" && cs.mapping.layout == nil && !cs.has(f) || name != "" && !cs.hasColumn(name) {
			faults = append(faults, fmt.Sprintf("no column is named %q; correct --column, or import this file by itself", name))
		}
	}
	if cs.mapping.layout == nil {
		faults = append(faults, missingFields(cs)...)
	}
	if faults == nil {
		return nil
	}
	if ignored := cs.ignored(); ignored != nil {
		faults = append(faults, "Not recognised: "+strings.Join(ignored[:min(len(ignored), 20)], ", "))
	}
	return errors.New(strings.Join(faults, ". "))
}

// missingFields says what a table of the user's own needs and lacks.
func missingFields(cs *columns) []string {
	var missing, flags, waivers []string
	need := func(f field, alike ...field) bool {
		_, named := cs.mapping.named[f]
		if named || cs.mapping.fixed[f] != "" || cs.has(append(alike, f)...) {
			return false
		}
		missing = append(missing, f.String())
		flags = append(flags, fmt.Sprintf("--column %s=COLUMN", f))
		return true
	}
	needOrWaive := func(needed bool, f field, alike ...field) {
		if needed && need(f, alike...) {
			waivers = append(waivers, fmt.Sprintf("--column %s=", f))
		}
	}
	// To ignore a column whose name has one of these shapes would lose money.
	ignored := cs.ignored()
	suspect := func(pattern string) bool {
		shape := regexp.MustCompile(pattern)
		return slices.ContainsFunc(ignored, func(name string) bool {
			name = plain(name)
			return shape.MatchString(name) && !strings.Contains(name, "cost") && !strings.Contains(name, "total")
		})
	}

	var otherwise []string
	if need(timestamp, timeOfDay) {
		otherwise = append(otherwise, "date every row with --set timestamp=2026-12-01")
	}
	needOrWaive(cs.uncounted(likeMoney) != nil, cost)
	priced := cs.has(cost) || slices.Contains(missing, cost.String())
	needsCounts := !priced && !cs.hasFees() || suspect(`.tok|tokens?[^s]`)
	needOrWaive(needsCounts, input, prompt, uncached)
	needOrWaive(needsCounts, output)
	needOrWaive(suspect(`cache.*(writ|creat)|writ.*cache`), cacheWrite, cacheWrite5m, cacheWrite1h)
	needOrWaive(suspect(`cache.*read|read.*cache|cache(d|hit).*tok`), cacheRead, cachedInput)
	if !priced && need(label(spend.Model)) {
		otherwise = append(otherwise, "give every row a model with --set model=NAME")
	}

	if missing == nil {
		return nil
	}
	if waivers != nil {
		otherwise = append(otherwise, "say that there is none with "+strings.Join(waivers, " "))
	}
	return []string{fmt.Sprintf("no column for %s; name each with %s, or %s",
		strings.Join(missing, ", "), strings.Join(flags, " "), strings.Join(otherwise, ", or "))}
}

// hasFees reports whether a table counts something that is billed without tokens.
func (cs *columns) hasFees() bool {
	return cs.has(images, unit(spend.AudioSeconds), unit(spend.Characters), unit(spend.Pages))
}

func (cs *columns) hasColumn(name string) bool {
	return slices.ContainsFunc(cs.all, func(c *column) bool { return plain(c.name) == plain(name) })
}
