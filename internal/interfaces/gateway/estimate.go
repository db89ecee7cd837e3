package gateway

import (
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// When a call's usage never comes, the bill gets a fair estimate, and its caps
// count what it may have used. These are the figures for both.
const (
	// Models write at about the first pace, and seldom faster than the second.
	usualTokensPerSecond, fastTokensPerSecond = 50, 200
	// A provider may go on for a while after a stream was cut. It may have been
	// reasoning unseen for longer if no text had come.
	afterCutTokens, unseenReasoningTokens = 4_096, 16_384
	// placeholderTokens is the most that a provider reports before any output.
	placeholderTokens = 8
	// maxFirstGuess bounds the guess at an answer of a model that has given none yet.
	maxFirstGuess = 4_096
	// maxRememberedModels bounds the memory for names that come from outside.
	maxRememberedModels = 1_024
)

// recentOutputs has a moving mean of the output of each model's latest answers.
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

// guess returns the output of an answer that was never seen: that of the
// model's latest answers, or else half of the request's own limit.
func (r *recentOutputs) guess(model string, request *wire.Request, limit int64) int64 {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	tokens, known := r.means[model]
	if !known {
		tokens = max(min(request.MaxOutput/2, maxFirstGuess), expectedOutput)
	}
	return min(tokens, limit)
}

// unfinished is what is known of an answer whose final usage never came.
type unfinished struct {
	// seen is the usage that was reported, or estimated from the bytes that came.
	seen        spend.Usage
	promptKnown bool
	// ended says that the answer came to its end. stops says that the provider
	// stops work when a connection is cut, and reasons that it may hide output.
	ended, stops, reasons bool
	lasted                time.Duration
	// guessedOutput is that of a whole answer, and worst is what was held.
	guessedOutput int64
	worst         spend.Usage
}

func (u *unfinished) hasText() bool { return u.seen.Output > placeholderTokens }

// fair returns the usage for the bill.
func (u *unfinished) fair() spend.Usage {
	output := u.seen.Output
	if !u.ended && (!u.stops || u.reasons && !u.hasText()) {
		output = max(output, u.guessedOutput)
	}
	if !u.ended && u.reasons {
		output = max(output, u.lasted.Milliseconds()*usualTokensPerSecond/1000)
	}
	return u.withOutput(u.seen, output)
}

// possible returns the usage for caps that are not strict.
func (u *unfinished) possible() spend.Usage {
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
		output += afterCutTokens
	}
	return u.withOutput(usage, output)
}

// withOutput sets the output, within what was seen and what the request allows.
func (u *unfinished) withOutput(usage spend.Usage, output int64) spend.Usage {
	usage.Output = max(min(output, u.worst.Output), u.seen.Output)
	return usage
}
