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
	// events are the writes of the reply: one for a whole answer.
	events [][]byte
	// errorEvent is how this stream reports a failure.
	errorEvent []byte

	wantsUsage bool // a chat stream
	wantsSSE   bool // a Gemini stream
}

// route returns what answers a billed request, having answered any other.
func (x *exchange) route(path string) (speak func()) {
	is := func(suffix string) bool { return x.Method == http.MethodPost && strings.HasSuffix(path, suffix) }
	_, bedrockModel, _ := strings.Cut(path[:max(strings.LastIndexByte(path, '/'), 0)], "/model/")
	_, geminiModel, _ := strings.Cut(path[:max(strings.LastIndexByte(path, ':'), 0)], "/models/")
	x.readBody()
	switch {
	case is("/messages"):
		x.Format, speak = "anthropic", x.messages
	case is("/chat/completions"):
		x.Format, speak = "openai", x.chat
	case is("/responses") || is("/responses/compact"):
		x.Format, speak = "openai", x.responses
	case is("/embeddings"):
		x.Format, speak = "openai", x.embeddings
	case is("/images/generations"):
		x.Format, speak = "openai", x.images
	case is("/converse") || is("/converse-stream"):
		x.Format, x.Model, x.Stream, speak = "bedrock", bedrockModel, is("-stream"), x.converse
	case is("/invoke") || is("/invoke-with-response-stream"):
		x.Format, x.Model, x.Stream, speak = "bedrock", bedrockModel, is("-stream"), x.invoke
	case is(":generateContent") || is(":streamGenerateContent"):
		x.Format, x.Model, x.Stream, speak = "gemini", geminiModel, !is(":generateContent"), x.generate
		x.wantsSSE = strings.Contains(x.URI, "alt=sse")
	case is(":embedContent"):
		x.Format, x.Model, speak = "gemini", geminiModel, func() { x.embed(`"embedding":%s`) }
	case is(":batchEmbedContents"):
		x.Format, x.Model, speak = "gemini", geminiModel, func() { x.embed(`"embeddings":[%s]`) }
	case is("/count_tokens") || is(":countTokens") || is("/count-tokens"):
		x.whole(`{"input_tokens":%d,"totalTokens":%[1]d,"inputTokens":%[1]d}`, len(x.Body)/4)
	case strings.HasSuffix(path, "/models"):
		x.whole(`{"object":"list","data":[],"models":[],"has_more":false}`)
	default:
		x.Status = http.StatusNotFound
		x.whole(`{"error":{"message":"no such route"}}`)
	}
	return speak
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

func (x *exchange) compose(speak func()) {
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

	speak()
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
		x.whole(anthropicError)
	case "openai":
		x.whole(openAIError)
	case "bedrock":
		x.header.Set("X-Amzn-Errortype", "ValidationException")
		x.whole(`{"message":%s}`, failure)
	case "gemini":
		x.whole(geminiError, x.Status)
	}
}

func (x *exchange) whole(format string, values ...any) {
	x.events = [][]byte{fmt.Appendf(nil, format, values...)}
	x.header.Set("Content-Type", "application/json")
	x.header.Set("Content-Length", strconv.Itoa(len(x.events[0])))
}

// streamEvents sends values as server-sent events, named for their types or not.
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

// usage returns a member for the usage, with a comma before it, if it is wanted.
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
