package scripted

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
)

// failure is the message of every error that a script asks for.
const failure = `"the script says no"`

// exchange is a call while its reply is put together.
type exchange struct {
	*Call
	script Script
	header http.Header
	// events are the pieces in which the reply is written. There is one unless it is a stream.
	events [][]byte
	// errorEvent is how this stream reports a failure.
	errorEvent []byte

	wantsUsage bool // is true if a chat stream asked for its usage
	wantsSSE   bool // is true if a Gemini stream asked for server-sent events
}

// route returns the function that builds the reply to a billed request. For any other
// request it builds the reply itself, and returns nil.
func (x *exchange) route(path string) (respond func()) {
	is := func(suffix string) bool { return x.Method == http.MethodPost && strings.HasSuffix(path, suffix) }
	_, bedrockModel, _ := strings.Cut(path[:max(strings.LastIndexByte(path, '/'), 0)], "/model/")
	_, geminiModel, _ := strings.Cut(path[:max(strings.LastIndexByte(path, ':'), 0)], "/models/")
	x.readBody()
	as := func(format, model string, stream bool, respond func()) func() {
		x.Format = format
		x.Model = model
		x.Stream = stream
		return respond
	}
	switch {
	case is("/messages"):
		return as("anthropic", x.Model, x.Stream, x.messages)
	case is("/chat/completions"):
		return as("openai", x.Model, x.Stream, x.chat)
	case is("/responses") || is("/responses/compact"):
		return as("openai", x.Model, x.Stream, x.responses)
	case is("/embeddings"):
		return as("openai", x.Model, x.Stream, x.embeddings)
	case is("/images/generations"):
		return as("openai", x.Model, x.Stream, x.images)
	case is("/converse") || is("/converse-stream"):
		return as("bedrock", bedrockModel, is("-stream"), x.converse)
	case is("/invoke") || is("/invoke-with-response-stream"):
		return as("bedrock", bedrockModel, is("-stream"), x.invoke)
	case is(":generateContent") || is(":streamGenerateContent"):
		x.wantsSSE = strings.Contains(x.URI, "alt=sse")
		return as("gemini", geminiModel, !is(":generateContent"), x.generate)
	case is(":embedContent"):
		return as("gemini", geminiModel, x.Stream, func() { x.embed(`"embedding":%s`) })
	case is(":batchEmbedContents"):
		return as("gemini", geminiModel, x.Stream, func() { x.embed(`"embeddings":[%s]`) })
	case is("/count_tokens") || is(":countTokens") || is("/count-tokens"):
		x.setBody(`{"input_tokens":%d,"totalTokens":%[1]d,"inputTokens":%[1]d}`, len(x.Body)/4)
	case strings.HasSuffix(path, "/models"):
		x.setBody(`{"object":"list","data":[],"models":[],"has_more":false}`)
	default:
		x.Status = http.StatusNotFound
		x.setBody(`{"error":{"message":"no such route"}}`)
	}
	return nil
}

func (x *exchange) readBody() {
	s := jsonscan.New(x.Body)
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "model":
			x.Model = s.Text()
		case "stream":
			x.Stream = s.Bool()
		case "stream_options":
			for options := s.Object(); options.Find("include_usage"); {
				x.wantsUsage = s.Bool()
			}
		}
	}
}

// compose builds the reply to a billed request, and applies the script's error or fault.
func (x *exchange) compose(respond func()) {
	x.RequestID = "req_" + strconv.Itoa(x.Number)
	switch x.Format {
	case "anthropic":
		x.header.Set("Request-Id", x.RequestID)
	case "bedrock":
		x.header.Set("X-Amzn-Requestid", x.RequestID)
	default:
		x.header.Set("X-Request-Id", x.RequestID)
	}
	defer maps.Copy(x.header, x.script.Header)
	x.Status = x.script.Status
	if x.Status != 0 {
		x.refuse()
		return
	}

	respond()
	switch fault := x.script.Fault; {
	case fault != 0 && x.Stream:
		x.events = x.events[:min(x.script.After, len(x.events))]
		if fault == ErrorEvent {
			x.events = append(x.events, x.errorEvent)
		}
	case fault == Cut || fault == Hang:
		x.events[0] = x.events[0][:len(x.events[0])/2]
	}
}

func (x *exchange) refuse() {
	switch x.Format {
	case "anthropic":
		x.setBody(anthropicError)
	case "openai":
		x.setBody(openAIError)
	case "bedrock":
		x.header.Set("X-Amzn-Errortype", "ValidationException")
		x.setBody(`{"message":%s}`, failure)
	case "gemini":
		x.setBody(geminiError, x.Status)
	}
}

// setBody makes the reply one JSON document.
func (x *exchange) setBody(format string, values ...any) {
	x.events = [][]byte{fmt.Appendf(nil, format, values...)}
	x.header.Set("Content-Type", "application/json")
	x.header.Set("Content-Length", strconv.Itoa(len(x.events[0])))
}

// streamEvents sends values as server-sent events. If named is true, each is named after its type.
func (x *exchange) streamEvents(values []string, errorValue string, named bool) {
	frame := func(value string) (event []byte) {
		if named {
			event = fmt.Appendf(nil, "event: %s\n", typeOf(value))
		}
		return fmt.Appendf(event, "data: %s\n\n", value)
	}
	x.header.Set("Content-Type", "text/event-stream")
	for _, value := range values {
		x.events = append(x.events, frame(value))
	}
	x.errorEvent = frame(errorValue)
}

// typeOf returns the type of an event, which is its first member.
func typeOf(value string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(value, `{"type":"`), `"`)
	return name
}

func (x *exchange) identify(prefix string) string {
	x.ResponseID = prefix + strconv.Itoa(x.Number)
	return quote(x.ResponseID)
}

func (x *exchange) useID(i int) string { return fmt.Sprintf(`"use_%d_%d"`, x.Number, i) }

func (x *exchange) model() string { return quote(cmp.Or(x.script.Model, x.Model)) }

func (x *exchange) text() string { return cmp.Or(x.script.Text, "Done.") }

// pieces returns the text cut into quoted parts.
func (x *exchange) pieces() []string { return split(x.text(), max(x.script.Pieces, 1)) }

// usage returns the JSON member for the usage with a comma before it, or "" if the script leaves usage out.
func (x *exchange) usage(format string, values ...any) string {
	if x.script.NoUsage {
		return ""
	}
	return "," + fmt.Sprintf(format, values...)
}

func (x *exchange) vector() string {
	return "[" + repeat("0.0123456", int64(cmp.Or(x.script.Bulk, 4))) + "]"
}

func (x *exchange) image() string {
	return `"` + base64.StdEncoding.EncodeToString(make([]byte, cmp.Or(x.script.Bulk, 12))) + `"`
}

func split(text string, n int) []string {
	runes := []rune(text)
	parts := make([]string, n)
	for i := range parts {
		parts[i] = quote(string(runes[len(runes)*i/n : len(runes)*(i+1)/n]))
	}
	return parts
}

func repeat(element string, n int64) string {
	return strings.TrimSuffix(strings.Repeat(element+",", int(n)), ",")
}

func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return strings.TrimSuffix(quoted.String(), "\n")
}
