package statement

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// scopes are the attributes by which an export may be narrowed to a part of an account. Names and ids are separate
// scopes, because one cannot be matched with the other.
var scopes = []string{
	"account", "organization_id", "workspace_id", "workspace_name", "project_id", "user_id", "api_key_id", "api_key_name",
}

// row is a row of a statement, with the values that the rules need worked out once.
type row struct {
	spend.Sighting
	// scope has the value of each of scopes, and then the model.
	scope []string
	// list is the price of its counts at gasto's rates.
	list  spend.Money
	basis spend.Basis
	// knownModel says that gasto has a price under the model's name.
	knownModel bool
	// spread says that its dollars are a share of an amount that names no model, or names it differently.
	spread bool
}

func newRow(s *spend.Sighting, book *price.Book) *row {
	r := &row{Sighting: *s}
	attributes := s.Labels.Attributes()
	for _, name := range scopes {
		r.scope = append(r.scope, attributes.Get(name))
	}
	r.scope = append(r.scope, Model(s.Labels[spend.Model]))
	if r.counted() {
		unbilled := *s
		unbilled.Billed = nil
		r.list, r.basis = book.Price(&unbilled)
	} else {
		r.knownModel = book.Quote(s.Labels[spend.Provider], r.model(), s.At).Basis != spend.Unpriced
	}
	return r
}

func (r *row) model() string { return r.scope[len(scopes)] }

func (r *row) counted() bool { return r.Usage != spend.Usage{} }

func (r *row) cost() spend.Money {
	if r.Billed != nil {
		return *r.Billed
	}
	return r.list
}

// combine returns rows that count each call once, given all the rows that were imported for one provider and day.
// Their order does not matter. A usage export has counts, and a cost export has only dollars.
func combine(stated []spend.Sighting, book *price.Book) []*row {
	byImport := map[string][]*row{}
	for i := range stated {
		byImport[stated[i].ImportID] = append(byImport[stated[i].ImportID], newRow(&stated[i], book))
	}
	var usageExports, costExports [][]*row
	for _, rows := range byImport {
		slices.SortFunc(rows, compareRows)
		if slices.ContainsFunc(rows, (*row).counted) {
			usageExports = append(usageExports, rows)
		} else {
			costExports = append(costExports, rows)
		}
	}

	counts := latest(usageExports)
	dollars := withoutOutdated(latest(costExports), counts, usageExports)
	var combined []*row
	for _, sides := range groupByScope([][]*row{counts, dollars}, len(scopes)) {
		combined = append(combined, attachDollars(sides[0], sides[1])...)
	}
	slices.SortFunc(combined, compareRows)
	return combined
}

func compareRows(a, b *row) int {
	return cmp.Or(
		slices.Compare(a.Labels[:], b.Labels[:]), cmp.Compare(a.Service.Tier, b.Service.Tier),
		cmp.Compare(a.cost(), b.cost()), cmp.Compare(a.Usage.Tokens(), b.Usage.Tokens()), cmp.Compare(a.Key, b.Key))
}

// groupByScope groups the rows of several exports. It groups by those of the first width scopes that every export
// names. Each group has a list of rows for each export.
func groupByScope(exports [][]*row, width int) map[string][][]*row {
	var shared []int
	for i := range width {
		lacks := func(rows []*row) bool {
			return !slices.ContainsFunc(rows, func(r *row) bool { return r.scope[i] != "" })
		}
		if !slices.ContainsFunc(exports, lacks) {
			shared = append(shared, i)
		}
	}
	groups := map[string][][]*row{}
	for e, rows := range exports {
		for _, r := range rows {
			var key strings.Builder
			for _, i := range shared {
				key.WriteString(r.scope[i] + "\x00")
			}
			if groups[key.String()] == nil {
				groups[key.String()] = make([][]*row, len(exports))
			}
			group := groups[key.String()]
			group[e] = append(group[e], r)
		}
	}
	return groups
}

// latest takes each part of the account from the latest export. If their order is not known it takes the largest,
// because a day's totals only grow.
func latest(exports [][]*row) (chosen []*row) {
	for _, candidates := range groupByScope(exports, len(scopes)+1) {
		current := slices.DeleteFunc(slices.Clone(candidates), func(earlier []*row) bool {
			return slices.ContainsFunc(candidates, func(later []*row) bool { return supersedes(later, earlier) })
		})
		chosen = append(chosen, slices.MaxFunc(current, compareExports)...)
	}
	slices.SortFunc(chosen, compareRows)
	return chosen
}

// supersedes reports whether one export is known to be later than another, and covers all the same parts of the
// account.
func supersedes(later, earlier []*row) bool {
	if len(later) == 0 || len(earlier) == 0 || earlier[0].Born == 0 || later[0].Born <= earlier[0].Born {
		return false
	}
	covered := map[string]bool{}
	for _, r := range later {
		covered[strings.Join(r.scope, "\x00")] = true
	}
	return !slices.ContainsFunc(earlier, func(r *row) bool { return !covered[strings.Join(r.scope, "\x00")] })
}

// compareExports prefers more tokens, then more dollars, then more detail.
func compareExports(a, b []*row) int {
	size := func(rows []*row) []int64 {
		var tokens, billed int64
		for _, r := range rows {
			tokens += r.Usage.Tokens() + r.Usage.WebSearches + r.Usage.Images
			if r.Billed != nil {
				billed += int64(*r.Billed)
			}
		}
		return []int64{tokens, billed, int64(len(rows))}
	}
	return cmp.Or(slices.Compare(size(a), size(b)), slices.CompareFunc(a, b, compareRows))
}

// withoutOutdated leaves out a model's dollars if they equal the price of one usage export's counts, and another
// usage export has more. Such dollars were downloaded with the earlier counts.
func withoutOutdated(dollars, counts []*row, usageExports [][]*row) []*row {
	listPrice := func(rows []*row, model string) (sum spend.Money) {
		for _, r := range rows {
			if r.model() == model || model == "" {
				sum += r.list
			}
		}
		return sum
	}
	for model, rows := range byModel(dollars) {
		billed := sumCost(rows)
		slack := spend.Cent * spend.Money(len(rows)) / 2
		fits := func(export []*row) bool {
			list := listPrice(export, model)
			return list > 0 && billed-slack <= list && list <= billed+slack
		}
		if listPrice(counts, model) > billed+slack && slices.ContainsFunc(usageExports, fits) {
			dollars = slices.DeleteFunc(dollars, func(r *row) bool { return r.model() == model })
		}
	}
	return dollars
}

func sumCost(rows []*row) (sum spend.Money) {
	for _, r := range rows {
		sum += r.cost()
	}
	return sum
}

// attachDollars gives the rows of a usage export the dollars that a cost export
// has for the same part of the account. It returns all the rows that still count.
func attachDollars(counts, dollars []*row) []*row {
	if len(counts) == 0 || len(dollars) == 0 {
		return append(counts, dollars...)
	}
	countsOf := byModel(counts)
	dollarsOf := byModel(dollars)
	namesModels := len(dollarsOf) > 1 || dollarsOf[""] == nil
	if namesModels && len(countsOf) == 1 && countsOf[""] != nil {
		allocate(nil, counts) // only the dollars name models, so they are kept and the counts cost nothing
		return append(counts, dollars...)
	}

	var unbilled, unnamed, others []*row
	for _, model := range slices.Sorted(maps.Keys(countsOf)) {
		if model != "" && dollarsOf[model] != nil {
			allocate(dollarsOf[model], countsOf[model])
			delete(dollarsOf, model)
		} else {
			unbilled = append(unbilled, countsOf[model]...)
		}
	}
	for model, rows := range dollarsOf {
		// If other dollars name their models, those that name none are fees.
		if !namesModels || model != "" && !rows[0].knownModel {
			unnamed = append(unnamed, rows...)
		} else {
			others = append(others, rows...)
		}
	}
	if unbilled == nil || unnamed == nil {
		return slices.Concat(counts, unnamed, others)
	}
	allocate(unnamed, unbilled)
	for _, r := range unbilled {
		r.spread = true
	}
	return append(counts, others...)
}

func byModel(rows []*row) map[string][]*row {
	groups := map[string][]*row{}
	for _, r := range rows {
		groups[r.model()] = append(groups[r.model()], r)
	}
	return groups
}

// allocate divides dollars among counts in proportion to their list prices, or evenly if they have none.
func allocate(dollars, counts []*row) {
	left := sumCost(dollars)
	var weights spend.Money
	for _, r := range counts {
		weights += r.list
	}
	for i, r := range counts {
		part := left / spend.Money(len(counts)-i)
		if weights > 0 {
			part = scale(left, r.list, weights)
		}
		r.Billed = &part
		left -= part
		weights -= r.list
	}
}

// scale returns amount × by ÷ per, capped at spend.MaxMoney. No argument may be negative, and per may not be zero.
func scale[N ~int64](amount spend.Money, by, per N) spend.Money {
	high, low := bits.Mul64(uint64(amount), uint64(by))
	if high >= uint64(per) {
		return spend.MaxMoney
	}
	quotient, _ := bits.Div64(high, low, uint64(per))
	return spend.Money(min(quotient, uint64(spend.MaxMoney)))
}
