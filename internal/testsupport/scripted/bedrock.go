package scripted

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"

	"github.com/gasto-dev/gasto/internal/spend"
)

// frame encodes an event or an exception.
func frame(kind, name, payload string) []byte {
	message := eventstream.Message{Payload: []byte(payload)}
	message.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	message.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	message.Headers.Set(":message-type", eventstream.StringValue(kind))
	var encoded bytes.Buffer
	_ = eventstream.NewEncoder().Encode(&encoded, message) // a buffer cannot fail
	return encoded.Bytes()
}

func (x *exchange) frame(name, format string, values ...any) {
	if x.errorEvent == nil {
		x.header.Set("Content-Type", "application/vnd.amazon.eventstream")
		x.errorEvent = frame("exception", "modelStreamErrorException", `{"message":`+failure+`}`)
	}
	x.events = append(x.events, frame("event", name, fmt.Sprintf(format, values...)))
}

func (x *exchange) converse() {
	u := x.script.Usage
	u.WebSearches, u.Images = 0, 0
	x.Served = u
	metadata := fmt.Sprintf(`"metrics":{"latencyMs":1},"serviceTier":{"type":%q}`, cmp.Or(x.script.Tier, "default")) +
		x.usage(`"usage":{"inputTokens":%d,"outputTokens":%d,"totalTokens":%d,"cacheReadInputTokens":%d,`+
			`"cacheWriteInputTokens":%d,`+
			`"cacheDetails":[{"ttl":"1h","inputTokens":%d},{"ttl":"5m","inputTokens":%d}]}`,
			u.Input, u.Output, u.Tokens(), u.CacheRead, u.CacheWrite(), u.CacheWrite1h, u.CacheWrite5m)
	if !x.Stream {
		blocks := []string{`{"text":` + quote(x.text()) + `}`}
		for i, use := range x.script.Uses {
			blocks = append(blocks, fmt.Sprintf(`{"toolUse":{"toolUseId":%s,"name":%s,"input":%s}}`,
				x.useID(i), quote(use.Name), use.Arguments))
		}
		x.setBody(`{"output":{"message":{"role":"assistant","content":[%s]}},"stopReason":%s,%s}`,
			strings.Join(blocks, ","), x.stopReason(), metadata)
		return
	}

	x.frame("messageStart", `{"role":"assistant"}`)
	for _, piece := range x.pieces() {
		x.frame("contentBlockDelta", `{"contentBlockIndex":0,"delta":{"text":%s}}`, piece)
	}
	x.frame("contentBlockStop", `{"contentBlockIndex":0}`)
	for i, use := range x.script.Uses {
		x.frame("contentBlockStart", `{"contentBlockIndex":%d,"start":{"toolUse":{"toolUseId":%s,"name":%s}}}`,
			i+1, x.useID(i), quote(use.Name))
		for _, piece := range split(use.Arguments, 3) {
			x.frame("contentBlockDelta", `{"contentBlockIndex":%d,"delta":{"toolUse":{"input":%s}}}`, i+1, piece)
		}
		x.frame("contentBlockStop", `{"contentBlockIndex":%d}`, i+1)
	}
	x.frame("messageStop", `{"stopReason":%s}`, x.stopReason())
	x.frame("metadata", "{%s}", metadata)
}

// invoke answers as Titan's embeddings, Nova Canvas or Claude, by the model's id.
func (x *exchange) invoke() {
	switch {
	case strings.Contains(x.Model, "embed"):
		x.Served = spend.Usage{Input: x.script.Usage.Prompt()}
		x.setBody(`{"embedding":%s%s}`, x.vector(), x.usage(`"inputTextTokenCount":%d`, x.Served.Input))
	case strings.Contains(x.Model, "canvas"):
		x.Served = spend.Usage{Images: max(x.script.Usage.Images, 1)}
		x.setBody(`{"images":[%s],"error":null}`, repeat(x.image(), x.Served.Images))
	default:
		x.invokeClaude()
	}
	if x.script.Tier != "" {
		x.header.Set("X-Amzn-Bedrock-Service-Tier", x.script.Tier)
	}
	if !x.Stream && !x.script.NoUsage && x.Served.Tokens() > 0 {
		for name, count := range map[string]int64{
			"Input": x.Served.Input, "Output": x.Served.Output,
			"Cache-Read-Input": x.Served.CacheRead, "Cache-Write-Input": x.Served.CacheWrite(),
		} {
			x.header.Set("X-Amzn-Bedrock-"+name+"-Token-Count", strconv.FormatInt(count, 10))
		}
	}
}

func (x *exchange) invokeClaude() {
	_, bare, _ := strings.Cut(x.Model, "anthropic.") // Claude's answers name the model without its region.
	x.script.Model = cmp.Or(x.script.Model, bare)
	if !x.Stream {
		x.setBody("%s", x.message())
		return
	}
	for _, event := range x.messageEvents() {
		if u := x.Served; typeOf(event) == "message_stop" {
			event = `{"type":"message_stop"` + x.usage(`"amazon-bedrock-invocationMetrics":{"inputTokenCount":%d,`+
				`"outputTokenCount":%d,`+
				`"cacheReadInputTokenCount":%d,"cacheWriteInputTokenCount":%d}`, u.Input, u.Output, u.CacheRead,
				u.CacheWrite()) + "}"
		}
		x.frame("chunk", `{"bytes":%q,"p":"abcd"}`, base64.StdEncoding.EncodeToString([]byte(event)))
	}
}
