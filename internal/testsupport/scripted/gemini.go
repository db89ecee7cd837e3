package scripted

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

const geminiError = `{"error":{"code":%d,"message":` + failure + `,"status":"UNAVAILABLE"}}`

func (x *exchange) generate() {
	u := x.script.Usage
	u.Input += u.CacheWrite()
	u.CacheWrite5m = 0
	u.CacheWrite1h = 0
	x.Served = u

	parts := []string{`{"text":` + quote(x.text()) + `}`}
	if x.Stream {
		parts = nil
		for _, piece := range x.pieces() {
			parts = append(parts, `{"text":`+piece+`}`)
		}
	}
	for range u.Images {
		parts = append(parts, `{"inlineData":{"mimeType":"image/png","data":`+x.image()+`}}`)
	}
	for _, use := range x.script.Uses {
		parts = append(parts, fmt.Sprintf(`{"functionCall":{"name":%s,"args":%s}}`, quote(use.Name), use.Arguments))
	}

	response := func(parts, finish, usage string) string {
		return fmt.Sprintf(`{"candidates":[{"content":{"parts":[%s],"role":"model"}%s,"index":0}]%s,"modelVersion":%s,`+
			`"responseId":%s}`,
			parts, finish, usage, x.model(), x.identify("gen_"))
	}
	var queries []string
	for i := range u.WebSearches { // The queries differ, since equal ones are billed once.
		queries = append(queries, fmt.Sprintf(`"carts %d"`, i))
	}
	finish := `,"finishReason":"STOP","groundingMetadata":{"webSearchQueries":[` + strings.Join(queries, ",") + `]}`
	usage := x.usage(`"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,`+
		`"thoughtsTokenCount":%d,"totalTokenCount":%d,"serviceTier":%q}`,
		u.Prompt(), u.CacheRead, u.Output-x.script.Reasoning, x.script.Reasoning, u.Tokens(), x.script.Tier)
	if !x.Stream {
		x.setBody("%s", response(strings.Join(parts, ","), finish, usage))
		return
	}
	var chunks []string
	for _, part := range parts[:len(parts)-1] {
		promptUsage := x.usage(`"usageMetadata":{"promptTokenCount":%d,"totalTokenCount":%[1]d}`, u.Prompt())
		chunks = append(chunks, response(part, "", promptUsage))
	}
	x.streamChunks(append(chunks, response(parts[len(parts)-1], finish, usage)))
}

// streamChunks sends server-sent events with Gemini's line endings, or one array.
func (x *exchange) streamChunks(chunks []string) {
	failed := fmt.Sprintf(geminiError, http.StatusServiceUnavailable)
	if x.wantsSSE {
		x.header.Set("Content-Type", "text/event-stream")
		for _, chunk := range chunks {
			x.events = append(x.events, []byte("data: "+chunk+"\r\n\r\n"))
		}
		x.errorEvent = []byte(failed + "\r\n\r\n") // The API sends an error without "data: ".
		return
	}
	x.header.Set("Content-Type", "application/json")
	before := "["
	for _, chunk := range chunks {
		x.events = append(x.events, []byte(before+chunk+"\n"))
		before = ",\r\n"
	}
	x.events = append(x.events, []byte("]"))
	x.errorEvent = []byte(before + failed + "]")
}

func (x *exchange) embed(member string) {
	x.Served = spend.Usage{Input: x.script.Usage.Prompt()}
	usage := x.usage(`"usageMetadata":{"promptTokenCount":%d}`, x.Served.Input)
	x.setBody("{"+member+"%s}", `{"values":`+x.vector()+`}`, usage)
}
