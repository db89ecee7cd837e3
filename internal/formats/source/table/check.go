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

// columnGuess is what the name of an unknown column suggests that it holds.
type columnGuess int

const (
	likeNothing columnGuess = iota
	likeMoney
	likeTokens
)

// These patterns match normalized column names. notSpend matches a rate, a limit, an id,
// or a count that another count already includes.
var (
	moneyName  = lazyPattern(`cost|usd|spen[dt]|price|amount|dollar|charge|bill|fees?$|paid|credits|^(total)?usage$`)
	tokensName = lazyPattern(`token|toks?$|^usagedetails`)
	notSpend   = lazyPattern(`per(k|m|1|sec|tok|call|req)|rates?(usd)?$|unitprice|limit|max|budget|firsttoken|` +
		`^totaltoken(count)?$|totaltokens$|(reasoning|prediction|detailstext)tok|reasoning$|` +
		`([^a]id|code|cent(er|re)|tier|account|period|month|year|number)$`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func guessColumn(column string) columnGuess {
	name := normalizeName(column)
	switch {
	case notSpend().MatchString(name):
		return likeNothing
	case moneyName().MatchString(name) || strings.Contains(column, "$"):
		return likeMoney
	case tokensName().MatchString(name):
		return likeTokens
	}
	return likeNothing
}

// uncounted lists the unknown columns that have amounts and match one of the guesses.
func (cs *columns) uncounted(guesses ...columnGuess) (names []string) {
	for _, c := range cs.all {
		if c.hasAmounts && slices.Contains(guesses, c.guess) {
			names = append(names, spend.CleanName(c.name))
		}
	}
	return names
}

// checkColumns returns an error if the rows could not be dated, priced correctly or
// counted exactly once. The error lists everything that is missing.
func checkColumns(cs *columns) error {
	if isStrippedExport(cs) {
		return errStripped
	}
	var problems []string
	isCustom := cs.mapping.layout == nil
	for f := range firstAttribute + field(len(cs.mapping.attributes)) {
		name := cs.mapping.named[f]
		if name != "" && (isCustom && !cs.has(f) || !cs.hasColumn(name)) {
			problems = append(problems,
				fmt.Sprintf("no column is named %q; correct --column, or import this file by itself", name))
		}
	}
	if isCustom {
		problems = append(problems, missingFields(cs)...)
	}
	if problems == nil {
		return nil
	}
	if ignored := cs.ignored(); ignored != nil {
		problems = append(problems, "Not recognised: "+strings.Join(ignored[:min(len(ignored), 20)], ", "))
	}
	return errors.New(strings.Join(problems, ". "))
}

// missingFields describes the fields that a custom table needs and lacks, and the flags that supply them.
func missingFields(cs *columns) []string {
	var missing, flags, waivers, otherwise []string
	lacks := func(f field, substitutes ...field) bool {
		_, named := cs.mapping.named[f]
		return !named && cs.mapping.fixed[f] == "" && !cs.has(append(substitutes, f)...)
	}
	addMissing := func(f field) {
		missing = append(missing, f.String())
		flags = append(flags, fmt.Sprintf("--column %s=COLUMN", f))
	}
	// needOrWaive is for a field of which the user may say that the table has none.
	needOrWaive := func(needed bool, f field, substitutes ...field) {
		if needed && lacks(f, substitutes...) {
			addMissing(f)
			waivers = append(waivers, fmt.Sprintf("--column %s=", f))
		}
	}
	// ignores reports whether an ignored column seems to hold tokens, so that ignoring it would lose money.
	ignored := cs.ignored()
	ignores := func(pattern string) bool {
		matcher := regexp.MustCompile(pattern)
		return slices.ContainsFunc(ignored, func(name string) bool {
			name = normalizeName(name)
			return matcher.MatchString(name) && !strings.Contains(name, "cost") && !strings.Contains(name, "total")
		})
	}

	if lacks(timestamp, timeOfDay) {
		addMissing(timestamp)
		otherwise = append(otherwise, "date every row with --set timestamp=2026-12-01")
	}
	needOrWaive(cs.uncounted(likeMoney) != nil, cost)
	priced := cs.has(cost) || slices.Contains(missing, cost.String())
	needsCounts := !priced && !cs.hasFees() || ignores(`.tok|tokens?[^s]`)
	needOrWaive(needsCounts, input, prompt, uncached)
	needOrWaive(needsCounts, output)
	needOrWaive(ignores(`cache.*(writ|creat)|writ.*cache`), cacheWrite, cacheWrite5m, cacheWrite1h)
	needOrWaive(ignores(`cache.*read|read.*cache|cache(d|hit).*tok`), cacheRead, cachedInput)
	if !priced && lacks(label(spend.Model)) {
		addMissing(label(spend.Model))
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
	return slices.ContainsFunc(cs.all, func(c *column) bool { return normalizeName(c.name) == normalizeName(name) })
}
