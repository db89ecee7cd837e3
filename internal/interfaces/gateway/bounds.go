package gateway

import (
	"cmp"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/rules/capacity"
	"github.com/gasto-dev/gasto/internal/spend"
)

// expectedOutput is the number of tokens in a long answer for an agent's turn.
const expectedOutput = 1024

// setUsageBounds sets a request's expected usage and its worst case.
func setUsageBounds(admission *ledger.Request, request *wire.Request) {
	model := capacity.Of(admission.Call.Labels[spend.Model])
	admission.Call.Usage, admission.Worst, admission.Unbounded = usageBounds(request, model)
}

// usageBounds returns a request's expected usage and its worst case. If the cost has no
// true upper bound, worst is an assumption, and unbounded gives the reason.
func usageBounds(request *wire.Request, model capacity.Model) (expected, worst spend.Usage, unbounded string) {
	if request.Worst != (spend.Usage{}) {
		return request.Expected, request.Worst, request.UnboundedReason
	}
	unbounded = request.UnboundedReason
	if !model.Known {
		unbounded = cmp.Or(unbounded, request.UnseenReason)
	}
	attempts := max(request.Attempts, 1)
	output := request.MaxOutput
	if output == 0 && generatesText(request) {
		output = model.OutputTokens * request.Choices
		if !model.Known {
			unbounded = cmp.Or(unbounded, "it sets no limit on its output")
		}
	}
	worst = spend.Usage{
		Output: min(output*attempts, spend.MaxCallCount), WebSearches: request.MaxWebSearches, Images: request.MaxImages,
	}
	prompt := min(worstPrompt(request, model)*attempts, spend.MaxCallCount)
	addPrompt(&worst, request, prompt)
	if request.AudioOutput {
		worst.Set(spend.AudioOutput, worst.Output)
	}

	expected = spend.Usage{
		Input:  min(request.ExpectedPrompt, prompt),
		Output: min(output, expectedOutput*request.Choices),
	}
	if request.Endpoint == wire.Images {
		expected.Images = worst.Images
	}
	return expected, worst, unbounded
}

// generatesText reports whether a request has a single context window, and output tokens.
func generatesText(request *wire.Request) bool {
	return request.Endpoint != wire.Embeddings && request.Endpoint != wire.Images
}

// worstPrompt returns the most prompt tokens that one attempt can be billed for.
func worstPrompt(request *wire.Request, model capacity.Model) int64 {
	context := model.ContextTokens
	if !generatesText(request) { // each input has its own context window
		context = max(context, int64(len(request.Body)))
	}
	total := min(request.WorstPrompt, context)
	if request.Endpoint != wire.Messages {
		return total + request.MaxToolUses*wire.MaxResultTokens
	}
	// Anthropic bills the whole context again after each use of a tool.
	for use := int64(1); use <= request.MaxToolUses && total < spend.MaxCallCount; use++ {
		total += min(request.WorstPrompt+use*wire.MaxResultTokens, context)
	}
	return total
}

// addPrompt counts prompt tokens at the most expensive rates that the request allows.
func addPrompt(usage *spend.Usage, request *wire.Request, tokens int64) {
	usage.Input = min(request.WorstAudioPrompt, tokens)
	usage.Set(spend.AudioInput, usage.Input)
	switch text := tokens - usage.Input; request.Cache {
	case wire.Cache12h:
		usage.CacheWrite5m = text
		usage.Set(spend.CacheWrite12h, text)
	case wire.Cache1h:
		usage.CacheWrite1h = text
	case wire.Cache5m:
		usage.CacheWrite5m = text
	default:
		usage.Input += text
	}
}
