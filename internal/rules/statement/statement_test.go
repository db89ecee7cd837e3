package statement

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

const (
	sonnet = "claude-sonnet-4-6" // $3 and $15 for a million
	haiku  = "claude-haiku-4-5"  // $1 and $5
)

var day = spend.InstantOf(time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC))

func listPrices(t testing.TB) *price.Book {
	book, err := price.NewBook(nil, price.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return book
}

func stated(file, model string, attributes ...string) spend.Sighting {
	s := spend.Sighting{Source: spend.Import, Kind: spend.Statement, ImportID: file, At: day, Labels: spend.Labels{spend.Model: model, spend.Provider: "anthropic"}}
	for i := 0; i < len(attributes); i += 2 {
		s.Labels.Set(attributes[i], attributes[i+1])
	}
	return s
}

// counts is a usage export's row, with millions of input tokens.
func counts(file, model string, millions int64, attributes ...string) spend.Sighting {
	s := stated(file, model, attributes...)
	s.Usage.Input = millions * 1_000_000
	return s
}

func dollars(file, model string, amount spend.Money, attributes ...string) spend.Sighting {
	s := stated(file, model, attributes...)
	s.Billed = new(amount * spend.Dollar)
	return s
}

func use(millions int64, cost spend.Money) Use {
	return Use{Calls: 1, Cost: cost * spend.Dollar, Usage: spend.Usage{Input: millions * 1_000_000}}
}

func added(rows []spend.Sighting, seen Seen, book *price.Book) (total spend.Totals) {
	for _, s := range TopUps(rows, seen, book) {
		cost, _ := book.Price(s)
		total.Add(spend.Totals{Cost: cost, Usage: s.Usage})
	}
	return total
}

func TestTopUps(t *testing.T) {
	type rows = []spend.Sighting
	book := listPrices(t)
	cached := Use{Calls: 1, Cost: spend.Dollar, Usage: spend.Usage{CacheRead: 2_000_000}}
	// Each gives the dollars and the millions of tokens that are added.
	for name, c := range map[string]struct {
		rows rows
		seen Seen
		want string
	}{
		"beyond the calls seen":         {rows{counts("u", sonnet, 3)}, Seen{sonnet: use(1, 3)}, "6 2"},
		"never below zero":              {rows{counts("u", sonnet, 1), dollars("c", sonnet, 3)}, Seen{sonnet: use(2, 6)}, "0 0"},
		"each model by itself":          {rows{counts("u", haiku, 1)}, Seen{sonnet: use(5, 15)}, "1 1"},
		"usage and cost":                {rows{counts("u", sonnet, 2), dollars("c", "Claude Sonnet 4.6", 5)}, nil, "5 2"},
		"a day that grew":               {rows{counts("a", sonnet, 1), counts("b", sonnet, 2)}, nil, "6 2"},
		"a cost from before it grew":    {rows{counts("a", sonnet, 1), dollars("c", sonnet, 3), counts("b", sonnet, 2)}, nil, "6 2"},
		"two keys' exports":             {rows{counts("a", haiku, 1, "api_key_name", "x"), counts("b", haiku, 2, "api_key_name", "y")}, nil, "3 3"},
		"one key's and the account's":   {rows{counts("a", haiku, 1, "api_key_name", "x"), counts("b", haiku, 2)}, nil, "2 2"},
		"a key by name and by id":       {rows{counts("a", haiku, 2, "api_key_name", "x"), counts("b", haiku, 2, "api_key_id", "k1")}, nil, "2 2"},
		"one key's cost, another's use": {rows{dollars("c", haiku, 5, "api_key_name", "x"), counts("u", haiku, 2, "api_key_name", "y")}, nil, "7 2"},
		"dollars of no model":           {rows{dollars("c", "", 10)}, Seen{sonnet: use(1, 3), haiku: use(1, 1)}, "6 0"},
		"those, with counts":            {rows{dollars("c", "", 8), counts("u", sonnet, 1)}, Seen{sonnet: use(1, 3), haiku: use(1, 1)}, "4 0"},
		"dollars under another name":    {rows{dollars("c", "big-model", 2), counts("u", sonnet, 1)}, nil, "2 1"},
		"dollars of another model":      {rows{dollars("c", haiku, 2), counts("u", sonnet, 1)}, nil, "5 1"},
		"counts that were free":         {rows{dollars("c", sonnet, 0), counts("u", sonnet, 1)}, nil, "0 1"},
		"fees that the calls hold":      {rows{dollars("c", sonnet, 3), dollars("c", "", 2)}, Seen{sonnet: use(1, 4), haiku: use(9, 9)}, "1 0"},
		"calls that have no counts":     {rows{counts("u", sonnet, 2)}, Seen{sonnet: use(0, 5)}, "1 2"},
		"a cache that only gasto knows": {rows{counts("u", haiku, 2), dollars("c", haiku, 1)}, Seen{haiku: cached}, "0 0"},
	} {
		total := added(c.rows, c.seen, book)
		if got := fmt.Sprint(total.Cost.Decimal(), " ", total.Usage.Tokens()/1_000_000); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestModel(t *testing.T) {
	for want, names := range map[string]string{
		sonnet:             "Claude Sonnet 4.6,anthropic/claude-4.6-sonnet-20260217,claude-4.6-sonnet-high-thinking,claude-sonnet-4-6[1m]",
		"claude-3-5-haiku": "Claude Haiku 3.5,claude-3-5-haiku-20241022",
		"claude-opus-4":    "Claude Opus 4,claude-opus-4-20250514,claude-opus-4-0",
		"gpt-4o":           "gpt-4o-2024-08-06,openai/gpt-4o",
		"ft:gpt-4o":        "ft:gpt-4o-2024-08-06:acme::abc,ft:gpt-4o-2024-08-06",
		"":                 "--,",
	} {
		for name := range strings.SplitSeq(names, ",") {
			if got := Model(name); got != want {
				t.Errorf("%q is %q, want %q", name, got, want)
			}
		}
	}
}

func TestCures(t *testing.T) {
	book := listPrices(t)
	check := func(want string, seen Seen, rows ...spend.Sighting) {
		t.Helper()
		var got []string
		for _, cure := range Cures(Reconcile("anthropic", day, rows, Metered{Billable: seen}, book), book) {
			got = append(got, cure.Command)
		}
		if got := strings.Join(got, "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	both := Seen{sonnet: use(10, 30), haiku: use(10, 10)}
	check("gasto prices discount 20 --provider anthropic", both, dollars("c", sonnet, 24), dollars("c", haiku, 8))
	check("", both, dollars("c", sonnet, 24), dollars("c", haiku, 2))
	check("gasto prices set claude-sonnet-4-6 --input 3.3 --output 16.5", both, counts("u", sonnet, 20), dollars("c", sonnet, 66))
	check("gasto prices set gemini-2.5-flash --input 0.6 --output 5 --audio-input 2 --audio-cache-read 0.2",
		Seen{"gemini-2.5-flash": use(10, 3)}, counts("u", "gemini-2.5-flash", 10), dollars("c", "gemini-2.5-flash", 6))
	check("gasto prices set MODEL --input 2 --output 2 --cache-read 2 --cache-write 2 --cache-write-1h 2",
		Seen{"x;rm": use(5, 0)}, counts("u", "x;rm", 5), dollars("c", "x;rm", 10))
}

// Whatever is stated and seen, the parts add up, and the order of rows is of no account.
func TestThePartsAddUp(t *testing.T) {
	book := listPrices(t)
	rapid.Check(t, func(t *rapid.T) {
		models, amount := rapid.SampledFrom([]string{sonnet, haiku, "", "unknown-model"}), rapid.Int64Range(0, 5)
		var rows []spend.Sighting
		for i := range rapid.IntRange(1, 8).Draw(t, "rows") {
			file, key := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "file"), rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "key")
			s := dollars("cost-"+file, models.Draw(t, "model"), spend.Money(amount.Draw(t, "dollars")), "api_key_name", key)
			if rapid.Bool().Draw(t, "counted") {
				s = counts("usage-"+file, models.Draw(t, "model"), 1+amount.Draw(t, "input"), "api_key_name", key)
				s.Usage.Output = 100_000 * amount.Draw(t, "output")
			}
			s.Key = fmt.Sprint(i)
			rows = append(rows, s)
		}
		metered := Metered{Seen{}, Seen{}}
		var all spend.Money
		for range rapid.IntRange(0, 4).Draw(t, "calls") {
			call := spend.Totals{Calls: 1, Cost: spend.Money(amount.Draw(t, "cost")) * spend.Dollar}
			call.Usage = spend.Usage{Input: 1_000_000 * amount.Draw(t, "input"), Output: 100_000 * amount.Draw(t, "output")}
			rapid.SampledFrom([]Seen{metered.Billable, metered.Subscribed}).Draw(t, "payer").Add(models.Draw(t, "model"), &call)
			all += call.Cost
		}

		lines := Reconcile("anthropic", day, rows, metered, book)
		Cures(lines, book)
		var total Split
		var gaps spend.Money
		for _, l := range lines {
			if l.Difference != l.Stated-l.Metered || l.Difference != l.Unseen+l.OtherCounts+l.OtherRates+l.Uncovered || l.Unseen < 0 || l.Uncovered > 0 {
				t.Fatalf("a line is %+v", l)
			}
			total.Add(l.Split)
			gaps += max(l.Difference-l.Uncovered, 0)
		}
		top := added(rows, metered.Billable, book)
		if total.Metered != all || top.Cost < 0 || top.Cost > gaps+rounding {
			t.Fatalf("%+v are added, and the total is %+v of %s metered", top, total, all)
		}
		if again := added(rapid.Permutation(rows).Draw(t, "order"), metered.Billable, book); again != top {
			t.Fatalf("another order adds %+v, and the first %+v", again, top)
		}
	})
}
