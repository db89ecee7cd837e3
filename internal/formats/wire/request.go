package wire

import "github.com/gasto-dev/gasto/internal/spend"

// Cache is the longest-lived cache write that a request can cause.
type Cache uint8

// The lifetimes, from the cheapest.
const (
	NoCache Cache = iota
	Cache5m
	Cache1h
	Cache12h
)

// Request is what a body says about the call that it asks for.
type Request struct {
	// Endpoint is the route's. For Invoke it is Messages, Embeddings or Images
	// where the model or the body tells.
	// Embeddings have no output to hold money for.
	Endpoint Endpoint
	Model    string
	Stream   bool
	// Body is what to send: the caller's own bytes, unless HidesUsage.
	Body []byte
	// HidesUsage says that Body was edited to ask a stream for its usage, and
	// that the reply loses the event which answers that.
	HidesUsage bool
	// Unmeterable says why the reply will not show the cost, if it will not.
	Unmeterable string

	// MaxOutput is the most output tokens of all choices together, or zero if
	// the request sets no limit. Choices is at least one.
	MaxOutput, Choices int64
	// ExpectedPrompt is the likely number of prompt tokens, and WorstPrompt the
	// most that the body can come to, whatever the model's context. Of those,
	// WorstAudioPrompt may be sound. Speaks says that the output may be too.
	ExpectedPrompt, WorstPrompt, WorstAudioPrompt int64
	Speaks                                        bool
	// Unseen says why only the model's context bounds the prompt, if that is so.
	Unseen string
	// Unbounded says why nothing bounds the cost, if that is so. The other
	// figures are then generous stand-ins.
	Unbounded string
	// MaxToolUses is how often the provider may run a tool and add its result to
	// the prompt. Attempts is how often it may bill the whole request, if not once.
	MaxToolUses, Attempts     int64
	MaxWebSearches, MaxImages int64
	Cache                     Cache
	Service                   spend.Service
	// ImageModel is the model that the request names for its image tool.
	ImageModel string
	// Guardrail says that a guardrail of Bedrock's checks the call, for a fee.
	Guardrail bool
	// Expected and Worst, if set, are the whole usage of a call that its prompt
	// and its output do not describe, such as a transcription.
	Expected, Worst spend.Usage

	// Shape has the Startup, on every request that has one, and the Inputs
	// after the last turn of the assistant. It has no times.
	Shape           spend.Shape
	Messages, Tools int
	// LoopRounds is how often the history ends in the same failing steps, if that is a loop.
	LoopRounds int64
	// System is the hash of the system prompt, or zero.
	System spend.Hash
	// Purpose is what the body shows of why the call is made, if anything.
	Purpose string
}
