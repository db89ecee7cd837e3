package gateway

import (
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// If a call's usage never arrives, the bill gets a likely estimate, and caps
// count a higher one. These are the figures for both.
const (
	// The usual output speed of a model, and a speed that is rarely exceeded.
	usualTokensPerSecond = 50
	fastTokensPerSecond  = 200
	// afterCloseTokens is what a provider may still generate after a stream is closed.
	afterCloseTokens = 4_096
	// unseenReasoningTokens replaces it if the model may have been reasoning, and had sent no text yet.
	unseenReasoningTokens = 16_384
	// placeholderTokens is the most output that a provider reports before it has generated any.
	placeholderTokens = 8
	// maxFirstGuess limits the guessed output of a model that has not answered yet.
	maxFirstGuess = 4_096
	// maxRememberedModels limits memory, since callers choose the model names.
	maxRememberedModels = 1_024
)

// recentOutputs keeps a moving average of each model's output tokens.
// It is safe for concurrent use.
type recentOutputs struct {
	mutex sync.Mutex
	means map[string]int64
}

func (r *recentOutputs) add(model string, tokens int64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.means == nil || len(r.means) >= maxRememberedModels {
		r.means = map[string]int64{}
	}
	mean, known := r.means[model]
	if !known {
		mean = tokens
	}
	r.means[model] = mean + (tokens-mean)/8
}

// guess estimates the output of an answer that was never seen. It uses the model's
// recent average, or else half of the request's own limit.
func (r *recentOutputs) guess(model string, request *wire.Request, limit int64) int64 {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	tokens, known := r.means[model]
	if !known {
		tokens = max(min(request.MaxOutput/2, maxFirstGuess), expectedOutput)
	}
	return min(tokens, limit)
}

// incompleteReply is what is known of a reply whose final usage never arrived.
type incompleteReply struct {
	// seen is the usage that was reported, or estimated from the bytes received.
	seen        spend.Usage
	promptKnown bool
	ended       bool // the reply reached its end
	stops       bool // the provider stops work when the connection closes
	reasons     bool // the model may generate reasoning that it does not send
	lasted      time.Duration
	// guessedOutput is the likely output of a complete answer.
	guessedOutput int64
	// worst is the usage that was held.
	worst spend.Usage
}

func (u *incompleteReply) hasText() bool { return u.seen.Output > placeholderTokens }

// likely returns the likely usage, which is billed.
func (u *incompleteReply) likely() spend.Usage {
	output := u.seen.Output
	if !u.ended && (!u.stops || u.reasons && !u.hasText()) {
		output = max(output, u.guessedOutput)
	}
	if !u.ended && u.reasons {
		output = max(output, u.lasted.Milliseconds()*usualTokensPerSecond/1000)
	}
	return u.withOutput(u.seen, output)
}

// possible returns a high estimate of the usage, which caps that are not strict count.
func (u *incompleteReply) possible() spend.Usage {
	if !u.ended && !u.stops {
		return u.worst
	}
	usage := u.seen
	if !u.promptKnown {
		usage.Input = min(2*usage.Input, max(u.worst.Prompt(), usage.Input))
	}
	output := 2 * u.seen.Output
	if u.reasons {
		output = max(output, u.lasted.Milliseconds()*fastTokensPerSecond/1000)
	}
	switch {
	case u.ended:
	case u.reasons && !u.hasText():
		output += unseenReasoningTokens
	default:
		output += afterCloseTokens
	}
	return u.withOutput(usage, output)
}

// withOutput sets the output to at least what was seen, and otherwise at most what the request allows.
func (u *incompleteReply) withOutput(usage spend.Usage, output int64) spend.Usage {
	usage.Output = max(min(output, u.worst.Output), u.seen.Output)
	return usage
}
