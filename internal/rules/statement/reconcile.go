package statement

import (
	"maps"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Split has a statement's dollars, gasto's dollars, and the reasons why they differ. The last four amounts add up to
// Difference.
type Split struct {
	Stated     spend.Money `json:"statement_usd"`
	Metered    spend.Money `json:"metered_usd"`
	Difference spend.Money `json:"difference_usd" doc:"The statement less what was metered"`

	Unseen      spend.Money `json:"unseen_calls_usd" doc:"Calls that gasto never saw"`
	OtherCounts spend.Money `json:"other_counts_usd" doc:"The same calls, counted otherwise"`
	OtherRates  spend.Money `json:"other_rates_usd" doc:"The same counts, at other rates"`
	Uncovered   spend.Money `json:"not_covered_usd" doc:"Metered use that the statement does not cover, such as a subscription's"`
}

// Add adds another split to s.
func (s *Split) Add(other Split) {
	s.Stated += other.Stated
	s.Metered += other.Metered
	s.Difference += other.Difference
	s.Unseen += other.Unseen
	s.OtherCounts += other.OtherCounts
	s.OtherRates += other.OtherRates
	s.Uncovered += other.Uncovered
}

// Line is the split of one provider's model on one day.
type Line struct {
	Day      string `json:"day" doc:"In UTC"`
	Provider string `json:"provider"`
	Model    string `json:"model" doc:"Empty for dollars that name none"`
	Split
	StatedTokens  int64 `json:"statement_tokens"`
	MeteredTokens int64 `json:"metered_tokens"`
	HasDollars    bool  `json:"statement_has_dollars" doc:"If not, its counts are priced at gasto's rates"`
	HasCounts     bool  `json:"statement_has_counts"`
	Unpriced      bool  `json:"unpriced,omitzero" doc:"The statement has no dollars, and gasto no price"`
	OwnAmounts    bool  `json:"metered_own_amounts,omitzero" doc:"The metered calls came with their dollars, which no price changes"`

	day spend.Instant
	// spelling is the model's name in the metered calls.
	spelling string
	// rated is the part of Metered to which OtherRates applies, and ratedTokens its tokens.
	rated       spend.Money
	ratedTokens int64
}

// NoteCall records how a line's calls were priced, given one of them. The call may be nil.
func (l *Line) NoteCall(call *spend.Call) {
	if call != nil {
		l.OwnAmounts = call.Basis == spend.AmountBilled
		l.spelling = call.Labels[spend.Model]
	}
}

// Metered is a provider's calls of one day, divided by whether a subscription covers them.
type Metered struct{ Billable, Subscribed Seen }

// Reconcile compares the statements of one provider and day with what gasto metered.
func Reconcile(provider string, day spend.Instant, stated []spend.Sighting, metered Metered, book *price.Book) []Line {
	comparisons := compareByModel(stated, metered.Billable, book)
	feesApart := slices.ContainsFunc(comparisons, func(c *comparison) bool { return c.model == "" && c.billed() })
	lines := map[string]Line{}
	for _, c := range comparisons {
		lines[c.model] = c.split(provider, feesApart, book)
	}
	for model, use := range metered.Subscribed {
		line := lines[model]
		line.Add(Split{Metered: use.Cost, Difference: -use.Cost, Uncovered: -use.Cost})
		line.MeteredTokens += use.Usage.Tokens()
		lines[model] = line
	}

	var ordered []Line
	for _, model := range slices.Sorted(maps.Keys(lines)) {
		line := lines[model]
		if line.Split == (Split{}) && line.StatedTokens == 0 && line.MeteredTokens == 0 {
			continue
		}
		line.day = day
		line.Day = day.Time().Format(time.DateOnly)
		line.Provider = provider
		line.Model = model
		ordered = append(ordered, line)
	}
	return ordered
}

// split divides the difference between the stated and the metered dollars among its reasons.
func (c *comparison) split(provider string, feesApart bool, book *price.Book) Line {
	stated, metered := c.stated, c.metered
	l := Line{
		Split:        Split{Stated: stated.Cost, Metered: metered.Cost, Difference: stated.Cost - metered.Cost},
		StatedTokens: stated.Usage.Tokens(), MeteredTokens: metered.Usage.Tokens(),
		HasDollars: c.billed(), HasCounts: stated.Usage != spend.Usage{},
	}
	unpriced := func(r *row) bool { return r.basis == spend.Unpriced }
	l.Unpriced = l.HasCounts && !l.HasDollars && slices.ContainsFunc(c.rows, unpriced)
	if !l.HasCounts || l.MeteredTokens == 0 {
		l.Unseen = max(l.Difference, 0)
		l.Uncovered = min(l.Difference, 0)
		return l
	}

	prompt := stated.Usage.Prompt() - metered.Usage.Prompt()
	output := stated.Usage.Output - metered.Usage.Output
	// OpenRouter's statement does not say what was cached.
	cacheUnknown := provider == openRouter
	if prompt == 0 && output == 0 && (cacheUnknown || sameCache(stated.Usage, metered.Usage)) {
		l.OtherRates = l.Difference
		l.rated = metered.Cost
		l.ratedTokens = l.MeteredTokens
		return l
	}
	if listPrice := c.listPrice(feesApart, book); l.HasDollars && !cacheUnknown && listPrice > 0 {
		l.rated = max(min(metered.Cost, listPrice), 0)
		l.OtherRates = scale(stated.Cost, l.rated, listPrice) - l.rated
	}

	rest := l.Difference - l.OtherRates
	sameCalls := stated.Calls == metered.Calls
	noOutput := stated.Usage.Output == 0 && metered.Usage.Output == 0
	switch {
	case !sameCalls && rest > 0 && prompt > 0 && (output > 0 || noOutput):
		l.Unseen = rest
	case !sameCalls && rest < 0 && prompt < 0 && (output < 0 || noOutput):
		l.Uncovered = rest
	default:
		l.OtherCounts = rest
	}
	return l
}

func sameCache(a, b spend.Usage) bool {
	return a.CacheRead == b.CacheRead && a.CacheWrite5m == b.CacheWrite5m && a.CacheWrite1h == b.CacheWrite1h
}

// listPrice returns the cost of the stated counts at gasto's rates. If feesApart is set, it leaves out web searches.
func (c *comparison) listPrice(feesApart bool, book *price.Book) (sum spend.Money) {
	for _, r := range c.rows {
		s := r.Sighting
		s.Billed = nil
		if feesApart {
			s.Usage.WebSearches = 0
		}
		cost, _ := book.Price(&s)
		sum += cost
	}
	return sum
}
