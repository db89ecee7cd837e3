package otlp

import (
	"regexp"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// minCachedPrompt is the size below which providers cache no prompt.
const minCachedPrompt = 1024

// habit is how a library reports the cache.
type habit struct {
	// basis is that of its input count, where the provider's own leaves the cache
	// out. The conventions ask for it to be added, and not every library does.
	basis basis
	// omitsZeros says that it reports the cache whenever it is used.
	omitsZeros bool
}

// habits has those of the libraries whose source was read, by how their
// instrumentation scopes begin. The first that fits holds.
var habits = []struct {
	scope string
	habit
}{
	{"com.anthropic.sdk", habit{withCache, true}},
	{"@arizeai/openinference-instrumentation-claude-agent-sdk", habit{withoutCache, false}},
	{"@arizeai/openinference-instrumentation-langchain", habit{withCache, false}},
	{"@arizeai/openinference-instrumentation-anthropic", habit{withCache, true}},
	{"openinference.instrumentation.anthropic", habit{withCache, true}},
	{"openinference.instrumentation.langchain", habit{withCache, false}},
	{"opentelemetry.instrumentation.anthropic", habit{withCache, false}},
	{"opentelemetry.instrumentation.bedrock", habit{withoutCache, false}},
	{"@traceloop/instrumentation-", habit{withoutCache, false}},
	{"pydantic-ai", habit{withCache, true}},
	{"litellm", habit{withCache, false}},
	{"gen_ai", habit{withCache, false}}, // the Vercel AI SDK, from version 7
}

func (s *span) habit(model string) habit {
	switch {
	case s.provider == "strands-agents" && isBedrockID(model):
		return habit{withCache, true} // versions that leave the cache out show it by Bedrock's total
	case s.provider == "strands-agents":
		return habit{withoutCache, true}
	case isOpenInferenceBedrock(s.scope) && s.counts.total > 0:
		return habit{withCache, false} // where it does not, Bedrock's total shows it
	case isOpenInferenceBedrock(s.scope):
		return habit{withoutCache, false}
	case s.vercel:
		return habit{withoutCache, false} // from version 6 its uncached count shows otherwise
	case s.counts.states(wordShort | wordHour):
		return habit{withCache, true}
	}
	for _, known := range habits {
		if strings.HasPrefix(s.scope, known.scope) {
			return known.habit
		}
	}
	return habit{}
}

func isOpenInferenceBedrock(scope string) bool {
	return scope == "@arizeai/openinference-instrumentation-bedrock" || scope == "openinference.instrumentation.bedrock"
}

// usage returns what the span's call is billed for, and what the span does not say of that.
func (s *span) usage(model string) (spend.Usage, spend.Lacks) {
	claude := strings.Contains(model, "claude")
	habit := s.habit(model)
	// Only Anthropic's API and Bedrock's count their input without the cache.
	cacheApart := (claude || isBedrockID(model)) && !s.viaOpenAIFormat()
	if !cacheApart {
		habit.basis = withCache
	}
	c, reasoningBeside := &s.counts, false
	if answer := &s.answer; !answer.describes(c) {
		answer.native = nil
	} else {
		answer.output = max(answer.output, c.output-answer.reasoningBesideOutput())
		c = &answer.counts
		habit.basis = answer.basis
		reasoningBeside = answer.reasoningBeside
	}
	if c.empty() {
		return spend.Usage{}, spend.LacksUsage
	}

	basis := c.shownBasis(habit.basis)
	usage, unexplained := c.usage(basis, reasoningBeside)
	if own := s.answer.native; own != nil {
		output := usage.Output // a stream's first event has only a placeholder
		usage, unexplained = own.Counts, 0
		usage.Output = max(usage.Output, output)
	}
	var lacks spend.Lacks
	thinks := strings.Contains(model, "gemini") && !strings.Contains(model, "gemini-1") && !strings.Contains(model, "gemini-2.0")
	if unexplained > 0 && cacheApart {
		usage.Input += unexplained // the cache, with nothing to say whether it was read or written
		basis, habit.omitsZeros = withCache, false
	} else if thinks {
		usage.Output += unexplained
	}
	if s.role == spend.SideCallSpan || strings.Contains(model, "embed") {
		return usage, 0
	}
	if c.total == 0 && !reasoningBeside && (!c.states(wordOutput) || thinks && !c.states(wordReasoning)) {
		lacks |= spend.LacksReasoning
	}

	whole := habit.omitsZeros || reasoningBeside // Google leaves zeros out
	if !whole && (basis != withCache || usage.Prompt() >= minCachedPrompt) {
		if !c.states(wordRead) {
			lacks |= spend.LacksCacheRead
		}
		if cacheApart && !c.states(wordWrite) {
			lacks |= spend.LacksCacheWrite
		}
	}
	if basis == unknownBasis && c.cached() > 0 || basis != withCache && lacks&spend.LacksCacheRead != 0 {
		lacks |= spend.LacksWholePrompt
	}
	if claude && c.written > 0 && !c.states(wordShort|wordHour) && usage.CacheWrite1h == 0 {
		lacks |= spend.LacksLifetime
	}
	return usage, lacks
}

// viaOpenAIFormat reports whether a reseller served the call, and counted as OpenAI does.
func (s *span) viaOpenAIFormat() bool {
	return strings.HasPrefix(s.provider, "openai") || strings.HasPrefix(s.provider, "openrouter")
}

// qualityOf returns how far the cost of a call that lacks some counts can be trusted.
func qualityOf(s *spend.Sighting) spend.Quality {
	switch lacks := s.Lacks(); {
	case lacks == 0:
		return spend.Final
	case lacks == spend.LacksUsage && s.ClientEstimate == nil && s.Billed == nil:
		return spend.Partial
	case lacks == spend.LacksCacheRead && !discountsCache(s):
		return spend.Final
	}
	return spend.Guessed
}

func discountsCache(s *spend.Sighting) bool {
	book, err := listPrices()
	if err != nil {
		return true
	}
	rates, _ := book.Rates(s)
	return rates.CacheRead != rates.Input
}

// adviceFor says what some spans lack, and what to turn on.
func adviceFor(lacks spend.Lacks) (topic, text string) {
	switch lacks {
	case spend.LacksUsage:
		return "usage", "have no token counts, so their cost is unknown: ask for usage in streams (stream_options.include_usage), " +
			"and use an instrumentation that records it."
	case spend.LacksLifetime:
		return "lifetime", "do not say how long Claude's cache writes last, so those are priced at five minutes: " +
			"if they last an hour, turn on the spans of Anthropic's own SDK."
	}
	return "counts", "lack the counts of the cache or of some output, so their cost is an estimate: " +
		"upgrade it, turn on its recording of responses, or use another."
}

var uuid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// providerID returns a response's id, or "" for one that a library made up.
func (s *span) providerID(id, model string) string {
	// The first are the Vercel AI SDK's, then LangChain's, OpenAI Agents' and LiteLLM's.
	for _, prefix := range [...]string{"aitxt-", "aiobj-", "id-", "run-", "run_", "lc_run-", "__fake", "resp_bGl0ZWxsbT"} {
		if strings.HasPrefix(id, prefix) {
			return ""
		}
	}
	// Some providers' ids are UUIDs, but not those of the makers of these models.
	if strings.Count(id, "-") >= 4 && uuid.MatchString(id) {
		for _, family := range [...]string{"claude", "gemini", "gpt-4", "gpt-5", "gpt-6", "amazon."} {
			if strings.Contains(model, family) || s.scope == "litellm" {
				return ""
			}
		}
	}
	return spend.Name(id)
}

// providerName drops the API from a name such as openai.chat, and gives the
// clouds the names that they have among the prices. A framework that names
// itself is no provider, and the model then tells.
func providerName(name string) string {
	name = strings.ToLower(name)
	if strings.Contains(name, "bedrock") {
		return "aws"
	}
	vendor, _, _ := strings.Cut(name, ".")
	switch {
	case name == "gcp.vertex.agent":
		return ""
	case vendor == "az":
		return "azure"
	}
	switch vendor {
	case "gcp", "gemini", "vertex_ai", "vertexai", "googleai", "google_genai", "google-gla", "google-vertex":
		return "google"
	case "strands-agents", "langchain", "langgraph", "llamaindex", "llama_index", "crewai", "autogen", "litellm", "mastra":
		return ""
	}
	return spend.Name(vendor)
}
