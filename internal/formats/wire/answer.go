package wire

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Decoder reads one format's events, and its whole answers.
type Decoder interface {
	Decode(s *jsonscan.Scanner, answer *Answer)
}

// Answer is the Reply of every format: it keeps what a Decoder has found, and
// estimates what never came.
type Answer struct {
	// Request is what is being answered. Its Body is not to be read.
	Request *Request
	// Known is the result so far. Its Usage counts the fees seen, such as searches and images.
	Known Result
	// Streamed says that the values are events, and not one whole answer.
	Streamed bool
	// Ended says that the final event has come.
	Ended bool
	// OnlyUsage says that the latest event held nothing but usage.
	OnlyUsage bool
	// Running says that Partial counts hold all that was delivered before them,
	// so that they are the last if the stream ends with nothing more.
	Running bool
	// Delivered counts the bytes of text, reasoning and arguments so far.
	Delivered int64

	decoder Decoder
	framing Framing
	scanner jsonscan.Scanner
	refused bool

	tokens       spend.Usage
	counted      int64 // what had been delivered when tokens came
	blocks       []block
	heldBytes    int   // in all blocks
	pendingBytes int64 // of a JSON value that has not ended
}

// NewAnswer starts on a reply. With no framing, it is JSON or server-sent events.
func NewAnswer(request *Request, status int, header http.Header, decoder Decoder, framing Framing) *Answer {
	if framing == nil {
		framing = &textFraming{hiding: request.HidesUsage}
	}
	requestID := cmp.Or(header.Get("Request-Id"), header.Get("X-Request-Id"), header.Get("X-Amzn-Requestid"))
	return &Answer{
		Known: Result{
			RequestID: spend.Name(requestID), Model: request.Model,
			Quality: spend.Guessed, Service: request.Service, Shape: request.Shape,
		},
		Request: request, decoder: decoder, framing: framing, refused: status < 200 || status > 299,
	}
}

// Feed implements Reply.
func (a *Answer) Feed(chunk []byte) []byte {
	if a.refused {
		return chunk
	}
	return a.framing.Feed(chunk, a)
}

// End implements Reply.
func (a *Answer) End() []byte {
	if text, is := a.framing.(*textFraming); is {
		return text.end(a)
	}
	return nil
}

// Ending implements Reply.
func (a *Answer) Ending() bool { return a.Ended }

// Take decodes one value.
func (a *Answer) Take(value []byte) {
	a.scanner.Reset(value)
	switch a.scanner.Peek() {
	case jsonscan.Object:
		a.decoder.Decode(&a.scanner, a)
	case jsonscan.Array: // OpenAI's [DONE], which other servers have taken up
		a.Ended = true
	}
	a.scanner.Reset(nil)
}

// Report takes the provider's counts of tokens in place of any before. They
// are Partial while the output may still grow.
func (a *Answer) Report(tokens spend.Usage, quality spend.Quality) {
	if a.scanner.Err() == nil && tokens.Check(spend.MaxCallCount) == nil {
		a.tokens, a.counted, a.Known.Quality = tokens, a.Delivered, quality
	}
}

// Fail notes an error event, which is the last.
func (a *Answer) Fail() { a.Known.Failed, a.Ended = true, true }

// Result implements Reply.
func (a *Answer) Result() Result {
	result := a.Known
	result.Usage = a.tokens.Max(a.Known.Usage)
	idle := result.Quality == spend.Guessed && a.Delivered == 0 && result.Usage == spend.Usage{}
	if a.refused || result.Failed && idle {
		result.Usage = spend.Usage{}
		result.Quality = spend.Final
		return result
	}
	result.Charged = true
	if a.Running && a.Ended && !result.Failed && result.Quality == spend.Partial && a.counted == a.Delivered && a.tokens.Output > 0 {
		result.Quality = spend.Final
	}
	if result.Quality != spend.Final {
		result.Billed = nil
		a.estimate(&result)
	}
	result.Shape.Uses = slices.Clone(result.Shape.Uses)
	for i := range a.blocks {
		a.blocks[i].addTo(&result.Shape)
	}
	return result
}

func (a *Answer) estimate(result *Result) {
	usage := &result.Usage
	if result.Quality == spend.Guessed {
		usage.Input = a.Request.ExpectedPrompt
	}
	switch a.Request.Endpoint {
	case Embeddings:
	case Images:
		if !a.Ended {
			usage.Images = max(usage.Images, a.Request.MaxImages)
		} else if usage.Images > 0 { // a model that gives no tokens bills none
			usage.Input, result.Quality = 0, spend.Final
		}
	default:
		output := tokensIn(a.Delivered + min(a.pendingBytes, wholeBytes))
		usage.Output = max(usage.Output, min(output, cmp.Or(a.Request.MaxOutput, spend.MaxCallCount)))
	}
}
