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

// reader reads a request. The API accepts each key in two spellings, and a single
// value in place of a list.
type reader struct {
	*wire.RequestBuilder
	s *jsonscan.Scanner

	uses, results   int // in the content being read
	generatesImages bool
	// These distinguish the purposes of Gemini CLI's calls.
	system, schema  []byte
	hasCompleteTask bool
}

// readRequest reads a body that asks to generate or to embed content.
func readRequest(route wire.Route, header http.Header, body []byte) (wire.Request, error) {
	b, s := wire.NewRequestBuilder(route, body)
	r := reader{RequestBuilder: b, s: s}
	r.request()
	if r.generatesImages || strings.Contains(b.Model, "-image") {
		b.MaxImages = max(b.Choices, 1)
	}
	if FromCLI(header) {
		b.Purpose = r.purpose()
	}
	return b.Finish(header)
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
			r.ReadStoredContent(f.Key)
		}
	}
}

// each calls read for each element of a list, or once for a single value.
func (r *reader) each(read func()) {
	if r.s.Peek() != jsonscan.Array {
		read()
		return
	}
	for list := r.s.Array(); list.Next(); {
		read()
	}
}

// embedding reads one request of batchEmbedContents. Its model must match the path's, and so is ignored.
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
			r.ReadOutputLimit()
		case "candidateCount", "candidate_count":
			r.Choices = wire.ReadLimit(s)
		case "responseJsonSchema", "responseSchema":
			r.schema = s.Raw()
		case "responseModalities", "response_modalities":
			r.each(func() {
				modality := wire.ReadString(s)
				r.generatesImages = r.generatesImages || bytes.EqualFold(modality, []byte("image"))
				r.AudioOutput = r.AudioOutput || bytes.EqualFold(modality, []byte("audio"))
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
			r.AddText(r.s.Escaped())
		case "functionCall", "function_call":
			r.toolUse()
		case "functionResponse", "function_response":
			r.toolResult()
		case "inlineData", "inline_data":
			r.AddMedia(readBlob(r.s))
		case "fileData", "file_data":
			if r.s.Peek() == jsonscan.Object {
				mimeType, _ := readBlob(r.s)
				r.AddLinkedMedia(mimeType)
			}
		}
	}
}

func readBlob(s *jsonscan.Scanner) (mimeType, data []byte) {
	for o := s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "mimeType", "mime_type":
			mimeType = wire.ReadString(s)
		case "data":
			data = s.Escaped()
		}
	}
	return mimeType, data
}

func (r *reader) toolUse() {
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
		r.AddToolUse(useID(name, r.uses), name, arguments)
		r.uses++
	}
}

func (r *reader) toolResult() {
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
		failed := digest.Failed(response) || bytes.HasPrefix(response, []byte(`{"error"`))
		r.AddToolResult(useID(name, r.results), response, failed)
		r.results++
	}
}

// useID links a result to its use by name and position in the turn. Ids cannot be
// used: a call may have none, and clients then invent one for the result.
func useID(name []byte, position int) uint32 { return digest.ID(name) + uint32(position) }

func (r *reader) tool() {
	s := r.s
	for o := s.Object(); o.Next(); {
		switch key := jsonscan.Unescape(o.Key); string(key) {
		case "functionDeclarations", "function_declarations":
			r.each(r.function)
		case "googleSearch", "google_search", "googleSearchRetrieval", "google_search_retrieval":
			if wire.NonEmpty(s) {
				r.AddSearchTool(0)
			}
		default:
			if wire.NonEmpty(s) {
				r.AddHostedTool(key)
			}
		}
	}
}

func (r *reader) function() {
	name := r.ReadTool()
	r.hasCompleteTask = r.hasCompleteTask || string(name) == "complete_task"
}

// FromCLI reports whether Gemini CLI sent a request's header.
func FromCLI(header http.Header) bool {
	return strings.HasPrefix(header.Get("User-Agent"), "GeminiCLI")
}

// purpose names one of Gemini CLI's calls as its telemetry does.
func (r *reader) purpose() string {
	switch {
	case r.hasCompleteTask:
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
