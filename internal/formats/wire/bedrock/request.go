package bedrock

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/anthropic"
)

const tierHeader = "X-Amzn-Bedrock-Service-Tier"

// reader walks a body for Converse, or one of a model's own. Nova's is like
// that of Converse, and of the others only the limits are needed.
type reader struct {
	*wire.Prompt
	s *jsonscan.Scanner
}

func (format) Request(route wire.Route, header http.Header, body []byte) (wire.Request, error) {
	p, s := wire.NewPrompt(route, body)
	p.Service.SetTier(header.Get(tierHeader))
	p.Service.LowLatency = header.Get("X-Amzn-Bedrock-Performanceconfig-Latency") == "optimized"
	p.Guardrail = header.Get("X-Amzn-Bedrock-Guardrailidentifier") != ""
	if route.Endpoint == wire.Invoke && takesMessages(route.Model, body) {
		p.Endpoint = wire.Messages
		anthropic.ReadRequest(p, s)
		return p.Finish(header)
	}

	reader{p, s}.settings()
	switch {
	case strings.Contains(route.Model, ":prompt/"):
		p.Stored("a prompt's ARN")
	case route.Endpoint != wire.Invoke:
	case strings.Contains(route.Model, "embed"):
		p.Endpoint = wire.Embeddings
	case p.Endpoint == wire.Images || strings.Contains(route.Model, "stability."):
		p.Endpoint = wire.Images
		p.MaxImages = max(p.MaxImages, 1)
	case strings.Contains(route.Model, "rerank"):
		p.Unmeterable = "reranking is billed by the query, which gasto does not count"
	}
	return p.Finish(header)
}

func takesMessages(model string, body []byte) bool {
	return strings.Contains(model, "anthropic.") || hidesModel(model) && bytes.Contains(body, []byte(`"anthropic_version"`))
}

// hidesModel reports whether an id is an ARN that stands for some model.
func hidesModel(id string) bool {
	return strings.HasPrefix(id, "arn:") && !strings.Contains(id, ":foundation-model/") && !strings.Contains(id, ":inference-profile/")
}

func (r reader) settings() {
	s := r.s
	for f := wire.ReadFields(s); f.Next(); {
		switch string(f.Key) {
		case "inferenceConfig", "textGenerationConfig", "imageGenerationConfig", "additionalModelRequestFields", "toolConfig", "performanceConfig":
			r.settings()
		case "maxTokens", "maxTokenCount", "max_tokens", "max_new_tokens", "max_gen_len", "max_completion_tokens":
			r.LimitOutput()
		case "n":
			r.Choices = wire.Limit(s)
		case "numberOfImages":
			r.MaxImages = wire.Limit(s)
		case "taskType":
			r.Endpoint = wire.Images
		case "serviceTier":
			r.Service.SetTier(readTier(s))
		case "latency":
			r.Service.LowLatency = string(wire.Word(s)) == "optimized"
		case "guardrailConfig":
			r.Guardrail = r.Guardrail || s.Peek() == jsonscan.Object
		case "system":
			r.content(true)
			r.EndSystem()
		case "messages":
			for messages := s.Array(); messages.Next(); {
				r.message()
			}
		case "tools":
			for tools := s.Array(); tools.Next(); {
				r.tool()
			}
		case "inputImage":
			r.Image(len(s.Escaped()))
		}
	}
}

func readTier(s *jsonscan.Scanner) (tier string) {
	for f := wire.ReadFields(s); f.Next(); {
		if string(f.Key) == "type" {
			tier = s.Text()
		}
	}
	return tier
}

func (r reader) message() {
	var role []byte
	for o := r.s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "role":
			role = r.s.Escaped()
		case "content":
			r.content(true)
		}
	}
	r.EndMessage(role)
}

// content walks a list of blocks. Below the top only media matter.
func (r reader) content(top bool) {
	s := r.s
	if top && s.Peek() == jsonscan.String {
		r.Text(s.Escaped())
		return
	}
	for blocks := s.Array(); blocks.Next(); {
		for o := s.Object(); o.Next(); {
			switch string(jsonscan.Unescape(o.Key)) {
			case "text":
				if top {
					r.Text(s.Escaped())
				}
			case "image":
				r.Image(len(r.source(true)))
			case "document", "video":
				r.Document(r.source(false))
			case "audio":
				r.Audio(len(r.source(false)))
			case "toolUse":
				r.use()
			case "toolResult":
				if top {
					r.result()
				}
			case "cachePoint":
				r.CacheMark()
			}
		}
	}
}

// source returns a file in base64, if the body carries it.
func (r reader) source(image bool) (encoded []byte) {
	for o := r.s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "source":
			encoded = r.source(image)
		case "bytes":
			encoded = r.s.Escaped()
		case "s3Location":
			r.Linked(image)
		}
	}
	return encoded
}

func (r reader) use() {
	var use, name, input []byte
	for o := r.s.Object(); o.Next(); {
		switch string(o.Key) {
		case "toolUseId":
			use = r.s.Escaped()
		case "name":
			name = r.s.Escaped()
		case "input":
			input = r.s.Raw()
		}
	}
	r.ToolUse(digest.ID(use), name, input)
}

func (r reader) result() {
	var use, content []byte
	var failed bool
	for o := r.s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "toolUseId":
			use = r.s.Escaped()
		case "status":
			failed = string(r.s.Escaped()) == "error"
		case "content":
			content = r.s.Span(func() { r.content(false) })
		}
	}
	r.ToolResult(digest.ID(use), content, failed)
}

func (r reader) tool() {
	s := r.s
	for o := s.Object(); o.Next(); {
		key := jsonscan.Unescape(o.Key)
		if string(key) == "cachePoint" {
			r.CacheMark()
			continue
		}
		var name []byte
		definition := s.Span(func() {
			for spec := s.Object(); spec.Find("name"); {
				name = s.Escaped()
			}
		})
		r.Tool(name, len(definition))
		if string(key) == "systemTool" {
			r.Hosted(name)
		}
	}
}
