package gemini

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// readInteraction reads a request to the Interactions API.
func readInteraction(route wire.Route, header http.Header, body []byte) (wire.Request, error) {
	p, s := wire.NewPrompt(route, body)
	r := reader{Prompt: p, s: s}
	for f := wire.ReadFields(s); f.Next(); {
		switch string(f.Key) {
		case "model":
			wire.SetName(&p.Model, s)
		case "agent":
			if wire.Given(s) {
				return wire.Request{Unmeterable: "an agent of the provider's bills for models and tools that its answer does not name"}, nil
			}
		case "background":
			if raw := string(s.Raw()); raw != "false" && raw != "null" {
				p.Unmeterable = "a background interaction reports its usage later, out of the gateway's sight"
			}
		case "stream":
			p.Stream = s.Bool()
		case "service_tier", "serviceTier":
			p.Service.SetTier(s.Text())
		case "system_instruction", "systemInstruction":
			p.Text(s.Escaped())
			p.EndSystem()
		case "input":
			r.each(r.step)
			p.EndMessage(nil)
		case "tools":
			r.each(r.interactionTool)
		case "generation_config", "generationConfig":
			r.configuration()
		case "response_modalities", "responseModalities", "response_format", "responseFormat":
			r.each(r.responseKind)
		case "previous_interaction_id", "previousInteractionId", "cached_content", "cachedContent", "continuation_token", "continuationToken":
			p.StoredBy(f.Key)
		}
	}
	if r.draws || strings.Contains(p.Model, "-image") {
		p.MaxImages = 1
	}
	p.Model = strings.TrimPrefix(p.Model, "models/")
	return p.Finish(header)
}

// responseKind reads a modality, or a format that has one as its type.
func (r *reader) responseKind() {
	raw := r.s.Raw()
	kind := strings.ToLower(cmp.Or(wire.MemberText(raw, "type"), jsonscan.New(raw).Text()))
	r.draws = r.draws || kind == "image"
	r.Speaks = r.Speaks || kind == "audio"
	if kind == "video" {
		r.Unbound("a video is billed by its length")
	}
}

// step walks a text, a piece of content, or a step of the history that holds some.
func (r *reader) step() {
	if r.s.Peek() == jsonscan.String {
		r.Text(r.s.Escaped())
		return
	}
	var it step
	it.decode(r.s, func() { r.each(r.step) })
	switch kind := string(it.kind); {
	case kind == "function_call":
		r.ToolUse(digest.ID(it.id), it.name, it.arguments)
		r.EndMessage([]byte("model"))
	case kind == "function_result":
		r.DropTexts()
		r.ToolResult(digest.ID(it.id), it.result, it.failed || digest.Failed(it.result))
		r.EndMessage(nil)
	case kind == "model_output" || kind == "thought":
		r.EndMessage([]byte("model"))
	case kind == "user_input" || it.role != nil:
		r.EndMessage(it.role)
	case it.linked:
		r.Linked(kind == "image")
	case it.data != nil:
		r.Media([]byte(kind+"/"), it.data)
	default:
		r.Text(it.text)
	}
}

func (r *reader) interactionTool() {
	definition := r.s.Raw()
	kind := wire.MemberText(definition, "type")
	r.Tool([]byte(wire.MemberText(definition, "name")), len(definition))
	switch kind {
	case "function", "computer_use": // which the caller runs
	case "google_search":
		r.Search(0)
	default:
		r.Hosted([]byte(kind))
	}
}

// step is one step of an interaction, a piece of its content, or a delta of either.
type step struct {
	kind, role, id, name          []byte
	text, data, arguments, result []byte
	linked, failed                bool
}

// decode leaves the content that lies within the step to a function.
func (it *step) decode(s *jsonscan.Scanner, within func()) {
	for o := s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "type":
			it.kind = wire.Word(s)
		case "role":
			it.role = s.Escaped()
		case "id", "call_id":
			it.id = s.Escaped()
		case "name":
			it.name = s.Escaped()
		case "text":
			it.text = s.Escaped()
		case "data":
			it.data = s.Escaped()
		case "uri":
			it.linked = wire.Given(s)
		case "arguments":
			it.arguments = s.Raw()
		case "is_error":
			it.failed = s.Bool()
		case "result":
			it.result = s.Span(within)
		case "content":
			within()
		}
	}
}

// interactionDecoder reads an interaction, or the events of one.
type interactionDecoder struct {
	// otherTools says that a tool ran whose results are billed as input.
	otherTools bool
	// stepped says that steps have come one by one. The final event may repeat them.
	stepped bool
	index   int64
}

func (d *interactionDecoder) Decode(s *jsonscan.Scanner, answer *wire.Answer) {
	if !answer.Streamed {
		d.interaction(s, answer, spend.Final)
		return
	}
	var kind, interaction, piece []byte
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "event_type":
			kind = s.Escaped()
		case "index":
			d.index = s.Int()
		case "interaction":
			interaction = s.Raw()
		case "step", "delta":
			piece = s.Raw()
		case "usage": // of all the steps so far
			d.report(s, answer, spend.Partial)
		case "error":
			if wire.Given(s) {
				answer.Fail()
			}
		}
	}
	if piece != nil {
		d.stepped = true
		d.step(jsonscan.New(piece), answer)
	}
	quality := spend.Partial
	if bytes.HasPrefix(kind, []byte("interaction.complete")) {
		answer.Ended, quality = true, spend.Final
	}
	d.interaction(jsonscan.New(interaction), answer, quality)
}

func (d *interactionDecoder) interaction(s *jsonscan.Scanner, answer *wire.Answer, quality spend.Quality) {
	var counts []byte
	for o := s.Object(); o.Next(); {
		switch string(o.Key) {
		case "id":
			wire.SetName(&answer.Known.ResponseID, s)
		case "model":
			wire.SetName(&answer.Known.Model, s)
		case "service_tier":
			answer.Known.Service.SetTier(s.Text())
		case "steps", "outputs":
			for steps := s.Array(); steps.Next(); d.index++ {
				if !d.stepped {
					d.step(s, answer)
				}
			}
		case "usage":
			counts = s.Raw() // the model and the steps may follow it
		}
	}
	d.report(jsonscan.New(counts), answer, quality)
}

func (d *interactionDecoder) step(s *jsonscan.Scanner, answer *wire.Answer) {
	var it step
	it.decode(s, func() {
		for parts := s.Array(); parts.Next(); {
			d.step(s, answer)
		}
	})
	switch kind := string(it.kind); {
	case kind == "text":
		answer.Text(d.index, it.text)
	case kind == "image":
		answer.Known.Usage.Images++
	case kind == "function_call" && !answer.Streamed:
		arguments, sleeps := digest.Arguments(jsonscan.New(it.arguments))
		answer.Use(digest.ID(it.id), it.name, arguments, sleeps)
	case kind == "function_call" || kind == "arguments_delta":
		answer.Arguments(d.index, it.id, it.name, jsonscan.New(it.arguments).Escaped())
	case strings.HasSuffix(kind, "_result") && !strings.HasPrefix(kind, "google_"):
		d.otherTools = true
	}
}

func (d *interactionDecoder) report(s *jsonscan.Scanner, answer *wire.Answer, quality spend.Quality) {
	u := usage{grounding: grounding{otherTools: d.otherTools}}
	u.decode(s, &answer.Known.Service)
	if tokens := u.tokens(&u.grounding, &answer.Known.Service); tokens.Tokens() > 0 && s.Err() == nil {
		answer.Report(tokens.Plus(u.grounding.fees(PaysPerPrompt(answer.Known.Model))), quality)
	}
}
