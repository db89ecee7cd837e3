package price

import (
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

func wantSaneCost(t *testing.T, book *Book, provider, model string) {
	t.Helper()
	s := &spend.Sighting{At: 1796119200000, Usage: spend.Usage{Input: 300_000, CacheRead: 1000, CacheWrite1h: 1000, Output: 1000}}
	s.Labels[spend.Provider], s.Labels[spend.Model] = provider, model
	if cost, basis := book.Price(s); cost < 0 || basis == spend.Unpriced && cost != 0 {
		t.Fatalf("the cost is %s, as %s", cost, basis)
	}
}

func FuzzModelName(f *testing.F) {
	book, err := NewBook(nil, Overrides{})
	if err != nil {
		f.Fatal(err)
	}
	for _, model := range []string{"claude-sonnet-4-6[1m]", "eu.anthropic.claude-opus-4-1-20250805-v1:0", "openai/gpt-5.9-mini", "claude-haiku-4-5@20251001"} {
		f.Add("aws", model)
	}
	f.Fuzz(func(t *testing.T, provider, model string) { wantSaneCost(t, book, provider, model) })
}

func FuzzCatalogue(f *testing.F) {
	f.Add([]byte(`[{"id":"a","model_match":{"contains":"m"},"models":[{"id":"m","match":{"or":[{"equals":"m"},{"regex":"^m"}]},"prices":[` +
		`{"prices":{"input_mtok":{"base":1,"tiers":[{"start":200000,"price":2}]},"output_mtok":5}},` +
		`{"constraint":{"start_date":"2026-01-01"},"prices":{"input_mtok":3}},` +
		`{"constraint":{"start_time":"00:30:00Z","end_time":"16:30:00Z"},"prices":{"input_mtok":4}}]}]}]`))
	f.Fuzz(func(t *testing.T, catalogue []byte) {
		if book, err := NewBook(catalogue, Overrides{}); err == nil {
			wantSaneCost(t, book, "a", "m")
		}
	})
}
