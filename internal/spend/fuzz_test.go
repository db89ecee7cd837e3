package spend

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzMoney(f *testing.F) {
	for _, text := range []string{"12.50", "-.5", "1e-4", "0.0000000005", "10000000"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		amount, err := ParseMoney(text)
		if err != nil {
			return
		}
		if again, err := ParseMoney(amount.Decimal()); err != nil || again != amount || max(amount, -amount) > MaxMoney {
			t.Fatalf("%d was written as %s, and read as %d: %v", amount, amount.Decimal(), again, err)
		}
	})
}

func FuzzName(f *testing.F) {
	f.Add("shop\x1b[2J\u202e\xff")
	f.Add(strings.Repeat("ñ", MaxNameBytes))
	f.Fuzz(func(t *testing.T, text string) {
		if name := CleanName(text); !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || utf8.RuneCountInString(name) > MaxNameBytes {
			t.Fatalf("the name is %q", name)
		}
	})
}
