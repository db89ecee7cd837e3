package gemini

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// reader walks a request. The API takes each key in two spellings, and one
// value in place of a list of them.
type reader struct {
	*wire.Prompt
	s *jsonscan.Scanner

	uses, results int // in the content being read
	draws         bool
	// What tells Gemini CLI's kinds of call apart.
	system, schema []byte
	canComplete    bool
}

// readRequest reads a body that asks to generate or to embed content.
func readRequest(route wire.Route, header http.Header, body []byte) (wire.Request, error) {
	p, s := wire.NewPrompt(route, body)
	r := reader{Prompt: p, s: s}
	r.request()
	if r.draws || strings.Contains(p.Model, "-image") {
		p.MaxImages = max(p.Choices, 1)
	}
	if wire.ClientOf(header) == spend.GeminiCLI {
		p.Purpose = r.purpose()
	}
	return p.Finish(header)
}

func (r *reader) request() {
	s := r.s
	for f := wire.ReadFields(s); f.Next(); {
		switch string(f.Key) {
		case "contents":
			r.each(func() { r.EndMessage(r.content()) })
		case "content":
			r.content()
			r.DropTexts()
		case "requests":
			r.each(r.embedding)
		case "systemInstruction", "system_instruction":
			r.system = s.Span(func() { r.content() })
			r.EndSystem()
		case "tools":
			r.each(r.tool)
		case "generationConfig", "generation_config":
			r.configuration()
		case "serviceTier", "service_tier":
			r.Service.SetTier(s.Text())
		case "cachedContent", "cached_content":
			r.StoredBy(f.Key)
		}
	}
}

func (r *reader) each(read func()) {
	if r.s.Peek() != jsonscan.Array {
		read()
		return
	}
	for list := r.s.Array(); list.Next(); {
		read()
	}
}

// embedding walks one of a batch, whose model must be that of the path.
func (r *reader) embedding() {
	for o := r.s.Object(); o.Next(); {
		if string(jsonscan.Unescape(o.Key)) == "content" {
			r.content()
			r.DropTexts()
		}
	}
}

func (r *reader) configuration() {
	s := r.s
	for f := wire.ReadFields(s); f.Next(); {
		switch string(f.Key) {
		case "maxOutputTokens", "max_output_tokens":
			r.LimitOutput()
		case "candidateCount", "candidate_count":
			r.Choices = wire.Limit(s)
		case "responseJsonSchema", "responseSchema":
			r.schema = s.Raw()
		case "responseModalities", "response_modalities":
			r.each(func() {
				modality := wire.Word(s)
				r.draws = r.draws || bytes.EqualFold(modality, []byte("image"))
				r.Speaks = r.Speaks || bytes.EqualFold(modality, []byte("audio"))
			})
		}
	}
}

func (r *reader) content() (role []byte) {
	r.uses, r.results = 0, 0
	for o := r.s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "role":
			role = r.s.Escaped()
		case "parts":
			r.each(r.part)
		}
	}
	return role
}

func (r *reader) part() {
	for o := r.s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "text":
			r.Text(r.s.Escaped())
		case "functionCall", "function_call":
			r.use()
		case "functionResponse", "function_response":
			r.result()
		case "inlineData", "inline_data":
			r.Media(readBlob(r.s))
		case "fileData", "file_data":
			if r.s.Peek() == jsonscan.Object {
				mimeType, _ := readBlob(r.s)
				r.LinkedMedia(mimeType)
			}
		}
	}
}

func readBlob(s *jsonscan.Scanner) (mimeType, data []byte) {
	for o := s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "mimeType", "mime_type":
			mimeType = wire.Word(s)
		case "data":
			data = s.Escaped()
		}
	}
	return mimeType, data
}

func (r *reader) use() {
	var name, arguments []byte
	for o := r.s.Object(); o.Next(); {
		switch string(o.Key) {
		case "name":
			name = r.s.Escaped()
		case "args":
			arguments = r.s.Raw()
		}
	}
	if name != nil {
		r.ToolUse(useID(name, r.uses), name, arguments)
		r.uses++
	}
}

func (r *reader) result() {
	var name, response []byte
	for o := r.s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "name":
			name = r.s.Escaped()
		case "response":
			response = r.s.Raw()
		case "parts":
			r.each(r.part)
		}
	}
	if name != nil {
		r.ToolResult(useID(name, r.results), response, digest.Failed(response) || bytes.HasPrefix(response, []byte(`{"error"`)))
		r.results++
	}
}

// useID ties a result to its use by name and place in the turn. A call need
// have no id, and clients then make one up for the result.
func useID(name []byte, place int) uint32 { return digest.ID(name) + uint32(place) }

func (r *reader) tool() {
	s := r.s
	for o := s.Object(); o.Next(); {
		switch key := jsonscan.Unescape(o.Key); string(key) {
		case "functionDeclarations", "function_declarations":
			r.each(r.function)
		case "googleSearch", "google_search", "googleSearchRetrieval", "google_search_retrieval":
			if wire.Given(s) {
				r.Search(0)
			}
		default:
			if wire.Given(s) {
				r.Hosted(key)
			}
		}
	}
}

func (r *reader) function() {
	var name []byte
	definition := r.s.Span(func() {
		for o := r.s.Object(); o.Find("name"); {
			name = r.s.Escaped()
		}
	})
	r.Tool(name, len(definition))
	r.canComplete = r.canComplete || string(name) == "complete_task"
}

// purpose names one of Gemini CLI's calls as its telemetry does.
func (r *reader) purpose() string {
	switch {
	case r.canComplete:
		return spend.PurposeSubagent
	case r.Tools > 0:
		return spend.PurposeMain
	case bytes.Contains(r.schema, []byte("complexity")) || bytes.Contains(r.schema, []byte("model_choice")):
		return "utility_router"
	case bytes.Contains(r.system, []byte("state_snapshot")):
		return spend.PurposeCompact
	}
	return "utility_tool"
}
