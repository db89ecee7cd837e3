package config

import (
	"reflect"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

func FuzzConfig(f *testing.F) {
	f.Add("[[price]]\nmodel = 'a'\ninput = 1.5\noutput = 2\nsince = 2026-12-01\n\n[[discount]]\nprovider = 'aws'\npercent = 10\n")
	f.Add("[providers.anthropic]\nurl = 'https://example.com'\nkey_env = 'KEY'\n\n[tiers]\neconomy = ['a']\n\n[[policy]]\nagent = 'a'\nshadow = 'economy'\n")
	f.Add("[alerts]\n\n[[webhook]]\nurl = 'https://example.com/a'\n\n[[fixed]]\nname = 'a'\n\n[[subscription]]\nseats = 2\n\n[[limit]]\nmax_cost = 5\n")
	f.Fuzz(func(t *testing.T, text string) {
		d := &document{path: "gasto.toml", text: text}
		if _, err := d.config(); err != nil && !strings.Contains(err.Error(), d.path) {
			t.Fatalf("the error names no place: %v", err)
		}
	})
}

// An edit of the last price either changes only that price, or leaves a file that does not load.
func FuzzPriceEdit(f *testing.F) {
	f.Add("# mine\r\n[[ price ]] # why\r\nmodel = 'a'\r\n'input' = 1.5 # and why\r\n\r\n[[discount]]\r\npercent = 10")
	f.Add("[[price]]\nmodel = \"\"\"\nb\"\"\"\noutput = 2\n[[price]]\nmodel = 'c'\ninput = 1\noutput = 3\n[alerts]\nmin_usd = 5\n")
	f.Fuzz(func(t *testing.T, text string) {
		d := &document{path: "gasto.toml", text: "# never empty\n" + text}
		want, err := d.config()
		if err != nil || len(want.Overrides.Prices) == 0 {
			return
		}
		compare := func(edit string, err error) (refused bool) {
			got, readErr := d.config()
			if err == nil && readErr == nil && !reflect.DeepEqual(got, want) {
				t.Fatalf("%s left %q", edit, d.text)
			}
			return err != nil || readErr != nil
		}
		prices := &want.Overrides.Prices
		last := len(*prices) - 1
		(*prices)[last].Output = new(7 * spend.Dollar)
		if compare("a new rate", d.put(priceKey, last, []setting{{"output", "7"}})) {
			return
		}
		*prices = (*prices)[:last]
		if last == 0 {
			*prices = nil
		}
		compare("a removal", d.remove(priceKey, last))
	})
}
