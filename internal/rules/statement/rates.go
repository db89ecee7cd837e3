package statement

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// ratioTolerance is how far two ratios of dollars may differ and still be the same discount.
	ratioTolerance = 0.005
	// minGapShare is the smallest share of a model's dollars that is worth suggesting a command for.
	minGapShare = 0.001
)

// Cure is a command that would make gasto's rates agree with a statement's.
type Cure struct {
	Provider string      `json:"provider"`
	Model    string      `json:"model,omitempty" doc:"Empty if it is for all of the provider's"`
	Gap      spend.Money `json:"other_rates_usd"`
	Command  string      `json:"command"`
}

// Cures takes the lines of one provider, and returns the commands that would give gasto that provider's rates. It
// first corrects the lines if they show a discount only when taken together.
func Cures(lines []Line, book *price.Book) (cures []Cure) {
	findDiscount(lines)
	gaps := map[string]*rateGap{}
	for i := range lines {
		l := &lines[i]
		if !l.HasDollars || l.OwnAmounts || l.Model == "" || l.rated == 0 && l.OtherRates == 0 {
			continue
		}
		if gaps[l.Model] == nil {
			gaps[l.Model] = &rateGap{}
		}
		gaps[l.Model].add(l, book)
	}

	models := slices.Sorted(maps.Keys(gaps))
	var total spend.Money
	for _, model := range models {
		if g := gaps[model]; g.matters() {
			cures = append(cures, Cure{lines[0].Provider, model, g.gap, g.command(lines[0].Provider, model)})
			total += g.gap
		}
	}
	if len(cures) < 2 || len(cures) < len(models) {
		return cures
	}
	discount := gaps[models[0]].discount()
	differs := func(model string) bool { return math.Abs(gaps[model].discount()-discount) > ratioTolerance }
	if discount <= 0 || slices.ContainsFunc(models, differs) {
		return cures
	}
	return []Cure{{Provider: lines[0].Provider, Gap: total, Command: discountCommand(discount, lines[0].Provider)}}
}

// findDiscount is for statements without counts. If each of several lines is the same share of what was metered, it
// puts their differences down to a discount.
func findDiscount(lines []Line) {
	var compared []*Line
	var stated, metered spend.Money
	for i := range lines {
		if l := &lines[i]; !l.HasCounts && l.Model != "" && l.Stated > 0 && l.Metered > 0 {
			compared = append(compared, l)
			stated += l.Stated
			metered += l.Metered
		}
	}
	if len(compared) < 2 || stated >= metered {
		return
	}
	for _, l := range compared {
		expected := scale(l.Metered, stated, metered)
		if math.Abs((l.Stated - expected).USD()) > ratioTolerance*expected.USD()+spend.Cent.USD() {
			return
		}
	}
	for _, l := range compared {
		l.OtherRates = l.Difference
		l.rated = l.Metered
		l.Unseen = 0
		l.Uncovered = 0
	}
}

// rateGap sums the difference that is due to rates over one model's lines.
type rateGap struct {
	gap, metered spend.Money
	tokens       int64
	lines        int
	// quote is the price on the last of the days, and name is the model name that has that price.
	quote price.Quote
	name  string
}

func (g *rateGap) add(l *Line, book *price.Book) {
	g.gap += l.OtherRates
	g.metered += l.rated
	g.tokens += l.ratedTokens
	g.lines++
	g.name = l.Model
	g.quote = book.Quote(l.Provider, l.Model, Noon(l.day))
	if l.spelling == "" {
		return
	}
	// Use the calls' own spelling if its price differs. A price for the plain name would apply to other snapshots too.
	if own := book.Quote(l.Provider, l.spelling, Noon(l.day)); own.Rates != g.quote.Rates {
		g.name = l.spelling
		g.quote = own
	}
}

// matters reports whether the gap is more than a provider's rounding to cents explains.
func (g *rateGap) matters() bool {
	size := max(g.gap, -g.gap)
	return size >= spend.Cent*spend.Money(g.lines) && size.USD() >= minGapShare*g.metered.USD()
}

// ratio returns the provider's dollars as a share of gasto's.
func (g *rateGap) ratio() float64 { return (g.metered + g.gap).USD() / g.metered.USD() }

// discount returns the share to take off the rates, in place of any that is set.
func (g *rateGap) discount() float64 {
	if g.metered == 0 {
		return -1
	}
	return 1 - g.ratio()*(1-float64(g.quote.Discount)/float64(100*price.OnePercent))
}

func (g *rateGap) command(provider, model string) string {
	if g.metered == 0 { // gasto has no price, and a single amount gives only the mean rate
		mean := scale(g.gap, 1_000_000, max(g.tokens, 1)).Decimal()
		return fmt.Sprintf("gasto prices set %s --input %s --output %[2]s "+
			"--cache-read %[2]s --cache-write %[2]s --cache-write-1h %[2]s", shellWord(g.name), mean)
	}
	if discount := g.discount(); discount > -minGapShare {
		return discountCommand(max(discount, 0), provider) + " --model " + shellWord(model)
	}
	raised := func(rate spend.Money) string { return decimal(rate.USD()*g.ratio(), 4) }
	rates := g.quote.Rates
	command := fmt.Sprintf("gasto prices set %s --input %s --output %s",
		shellWord(g.name), raised(rates.Input), raised(rates.Output))
	// Other kinds of tokens are named too, or the rates for input and output would replace theirs.
	for rate, amount := range rates.Other.All {
		if strings.HasSuffix(rate.Per, "tokens") {
			command += fmt.Sprintf(" --%s %s", strings.ReplaceAll(rate.Name, "_", "-"), raised(amount))
		}
	}
	return command
}

func discountCommand(share float64, provider string) string {
	return fmt.Sprintf("gasto prices discount %s --provider %s", decimal(100*share, 2), shellWord(provider))
}

func decimal(n float64, places int) string {
	unit := math.Pow10(places)
	return strconv.FormatFloat(math.Round(n*unit)/unit, 'f', -1, 64)
}

// shellWord returns a name from a file if it is safe to put in a command, and a placeholder otherwise.
func shellWord(name string) string {
	if plain, _ := regexp.MatchString(`^[a-z0-9][a-z0-9._:/-]*$`, name); plain {
		return name
	}
	return "MODEL"
}
