package otlp

import (
	"cmp"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/native"
	"github.com/gasto-dev/gasto/internal/spend"
)

// maxResponseDepth is the deepest nesting at which usage is found, which is LangChain's.
const maxResponseDepth = 8

// recordedResponse is the provider's response, as recorded in a span's attribute. Many spans
// have counts there that they have nowhere else.
type recordedResponse struct {
	counts
	basis             basis
	reasoningSeparate bool // the output count excludes reasoning

	// native is set if the usage is in a provider's own format, and not in a framework's.
	native *wire.Usage

	id, model, tier string
}

// describes reports whether the span's own counts appear to be taken from this response's usage.
func (a *recordedResponse) describes(own *counts) bool {
	if a.input+a.cached() == 0 {
		return false
	}
	return own.input == 0 || own.input == a.input || own.input == a.input+a.cached() || own.input == a.input-a.cached()
}

func (a *recordedResponse) separateReasoning() int64 {
	if a.reasoningSeparate || a.total == a.input+a.output+a.reasoning {
		return a.reasoning
	}
	return 0
}

// pythonToJSON converts a printed Python dict. It is enough for a usage object, whose strings hold no quotes.
var pythonToJSON = strings.NewReplacer("'", `"`, "None", "null", "True", "true", "False", "false")

// usageScanner reads an attribute that is a usage object, as JSON or as Python prints it.
func usageScanner(text string) *jsonscan.Scanner {
	return jsonscan.New([]byte(pythonToJSON.Replace(text)))
}

// readResponse looks for the usage and the id in a response. It opens only the
// members in which libraries wrap one, and so never reads the model's text.
func (s *span) readResponse(in *jsonscan.Scanner, depth int) {
	if depth == maxResponseDepth {
		return
	}
	if in.Peek() == jsonscan.Array {
		for elements := in.Array(); elements.Next(); {
			s.readResponse(in, depth+1)
		}
		return
	}
	for m := in.Object(); m.Next(); {
		switch string(m.Key) {
		case "usage", "usage_metadata", "usageMetadata", "token_usage":
			s.readUsage(in)
		case "id", "responseId":
			id := in.Text()
			if _, fromProvider := cutAnyPrefix(id, "msg_", "resp_", "chatcmpl-"); fromProvider {
				s.response.id = cmp.Or(s.response.id, id)
			}
		case "model", "modelVersion":
			s.response.model = cmp.Or(s.response.model, in.Text())
		case "stop_reason":
			s.stopReason = in.Text()
		case "category":
			s.refusalCategory = in.Text()
		case "service_tier", "serviceTier":
			s.response.tier = in.Text()
		case "cacheCreationInputTokens", "cacheReadInputTokens", "cachedPromptTokens", "reasoningTokens":
			if in.Peek() != jsonscan.Null {
				s.counts.add(wordsOf(string(m.Key)), boundedCount(in))
			}
		case "generations", "message", "kwargs", "response_metadata", "llmOutput", "llm_output",
			"raw", "custom", "stop_details",
			"anthropic", "openai", "azure", "google", "vertex", "bedrock", "openrouter":
			s.readResponse(in, depth+1)
		}
	}
}

func boundedCount(in *jsonscan.Scanner) int64 { return min(max(in.Int(), 0), spend.MaxCallCount) }

// readUsage reads a usage object. If a span has several, one in a provider's own
// format is preferred, and otherwise the first that has cache counts.
func (s *span) readUsage(in *jsonscan.Scanner) {
	read := recordedResponse{basis: withCache}
	var names usageNames
	object := in.Span(func() { read.addObject(in, 0, &names, 0) })
	switch {
	case in.Err() != nil:
		return
	case read.input+read.output+read.total == 0: // only details, which add to the span's own counts
		if read.has(wordRead) {
			s.counts.add(wordCache|wordRead, read.read)
		}
		if read.has(wordWrite) {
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
		read.reasoningSeparate = true
	case s.response.input+s.response.cached() > 0 && (s.response.has(wordRead) || !read.has(wordRead)):
		return
	}
	// LiteLLM mixes OpenAI's names with Anthropic's.
	if names.google || names.anthropic != names.openAI && !names.disjoint {
		if usage, err := native.ReadUsage(object); err == nil {
			read.native = &usage
		}
	}
	read.id = s.response.id
	read.model = s.response.model
	read.tier = s.response.tier
	s.response = read
}

// usageNames records whose key names a usage object has, which shows what its counts include.
type usageNames struct {
	anthropic      bool // or Bedrock
	openAI, google bool
	disjoint       bool // Langfuse, whose counts do not overlap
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

// addObject adds the counts in an object. The words of the enclosing keys are in above.
func (c *counts) addObject(in *jsonscan.Scanner, above words, names *usageNames, depth int) {
	for m := in.Object(); m.Next(); {
		key := string(m.Key)
		names.note(key)
		named := above | wordsOf(key)
		switch kind := in.Peek(); {
		case kind == jsonscan.Null || kind == jsonscan.Array:
		case named&(wordFree|wordUnknown) != 0 || depth == maxResponseDepth:
		case kind == jsonscan.Object:
			c.addObject(in, named, names, depth+1)
		default:
			c.add(named, boundedCount(in))
		}
	}
}
