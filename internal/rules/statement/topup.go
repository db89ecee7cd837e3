package statement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// rounding is more than the sum of a day's rounded prices can differ from the price of their summed counts.
const rounding = spend.Dollar / 10_000

// comparison has what a provider states for one model on one day, and what gasto metered for it.
type comparison struct {
	model           string
	rows            []*row
	stated, metered Use
}

// compareByModel returns a comparison for each model that was stated or seen, in order of name.
func compareByModel(stated []spend.Sighting, seen Seen, book *price.Book) []*comparison {
	rowsOf := byModel(combine(stated, book))
	if len(rowsOf) == 1 && rowsOf[""] != nil { // a statement that names no model covers all models
		whole := Seen{}
		for _, use := range seen {
			whole.add("", use)
		}
		seen = whole
	}

	models := slices.AppendSeq(slices.Collect(maps.Keys(rowsOf)), maps.Keys(seen))
	slices.Sort(models)
	var comparisons []*comparison
	for _, model := range slices.Compact(models) {
		c := &comparison{model: model, rows: rowsOf[model], metered: seen[model]}
		for _, r := range c.rows {
			c.stated = c.stated.plus(Use{r.Requests, r.cost(), r.Usage})
		}
		comparisons = append(comparisons, c)
	}
	for _, c := range comparisons {
		c.takeVersions(comparisons)
	}
	for _, c := range comparisons {
		c.takeExcess(comparisons)
	}
	return comparisons
}

// takeVersions is for OpenRouter, which has two names for a model: kimi-k2.5 is also kimi-k2.5-0127. Calls under
// the name that the statement lacks are compared with the name that it has.
func (c *comparison) takeVersions(comparisons []*comparison) {
	if c.rows == nil || c.rows[0].Labels[spend.Provider] != openRouter {
		return
	}
	for _, other := range comparisons {
		sameModel := isVersionOf(c.model, other.model) || isVersionOf(other.model, c.model)
		if sameModel && other.rows == nil && c.metered.Cost < c.stated.Cost {
			c.metered = c.metered.plus(other.metered)
			other.metered = Use{}
		}
	}
}

// isVersionOf reports whether a name is a model's with a date, size or version after it.
func isVersionOf(name, model string) bool {
	rest, found := strings.CutPrefix(name, model+"-")
	return found && strings.IndexAny(strings.TrimPrefix(rest, "v"), "0123456789") == 0
}

// takeExcess is for stated dollars that name no model, such as fees for searches. gasto counts such a fee with its
// call. So these dollars are compared with what gasto metered for other models beyond their own stated dollars.
func (c *comparison) takeExcess(comparisons []*comparison) {
	spread := slices.ContainsFunc(c.rows, func(r *row) bool { return r.spread })
	if c.model != "" && !spread {
		return
	}
	for _, other := range comparisons {
		moved := min(c.stated.Cost-c.metered.Cost, other.metered.Cost-other.stated.Cost)
		if moved > 0 && (spread || other.rows != nil) {
			c.metered.Cost += moved
			other.metered.Cost -= moved
		}
	}
}

func (c *comparison) billed() bool {
	return slices.ContainsFunc(c.rows, func(r *row) bool { return r.Billed != nil })
}

// TopUps returns the spend in one provider's statements for one day that the calls seen do not explain. stated has
// every row that was imported for that provider and day.
func TopUps(stated []spend.Sighting, seen Seen, book *price.Book) (topUps []*spend.Sighting) {
	for _, c := range compareByModel(stated, seen, book) {
		for i, s := range c.topUps(book) {
			day := s.At.Truncate(Day)
			s.Labels[spend.Purpose] = Purpose
			topUps = append(topUps, &spend.Sighting{
				Source: spend.Import, Kind: spend.Statement, Key: fmt.Sprintf("%s/%d", c.model, i),
				Run: RunOf(s.Labels[spend.Provider], day), At: Noon(day),
				Labels: s.Labels, Usage: s.Usage, Service: s.Service, Quality: s.Quality, Billed: s.Billed,
			})
		}
	}
	return topUps
}

func (c *comparison) topUps(book *price.Book) []spend.Sighting {
	if c.rows == nil {
		return nil
	}
	if c.metered == (Use{}) {
		return sumAlike(c.rows)
	}

	rest := c.rest()
	gap := c.stated.Cost - c.metered.Cost
	oneService := !slices.ContainsFunc(c.rows, func(r *row) bool { return r.Service != rest.Service })
	if !c.billed() {
		if rest.Usage == (spend.Usage{}) {
			return nil
		}
		cost, _ := book.Price(&rest)
		if cost == 0 || oneService && cost <= gap+rounding {
			return []spend.Sighting{rest}
		}
		// The calls seen have counts that the statement lacks, or the service tiers of the unseen calls are not
		// known. So only the difference in dollars is reliable.
		rest.Quality = spend.Guessed
	}
	if gap <= 0 || gap <= rounding && rest.Usage == (spend.Usage{}) && c.stated.Usage != (spend.Usage{}) {
		return nil
	}
	rest.Billed = &gap
	return []spend.Sighting{rest}
}

// rest returns the counts beyond the calls seen, with the labels that all rows share.
func (c *comparison) rest() spend.Sighting {
	rest := c.rows[0].Sighting
	rest.Billed = nil
	for _, r := range c.rows {
		for d, value := range r.Labels {
			if value != rest.Labels[d] {
				rest.Labels[d] = ""
			}
		}
	}
	if rest.Labels[spend.Model] == "" {
		rest.Labels[spend.Model] = c.model
	}

	rest.Usage = c.stated.Usage.Beyond(c.metered.Usage)
	// One side may count as plain input what the other counts as cached. Such tokens must not be added again.
	twice := rest.Usage.Prompt() - max(c.stated.Usage.Prompt()-c.metered.Usage.Prompt(), 0)
	usage := &rest.Usage
	for _, count := range []*int64{&usage.Input, &usage.CacheRead, &usage.CacheWrite5m, &usage.CacheWrite1h} {
		less := min(*count, max(twice, 0))
		*count -= less
		twice -= less
	}
	return rest
}

// sumAlike sums the rows that differ only in their amounts, and leaves out the empty sums.
func sumAlike(rows []*row) (sums []spend.Sighting) {
	type groupKey struct {
		labels  spend.Labels
		service spend.Service
		billed  bool
	}
	index := map[groupKey]int{}
	for _, r := range rows {
		if !r.counted() && r.cost() == 0 {
			continue
		}
		key := groupKey{r.Labels, r.Service, r.Billed != nil}
		i, known := index[key]
		if !known {
			index[key] = len(sums)
			sums = append(sums, r.Sighting)
			continue
		}
		sums[i].Usage = sums[i].Usage.Plus(r.Usage)
		if key.billed {
			sums[i].Billed = new(*sums[i].Billed + *r.Billed)
		}
	}
	return sums
}
