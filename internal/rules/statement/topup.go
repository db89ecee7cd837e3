package statement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// rounding is more than the prices of a day's calls can differ from that of their sum.
const rounding = spend.Dollar / 10_000

// pair sets what a provider states of one model on one day beside what gasto metered.
type pair struct {
	model           string
	rows            []*row
	stated, metered Use
}

// pairUp returns a pair for each model that was stated or seen, in order of name.
func pairUp(stated []spend.Sighting, seen Seen, book *price.Book) []*pair {
	rowsOf := byModel(combine(stated, book))
	if len(rowsOf) == 1 && rowsOf[""] != nil { // a statement that names no model is of them all
		whole := Seen{}
		for _, use := range seen {
			whole.add("", use)
		}
		seen = whole
	}

	models := slices.AppendSeq(slices.Collect(maps.Keys(rowsOf)), maps.Keys(seen))
	slices.Sort(models)
	var pairs []*pair
	for _, model := range slices.Compact(models) {
		p := &pair{model: model, rows: rowsOf[model], metered: seen[model]}
		for _, r := range p.rows {
			p.stated = p.stated.plus(Use{r.Requests, r.cost(), r.Usage})
		}
		pairs = append(pairs, p)
	}
	for _, p := range pairs {
		p.takeVersions(pairs)
	}
	for _, p := range pairs {
		p.takeExcess(pairs)
	}
	return pairs
}

// takeVersions is for OpenRouter, which has two names for a model: kimi-k2.5 is
// also kimi-k2.5-0127. Calls under the name that the statement lacks are set
// against the one that it has.
func (p *pair) takeVersions(pairs []*pair) {
	if p.rows == nil || p.rows[0].Labels[spend.Provider] != openRouter {
		return
	}
	for _, other := range pairs {
		akin := isVersionOf(p.model, other.model) || isVersionOf(other.model, p.model)
		if akin && other.rows == nil && p.metered.Cost < p.stated.Cost {
			p.metered, other.metered = p.metered.plus(other.metered), Use{}
		}
	}
}

// isVersionOf reports whether a name is a model's with a date, size or version after it.
func isVersionOf(name, model string) bool {
	rest, found := strings.CutPrefix(name, model+"-")
	return found && strings.IndexAny(strings.TrimPrefix(rest, "v"), "0123456789") == 0
}

// takeExcess is for dollars that name no model. gasto counts a search's fee with
// its call, so such dollars are set against what it has of other models beyond
// their own stated dollars.
func (p *pair) takeExcess(pairs []*pair) {
	spread := slices.ContainsFunc(p.rows, func(r *row) bool { return r.spread })
	if p.model != "" && !spread {
		return
	}
	for _, other := range pairs {
		moved := min(p.stated.Cost-p.metered.Cost, other.metered.Cost-other.stated.Cost)
		if moved > 0 && (spread || other.rows != nil) {
			p.metered.Cost += moved
			other.metered.Cost -= moved
		}
	}
}

func (p *pair) billed() bool {
	return slices.ContainsFunc(p.rows, func(r *row) bool { return r.Billed != nil })
}

// TopUps returns what the statements of one provider and day hold beyond the
// calls seen. stated has every row that was imported for them.
func TopUps(stated []spend.Sighting, seen Seen, book *price.Book) (topUps []*spend.Sighting) {
	for _, p := range pairUp(stated, seen, book) {
		for i, s := range p.topUps(book) {
			day := s.At.Truncate(Day)
			s.Labels[spend.Purpose] = Purpose
			topUps = append(topUps, &spend.Sighting{
				Source: spend.Import, Kind: spend.Statement, Key: fmt.Sprintf("%s/%d", p.model, i),
				Run: RunOf(s.Labels[spend.Provider], day), At: Noon(day),
				Labels: s.Labels, Usage: s.Usage, Service: s.Service, Quality: s.Quality, Billed: s.Billed,
			})
		}
	}
	return topUps
}

func (p *pair) topUps(book *price.Book) []spend.Sighting {
	if p.rows == nil {
		return nil
	}
	if p.metered == (Use{}) {
		return sumAlike(p.rows)
	}

	rest := p.rest()
	gap := p.stated.Cost - p.metered.Cost
	oneService := !slices.ContainsFunc(p.rows, func(r *row) bool { return r.Service != rest.Service })
	if !p.billed() {
		if rest.Usage == (spend.Usage{}) {
			return nil
		}
		cost, _ := book.Price(&rest)
		if cost == 0 || oneService && cost <= gap+rounding {
			return []spend.Sighting{rest}
		}
		// The calls seen have counts that the statement lacks, or it is not known
		// which services the others had. Only the difference in dollars is safe.
		rest.Quality = spend.Guessed
	}
	if gap <= 0 || gap <= rounding && rest.Usage == (spend.Usage{}) && p.stated.Usage != (spend.Usage{}) {
		return nil
	}
	rest.Billed = &gap
	return []spend.Sighting{rest}
}

// rest returns the counts beyond the calls seen, with the labels that all rows share.
func (p *pair) rest() spend.Sighting {
	rest := p.rows[0].Sighting
	rest.Billed = nil
	for _, r := range p.rows {
		for d, value := range r.Labels {
			if value != rest.Labels[d] {
				rest.Labels[d] = ""
			}
		}
	}
	if rest.Labels[spend.Model] == "" {
		rest.Labels[spend.Model] = p.model
	}

	rest.Usage = p.stated.Usage.Beyond(p.metered.Usage)
	// One side may count as plain input what the other knows to be cached.
	twice := rest.Usage.Prompt() - max(p.stated.Usage.Prompt()-p.metered.Usage.Prompt(), 0)
	for _, count := range []*int64{&rest.Usage.Input, &rest.Usage.CacheRead, &rest.Usage.CacheWrite5m, &rest.Usage.CacheWrite1h} {
		less := min(*count, max(twice, 0))
		*count -= less
		twice -= less
	}
	return rest
}

// sumAlike sums the rows that differ only in their amounts, and leaves out the empty sums.
func sumAlike(rows []*row) (sums []spend.Sighting) {
	type likeness struct {
		labels  spend.Labels
		service spend.Service
		billed  bool
	}
	index := map[likeness]int{}
	for _, r := range rows {
		if !r.counted() && r.cost() == 0 {
			continue
		}
		like := likeness{r.Labels, r.Service, r.Billed != nil}
		i, known := index[like]
		if !known {
			index[like] = len(sums)
			sums = append(sums, r.Sighting)
			continue
		}
		sums[i].Usage = sums[i].Usage.Plus(r.Usage)
		if like.billed {
			sums[i].Billed = new(*sums[i].Billed + *r.Billed)
		}
	}
	return sums
}
