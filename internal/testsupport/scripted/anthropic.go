package scripted

import (
	"cmp"
	"fmt"
	"strings"
)

const anthropicError = `{"type":"error","error":{"type":"overloaded_error","message":` + failure + `}}`

func (x *exchange) messages() {
	if x.Stream {
		x.streamEvents(x.messageEvents(), anthropicError, true)
	} else {
		x.setBody("%s", x.message())
	}
}

// messageHead returns a message's members, except its content and usage.
func (x *exchange) messageHead() string {
	x.Served = x.script.Usage
	x.Served.Images = 0
	return fmt.Sprintf(`"id":%s,"type":"message","role":"assistant","model":%s`, x.identify("msg_"), x.model())
}

func (x *exchange) messageUsage(output, searches int64) string {
	u := x.Served
	return x.usage(`"usage":{"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,`+
		`"cache_creation":{"ephemeral_5m_input_tokens":%d,"ephemeral_1h_input_tokens":%d},`+
		`"output_tokens":%d,"server_tool_use":{"web_search_requests":%d},"service_tier":%q}`,
		u.Input, u.CacheWrite(), u.CacheRead, u.CacheWrite5m, u.CacheWrite1h, output, searches,
		cmp.Or(x.script.Tier, "standard"))
}

func (x *exchange) stopReason() string {
	if len(x.script.Uses) > 0 {
		return `"tool_use"`
	}
	return `"end_turn"`
}

func (x *exchange) message() string {
	head := x.messageHead()
	blocks := []string{`{"type":"text","text":` + quote(x.text()) + `}`}
	for i, use := range x.script.Uses {
		blocks = append(blocks, fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`,
			x.useID(i), quote(use.Name), use.Arguments))
	}
	return fmt.Sprintf(`{%s,"content":[%s],"stop_reason":%s,"stop_sequence":null%s}`,
		head, strings.Join(blocks, ","), x.stopReason(), x.messageUsage(x.Served.Output, x.Served.WebSearches))
}

func (x *exchange) messageEvents() []string {
	head := x.messageHead()
	events := []string{
		fmt.Sprintf(`{"type":"message_start","message":{%s,"content":[],"stop_reason":null%s}}`, head, x.messageUsage(1, 0)),
		`{"type":"ping"}`,
	}
	block := func(index int, start, delta string, pieces []string) {
		events = append(events, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, start))
		for _, piece := range pieces {
			events = append(events, fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{%s:%s}}`,
				index, delta, piece))
		}
		events = append(events, fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index))
	}
	block(0, `{"type":"text","text":""}`, `"type":"text_delta","text"`, x.pieces())
	for i, use := range x.script.Uses {
		start := fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, x.useID(i), quote(use.Name))
		block(i+1, start, `"type":"input_json_delta","partial_json"`, split(use.Arguments, 3))
	}
	u := x.Served
	usage := x.usage(`"usage":{"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,`+
		`"output_tokens":%d,"output_tokens_details":{"thinking_tokens":%d},"server_tool_use":{"web_search_requests":%d}}`,
		u.Input, u.CacheWrite(), u.CacheRead, u.Output, x.script.Reasoning, u.WebSearches)
	return append(events,
		fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%s,"stop_sequence":null}%s}`, x.stopReason(), usage),
		`{"type":"message_stop"}`)
}
