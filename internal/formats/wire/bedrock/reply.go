package bedrock

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/anthropic"
	"github.com/gasto-dev/gasto/internal/spend"
)

const latencyHeader = "X-Amzn-Bedrock-Performanceconfig-Latency"

func (format) Reply(request *wire.Request, status int, header http.Header) wire.Reply {
	d := &decoder{model: request.Model, endpoint: request.Endpoint}
	d.guardrail.applied = request.Guardrail
	if request.Endpoint == wire.Messages {
		d.messages = &anthropic.Decoder{Other: d.readAdded}
	}
	var framing wire.Framing
	if request.Stream {
		framing = &eventStream{}
	}
	answer := wire.NewAnswer(request, status, header, d, framing)
	answer.Streamed = request.Stream
	if tier := header.Get(tierHeader); tier != "" {
		answer.Known.Service.SetTier(tier)
	}
	if latency := header.Get(latencyHeader); latency != "" {
		setLatency(&answer.Known.Service, latency)
	}

	count := func(name string) int64 {
		n, _ := strconv.ParseInt(header.Get("X-Amzn-Bedrock-"+name+"-Token-Count"), 10, 64) // zero if absent
		return n
	}
	counted := spend.Usage{Input: count("Input"), Output: count("Output"), CacheRead: count("Cache-Read-Input"), CacheWrite5m: count("Cache-Write-Input")}
	if counted.Tokens() > 0 && !request.Stream && request.Endpoint != wire.Images {
		answer.Report(counted, spend.Final)
	}
	return reply{answer, d}
}

// reply adds a guardrail's fees to what the model's own answer comes to.
type reply struct {
	*wire.Answer
	decoder *decoder
}

func (r reply) Result() wire.Result {
	result := r.Answer.Result()
	if result.Charged {
		r.decoder.guardrail.addTo(&result, r.Request.ExpectedPrompt)
		// Converse leaves out the category, on which it depends whether Claude's refusal is billed.
		if r.decoder.refused && result.Usage.Output == 0 && strings.Contains(result.Model, "claude") {
			result.Service.NoteUnknown("refusal without a category")
		}
	}
	return result
}

func setLatency(service *spend.Service, latency string) {
	service.LowLatency = latency == "optimized"
	if !service.LowLatency && latency != "standard" && latency != "" {
		service.NoteUnknown("latency " + latency)
	}
}

// decoder reads the answers and events of Converse and of the models' own formats.
type decoder struct {
	model    string
	endpoint wire.Endpoint
	messages *anthropic.Decoder

	// metrics is Bedrock's own count, at the end of a model's stream.
	metrics   usage
	guardrail guardrail
	refused   bool // by the model itself
}

func (d *decoder) Decode(s *jsonscan.Scanner, answer *wire.Answer) {
	if d.messages == nil {
		var e event
		d.members(s, &e, answer)
		d.apply(&e, answer)
	} else {
		tier := answer.Known.Service.Tier
		d.messages.Decode(s, answer)
		answer.Known.Service.Tier = tier
		if !hidesModel(d.model) && !d.messages.FellBack() {
			answer.Known.Model = d.model // only the id has the region, on which the price depends
		}
	}
	if d.counted(&d.metrics) {
		answer.Ended = true
		answer.Known.Service = answer.Known.Service.Or(d.metrics.service)
		if answer.Known.Quality != spend.Final { // the model's own count has more detail
			answer.Report(d.metrics.tokens(), spend.Final)
		}
	}
	if d.guardrail.intervened && !answer.Streamed && answer.Known.Quality == spend.Guessed {
		answer.Report(spend.Usage{}, spend.Final) // the model was never asked
	}
}

// counted reports whether u is the call's usage. Zeros are only that where a
// guardrail has kept the prompt from the model.
func (d *decoder) counted(u *usage) bool {
	return u.tokens().Tokens() > 0 || u.present && d.guardrail.intervened
}

// readAdded reads a member that Bedrock adds to a model's own answer.
func (d *decoder) readAdded(key []byte, s *jsonscan.Scanner) {
	switch string(key) {
	case "amazon-bedrock-invocationMetrics":
		d.metrics.decode(s)
	case "amazon-bedrock-guardrailAction":
		d.guardrail.applied = true
		d.guardrail.intervened = string(s.Escaped()) == "INTERVENED" || d.guardrail.intervened
	case "amazon-bedrock-trace":
		for trace := s.Object(); trace.Find("guardrail"); {
			d.guardrail.decodeTrace(s)
		}
	}
}

// event is what is needed of one, whatever the order of its members.
type event struct {
	index                     int64
	text, id, name, arguments []byte
	isUse                     bool
	usage                     usage
}

// members reads an object at any level: Nova wraps the events of Converse in
// their names, and no key has two meanings.
func (d *decoder) members(s *jsonscan.Scanner, e *event, answer *wire.Answer) {
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "output", "message", "contentBlockStart", "contentBlockDelta", "start", "delta", "messageStop", "metadata", "trace", "promptRouter":
			d.members(s, e, answer)
		case "content":
			index := int64(0)
			for blocks := s.Array(); blocks.Next(); index++ {
				block := event{index: index}
				d.members(s, &block, answer)
				d.apply(&block, answer)
			}
		case "contentBlockIndex":
			e.index = s.Int()
		case "text", "generation", "outputText":
			e.text = s.Escaped()
		case "reasoningContent":
			for reasoning := s.Object(); reasoning.Find("text"); {
				answer.Delivered += int64(len(s.Escaped()))
			}
		case "toolUse":
			e.decodeUse(s, answer)
		case "usage":
			e.usage.decode(s)
		case "inputTextTokenCount":
			if d.endpoint == wire.Embeddings {
				e.usage.input = wire.Count(s)
			}
		case "images":
			if d.endpoint == wire.Images {
				answer.Known.Usage.Images += wire.Length(s)
			}
		case "serviceTier":
			for tier := s.Object(); tier.Find("type"); {
				wire.SetTier(&answer.Known.Service, s.Escaped())
			}
		case "performanceConfig":
			for config := s.Object(); config.Find("latency"); {
				setLatency(&answer.Known.Service, s.Text())
			}
		case "guardrail":
			if s.Peek() == jsonscan.Object {
				d.guardrail.decodeTrace(s)
			}
		case "stopReason":
			switch string(s.Escaped()) {
			case "guardrail_intervened":
				d.guardrail.applied, d.guardrail.intervened = true, true
			case "content_filtered", "refusal":
				d.refused = true
			}
		case "invokedModelId":
			wire.SetName(&answer.Known.Model, s)
		case "error":
			if wire.Given(s) {
				answer.Fail()
			}
		default:
			d.readAdded(o.Key, s)
		}
	}
}

func (e *event) decodeUse(s *jsonscan.Scanner, answer *wire.Answer) {
	var arguments spend.Text
	var sleeps, hosted bool
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "toolUseId":
			e.id = s.Escaped()
		case "name":
			e.name = s.Escaped()
		case "type":
			hosted = string(s.Escaped()) == "server_tool_use"
		case "input":
			if answer.Streamed {
				e.arguments = s.Escaped()
			} else {
				arguments, sleeps = digest.Arguments(s)
			}
		}
	}
	if hosted {
		answer.Known.Service.NoteUnknown("tool " + string(e.name))
	}
	e.isUse = answer.Streamed
	if !e.isUse {
		answer.Use(digest.ID(e.id), e.name, arguments, sleeps)
	}
}

func (d *decoder) apply(e *event, answer *wire.Answer) {
	if e.isUse {
		answer.Arguments(e.index, e.id, e.name, e.arguments)
	} else if e.text != nil {
		answer.Text(e.index, e.text)
	}
	if d.counted(&e.usage) {
		answer.Known.Service = answer.Known.Service.Or(e.usage.service)
		answer.Report(e.usage.tokens(), spend.Final)
		answer.Ended = true
	}
}
