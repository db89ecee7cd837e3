package scripted

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

const openAIError = `{"error":{"message":` + failure + `,"type":"server_error","param":null,"code":null}}`

// openAIHead returns the members that an answer and each of its chunks have.
func (x *exchange) openAIHead(prefix string) string {
	x.Served = x.script.Usage
	x.Served.CacheWrite5m = x.Served.CacheWrite()
	x.Served.CacheWrite1h = 0
	return fmt.Sprintf(`"id":%s,"model":%s,"service_tier":%q`,
		x.identify(prefix), x.model(), cmp.Or(x.script.Tier, "default"))
}

// openAIUsage returns the usage member. Endpoints differ in their words for input and output.
func (x *exchange) openAIUsage(input, output string) string {
	u := x.Served
	cost := ""
	if x.script.Cost != "" {
		cost = `,"cost":` + x.script.Cost
	}
	return x.usage(`"usage":{"%s_tokens":%d,"%s_tokens":%d,"total_tokens":%d,`+
		`"%s_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"%s_tokens_details":{"reasoning_tokens":%d}%s}`,
		input, u.Prompt(), output, u.Output, u.Tokens(), input, u.CacheRead, u.CacheWrite5m, output, x.script.Reasoning, cost)
}

func (x *exchange) chat() {
	head := x.openAIHead("chatcmpl-") + `,"created":1800000000`
	finish := `"stop"`
	x.Served.WebSearches, x.Served.Images = 0, 0
	if len(x.script.Uses) > 0 {
		finish = `"tool_calls"`
	}
	if x.Stream {
		x.streamChat(head, finish)
		return
	}
	var calls []string
	for i, use := range x.script.Uses {
		calls = append(calls, fmt.Sprintf(`{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`,
			x.useID(i), quote(use.Name), quote(use.Arguments)))
	}
	x.setBody(`{%s,"object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":%s,`+
		`"tool_calls":[%s]},"finish_reason":%s}]%s}`,
		head, quote(x.text()), strings.Join(calls, ","), finish, x.openAIUsage("prompt", "completion"))
}

func (x *exchange) streamChat(head, finish string) {
	var events []string
	noUsage := ""
	if x.wantsUsage {
		noUsage = `,"usage":null`
	}
	chunk := func(delta, finish string) {
		events = append(events,
			fmt.Sprintf(`{%s,"object":"chat.completion.chunk","choices":[{"index":0,"delta":{%s},"finish_reason":%s}]%s}`,
				head, delta, finish, noUsage))
	}
	chunk(`"role":"assistant","content":""`, "null")
	for _, piece := range x.pieces() {
		chunk(`"content":`+piece, "null")
	}
	for i, use := range x.script.Uses {
		chunk(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]`,
			i, x.useID(i), quote(use.Name)), "null")
		for _, piece := range split(use.Arguments, 3) {
			chunk(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, piece), "null")
		}
	}
	chunk("", finish)
	if x.wantsUsage && !x.script.NoUsage {
		events = append(events, fmt.Sprintf(`{%s,"object":"chat.completion.chunk","choices":[]%s}`,
			head, x.openAIUsage("prompt", "completion")))
	}
	x.streamEvents(append(events, "[DONE]"), openAIError, false)
}

func (x *exchange) responses() {
	head := x.openAIHead("resp_") + `,"object":"response","created_at":1800000000,"error":null`
	message := `{"type":"message","id":"msg","role":"assistant","status":"completed","content":[{"type":"output_text",` +
		`"text":%s,"annotations":[]}]}`
	items := []string{fmt.Sprintf(message, quote(x.text()))}
	for range x.Served.WebSearches {
		items = append(items,
			`{"type":"web_search_call","id":"ws","status":"completed","action":{"type":"search","query":"carts"}}`)
	}
	for range x.Served.Images {
		items = append(items, `{"type":"image_generation_call","id":"ig","status":"completed","result":`+x.image()+`}`)
	}
	for i, use := range x.script.Uses {
		items = append(items,
			fmt.Sprintf(`{"type":"function_call","id":"fc","status":"completed","call_id":%s,"name":%s,"arguments":%s}`,
				x.useID(i), quote(use.Name), quote(use.Arguments)))
	}
	response := fmt.Sprintf(`{%s,"status":"completed","output":[%s]%s}`,
		head, strings.Join(items, ","), x.openAIUsage("input", "output"))
	if !x.Stream {
		x.setBody("%s", response)
		return
	}

	events := []string{
		fmt.Sprintf(`{"type":"response.created","response":{%s,"status":"in_progress","output":[],"usage":null}}`, head),
		`{"type":"response.output_item.added","output_index":0,"item":` + fmt.Sprintf(message, `""`) + `}`,
	}
	for _, piece := range x.pieces() {
		events = append(events,
			`{"type":"response.output_text.delta","item_id":"msg","output_index":0,"content_index":0,"delta":`+piece+`}`)
	}
	for i, item := range items {
		events = append(events, fmt.Sprintf(`{"type":"response.output_item.done","output_index":%d,"item":%s}`, i, item))
	}
	events = append(events, `{"type":"response.completed","response":`+response+`}`)
	x.streamEvents(events, `{"type":"error","code":"server_error","message":`+failure+`,"param":null}`, true)
}

func (x *exchange) embeddings() {
	x.Served = spend.Usage{Input: x.script.Usage.Prompt()}
	x.setBody(`{"object":"list","data":[{"object":"embedding","index":0,"embedding":%s}],"model":%s%s}`,
		x.vector(), x.model(), x.usage(`"usage":{"prompt_tokens":%d,"total_tokens":%[1]d}`, x.Served.Input))
}

func (x *exchange) images() {
	u := x.script.Usage
	x.Served = spend.Usage{Input: u.Prompt(), Output: u.Output, Images: max(u.Images, 1)}
	x.Stream = false
	images := repeat(`{"b64_json":`+x.image()+`}`, x.Served.Images)
	x.setBody(`{"created":1800000000,"data":[%s]%s}`, images, x.openAIUsage("input", "output"))
}
