package openai

import (
	"bytes"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// hostedToolTokens allows for the definition of a tool named by its type alone.
const hostedToolTokens = 5_000

// input reads the messages of Chat, or the items of Responses.
func (r *reader) input() {
	switch {
	case r.Endpoint == wire.Embeddings:
	case r.s.Peek() == jsonscan.String:
		r.AddText(r.s.Escaped())
		r.EndMessage(nil)
	default:
		for items := r.s.Array(); items.Next(); {
			r.item()
		}
	}
}

func (r *reader) item() {
	var kind, role, use, result, name, arguments []byte
	var encrypted bool
	s := r.s
	for o := s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "type":
			kind = wire.ReadString(s)
		case "role":
			role = s.Escaped()
		case "call_id", "tool_call_id":
			use = s.Escaped()
		case "name":
			name = s.Escaped()
		case "arguments", "input", "action":
			arguments = s.Raw()
		case "tool_calls":
			r.toolCalls()
		case "content":
			result = s.Span(func() { r.content(true) })
		case "output":
			result = s.Span(func() { r.content(false) })
		case "encrypted_content":
			encrypted = wire.NonEmpty(s)
		case "tools":
			r.tools()
		case "audio":
			if wire.NonEmpty(s) {
				r.AddStoredAudio()
			}
		}
	}

	switch {
	case string(kind) == "additional_tools":
		return
	case string(role) == "tool" || bytes.HasSuffix(kind, []byte("_output")):
		r.DropTexts()
		r.AddToolResult(digest.ID(use), result, digest.Failed(result))
	case bytes.HasSuffix(kind, []byte("_call")):
		r.AddToolUse(digest.ID(use), name, arguments)
		role = []byte("assistant")
	case string(kind) == "reasoning":
		role = []byte("assistant")
	case string(kind) == "agent_message":
		role = []byte("developer")
	case string(kind) == "compaction":
		r.Shape.Compacted = true
	}
	noContent := !encrypted && wire.Empty(result)
	switch {
	case string(kind) == "item_reference" || noContent && (string(kind) == "reasoning" || kind == nil && role == nil):
		r.AddStoredContent("an item given by its id")
	case string(kind) == "image_generation_call": // its id refers to the image
		r.AddLinkedFile(true)
	}
	r.EndMessage(role)
}

func (r *reader) toolCalls() {
	for calls := r.s.Array(); calls.Next(); {
		var call toolCall
		call.decode(r.s)
		r.AddToolUse(digest.ID(call.id), call.name, call.quoted)
	}
}

// content reads a string, a part or a list of parts. Texts are counted only if inMessage is set.
func (r *reader) content(inMessage bool) {
	switch r.s.Peek() {
	case jsonscan.Array:
		for parts := r.s.Array(); parts.Next(); {
			r.part(inMessage)
		}
	case jsonscan.Object:
		r.part(inMessage)
	default:
		text := r.s.Escaped()
		if inMessage {
			r.AddText(text)
		}
	}
}

// part reads one part of a message. Chat nests the fields that Responses keeps flat.
func (r *reader) part(inMessage bool) {
	s := r.s
	for o := s.Object(); o.Next(); {
		if s.Peek() == jsonscan.Null {
			continue
		}
		switch string(jsonscan.Unescape(o.Key)) {
		case "text":
			text := s.Escaped()
			if inMessage {
				r.AddText(text)
			}
		case "image_url", "url":
			if s.Peek() == jsonscan.Object {
				r.part(false)
			} else if url := s.Escaped(); bytes.HasPrefix(url, []byte("data:")) {
				r.AddImage(len(url))
			} else {
				r.AddLinkedFile(true)
			}
		case "file":
			r.part(false)
		case "file_data":
			if data := s.Escaped(); bytes.HasPrefix(data, []byte("http")) {
				r.AddLinkedFile(false)
			} else {
				r.AddDocument(data)
			}
		case "file_id", "file_url", "video_url", "audio_url", "document_url":
			r.AddLinkedFile(false)
		case "input_audio":
			for audio := s.Object(); audio.Find("data"); {
				r.AddAudio(len(s.Escaped()))
			}
		case "cache_control":
			r.ReadCacheControl()
		}
	}
}

func (r *reader) tools() {
	for tools := r.s.Array(); tools.Next(); {
		var name, kind []byte
		definition := r.s.Span(func() { name, kind = r.tool() })
		r.AddTool(name, len(definition))
		switch {
		case kind == nil || string(kind) == "function" || string(kind) == "custom" || string(kind) == "namespace":
			continue
		case bytes.HasPrefix(kind, []byte("web_search")):
			r.searches = true
		case string(kind) == "image_generation":
			r.generatesImages = true
		case bytes.HasPrefix(kind, []byte("computer")) || string(kind) == "local_shell" || string(kind) == "apply_patch":
			// The caller runs these.
		default:
			r.AddHostedTool(kind)
		}
		r.AddTokens(hostedToolTokens/5, hostedToolTokens)
	}
}

func (r *reader) tool() (name, kind []byte) {
	var model []byte
	for o := r.s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "type":
			kind = wire.ReadString(r.s)
		case "name":
			name = r.s.Escaped()
		case "model":
			model = r.s.Escaped()
		case "function", "custom":
			name, _ = r.tool()
		case "cache_control":
			r.ReadCacheControl()
		}
	}
	if string(kind) == "image_generation" {
		r.ImageModel = spend.CleanName(string(model))
	}
	return name, kind
}
