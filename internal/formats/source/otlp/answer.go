package otlp

import (
	"cmp"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire/native"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxAnswerDepth is how deep the usage lies in the deepest form, LangChain's.
const maxAnswerDepth = 8

// answer is what an attribute holds of the provider's own answer. Many spans
// have counts there that they have nowhere else.
type answer struct {
	counts
	basis           basis
	reasoningBeside bool

	// native is set where the usage is in a provider's own form, and not in a framework's.
	native *native.Usage

	id, model, tier string
}

// describes reports whether the answer has the usage that a span's own counts were taken from.
func (a *answer) describes(own *counts) bool {
	if a.input+a.cached() == 0 {
		return false
	}
	return own.input == 0 || own.input == a.input || own.input == a.input+a.cached() || own.input == a.input-a.cached()
}

func (a *answer) reasoningBesideOutput() int64 {
	if a.reasoningBeside || a.total == a.input+a.output+a.reasoning {
		return a.reasoning
	}
	return 0
}

// pythonToJSON is enough for a usage object, which has no quotes in its strings.
var pythonToJSON = strings.NewReplacer("'", `"`, "None", "null", "True", "true", "False", "false")

// usageScanner reads an attribute that is a usage object, as JSON or as Python prints it.
func usageScanner(text string) *jsonscan.Scanner {
	return jsonscan.New([]byte(pythonToJSON.Replace(text)))
}

// readAnswer looks for the usage and the id in a response. It opens only the
// members in which libraries wrap one, and so never reads what the model said.
func (s *span) readAnswer(in *jsonscan.Scanner, depth int) {
	if depth == maxAnswerDepth {
		return
	}
	if in.Peek() == jsonscan.Array {
		for elements := in.Array(); elements.Next(); {
			s.readAnswer(in, depth+1)
		}
		return
	}
	for m := in.Object(); m.Next(); {
		switch string(m.Key) {
		case "usage", "usage_metadata", "usageMetadata", "token_usage":
			s.readUsage(in)
		case "id", "responseId":
			if id := in.Text(); strings.HasPrefix(id, "msg_") || strings.HasPrefix(id, "resp_") || strings.HasPrefix(id, "chatcmpl-") {
				s.answer.id = cmp.Or(s.answer.id, id)
			}
		case "model", "modelVersion":
			s.answer.model = cmp.Or(s.answer.model, in.Text())
		case "stop_reason":
			s.stopReason = in.Text()
		case "category":
			s.refusalCategory = in.Text()
		case "service_tier", "serviceTier":
			s.answer.tier = in.Text()
		case "cacheCreationInputTokens", "cacheReadInputTokens", "cachedPromptTokens", "reasoningTokens":
			if in.Peek() != jsonscan.Null {
				s.counts.add(wordsOf(string(m.Key)), boundedCount(in))
			}
		case "generations", "message", "kwargs", "response_metadata", "llmOutput", "llm_output", "raw", "custom", "stop_details",
			"anthropic", "openai", "azure", "google", "vertex", "bedrock", "openrouter":
			s.readAnswer(in, depth+1)
		}
	}
}

func boundedCount(in *jsonscan.Scanner) int64 { return min(max(in.Int(), 0), spend.MaxCallCount) }

// readUsage reads a usage object. Of several, the provider's own holds, and else
// the first that has the cache.
func (s *span) readUsage(in *jsonscan.Scanner) {
	read := answer{basis: withCache}
	var names usageNames
	object := in.Span(func() { read.addObject(in, 0, &names, 0) })
	switch {
	case in.Err() != nil:
		return
	case read.input+read.output+read.total == 0: // a part of one, beside the span's own counts
		if read.states(wordRead) {
			s.counts.add(wordCache|wordRead, read.read)
		}
		if read.states(wordWrite) {
			s.counts.add(wordCache|wordWrite, read.written)
		}
		return
	case names.disjoint && read.total != read.input+read.output:
		read.input += read.mediaIn.Sum()
		read.output += read.mediaOut.Sum() + read.reasoning
		read.basis = withoutCache
	case names.anthropic && !names.openAI:
		read.basis = withoutCache
	case names.google:
		read.reasoningBeside = true
	case s.answer.input+s.answer.cached() > 0 && (s.answer.states(wordRead) || !read.states(wordRead)):
		return
	}
	// LiteLLM mixes OpenAI's names with Anthropic's.
	if names.google || names.anthropic != names.openAI && !names.disjoint {
		if usage, err := native.ReadUsage(object); err == nil {
			read.native = &usage
		}
	}
	read.id = s.answer.id
	read.model = s.answer.model
	read.tier = s.answer.tier
	s.answer = read
}

// usageNames says whose names a usage object has, which shows how it counts.
type usageNames struct {
	// anthropic stands for Bedrock's too, and disjoint for Langfuse's.
	anthropic, openAI, google, disjoint bool
}

func (n *usageNames) note(key string) {
	switch key {
	case "cache_read_input_tokens", "cache_creation_input_tokens", "cacheReadInputTokens", "cacheWriteInputTokens":
		n.anthropic = true
	case "prompt_tokens", "input_tokens_details":
		n.openAI = true
	case "promptTokenCount", "prompt_token_count":
		n.google = true
	case "input":
		n.disjoint = true
	}
}

// addObject adds the counts in an object whose own name has the words above.
func (c *counts) addObject(in *jsonscan.Scanner, above words, names *usageNames, depth int) {
	for m := in.Object(); m.Next(); {
		key := string(m.Key)
		names.note(key)
		named := above | wordsOf(key)
		switch kind := in.Peek(); {
		case kind == jsonscan.Null || kind == jsonscan.Array || named&(wordFree|wordUnknown) != 0 || depth == maxAnswerDepth:
		case kind == jsonscan.Object:
			c.addObject(in, named, names, depth+1)
		default:
			c.add(named, boundedCount(in))
		}
	}
}
