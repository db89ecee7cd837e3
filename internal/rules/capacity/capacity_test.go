package capacity

import (
	"testing"

	"github.com/gasto-dev/gasto/internal/rules/price"
)

func TestEverySpellingHasTheModelsCapacity(t *testing.T) {
	gpt4o := Model{ContextTokens: 128_000, OutputTokens: 16_384, Known: true}
	haiku := Model{ContextTokens: 200_000, OutputTokens: 64_000, Reasons: true, Known: true}
	for name, want := range map[string]Model{
		"gpt-4o":            gpt4o,
		"gpt-4o-2024-08-06": gpt4o,
		"openai/GPT-4o":     gpt4o,
		"claude-haiku-4-5":  haiku,
		"eu.anthropic.claude-haiku-4-5-20251001-v1:0": haiku,
		"claude-haiku-4-5@20251001":                   haiku,
		"house-model":                                 unknown,
	} {
		if got := Of(name); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestEveryLineOfTheTableCanBeFound(t *testing.T) {
	for name, model := range models() {
		if model.ContextTokens < 1 || model.OutputTokens < 1 || price.Canonical(name) != name {
			t.Errorf("%s: %+v; run go generate", name, model)
		}
	}
}
