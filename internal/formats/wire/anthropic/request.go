package anthropic

import (
	"bytes"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
)

// builtInToolTokens allows for the definition of a tool that is named by its
// type alone. Computer use has the longest.
const builtInToolTokens = 5_000

type reader struct {
	*wire.Prompt
	s *jsonscan.Scanner
}

// ReadRequest walks the body of a request for a message. A model or a stream
// that the route has settled stays as it is.
func ReadRequest(p *wire.Prompt, s *jsonscan.Scanner) {
	r, routed := reader{p, s}, p.Model != ""
	for f := wire.ReadFields(s); f.Next(); {
		switch string(f.Key) {
		case "model":
			if !routed {
				wire.SetName(&p.Model, s)
			}
		case "stream":
			if !routed {
				p.Stream = s.Bool()
			}
		case "max_tokens":
			p.LimitOutput()
		case "speed":
			p.Service.Fast = string(wire.Word(s)) == "fast"
		case "inference_geo":
			p.Service.USOnly = string(wire.Word(s)) == "us"
		case "cache_control":
			p.CacheMark()
		case "system":
			r.content(true)
			p.EndSystem()
		case "messages":
			for messages := s.Array(); messages.Next(); {
				r.message()
			}
		case "tools":
			for tools := s.Array(); tools.Next(); {
				r.tool()
			}
		case "output_config", "output_format":
			p.Allow(0, 500) // the provider's instructions on a schema
		case "context_management":
			if bytes.Contains(s.Raw(), []byte("compact")) {
				p.Repeated("compaction by the provider is billed beyond max_tokens")
			}
		case "container", "thread":
			p.StoredBy(f.Key)
		case "mcp_servers":
			if wire.Given(s) {
				p.Hosted(f.Key)
			}
		case "fallbacks", "compaction":
			p.WorkBy(f.Key)
		}
	}
}

func (r reader) message() {
	var role []byte
	var compacted bool
	for o := r.s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "role":
			role = r.s.Escaped()
		case "content":
			compacted = r.content(true)
		}
	}
	r.EndMessage(role)
	r.Shape.Compacted = r.Shape.Compacted || compacted
}

// content walks a string or a list of blocks. Below the top, as in a tool's
// result, only media matter.
func (r reader) content(top bool) (compacted bool) {
	if top && r.s.Peek() == jsonscan.String {
		r.Text(r.s.Escaped())
		return false
	}
	for blocks := r.s.Array(); blocks.Next(); {
		compacted = string(r.block(top)) == "compaction" || compacted
	}
	return compacted
}

func (r reader) block(top bool) (kind []byte) {
	var text, use, content, name, input []byte
	var failed, linked bool
	s := r.s
	for o := s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "type":
			kind = s.Escaped()
		case "text":
			text = s.Escaped()
		case "id", "tool_use_id":
			use = s.Escaped()
		case "name":
			name = s.Escaped()
		case "input":
			input = s.Raw()
		case "is_error":
			failed = s.Bool()
		case "content":
			content = s.Span(func() { r.content(false) })
		case "source":
			linked = r.source() || linked
		case "file_id":
			linked = true
		case "cache_control":
			r.CacheMark()
		}
	}
	if linked {
		r.Linked(string(kind) == "image")
	}
	switch {
	case !top:
	case string(kind) == "tool_result":
		r.ToolResult(digest.ID(use), content, failed)
	case string(kind) == "tool_use":
		r.ToolUse(digest.ID(use), name, input)
	default:
		r.Text(text)
	}
	return kind
}

func (r reader) source() (linked bool) {
	var mediaType, data []byte
	for o := r.s.Object(); o.Next(); {
		switch string(jsonscan.Unescape(o.Key)) {
		case "media_type":
			mediaType = wire.Word(r.s)
		case "data":
			data = r.s.Escaped()
		case "url", "file_id":
			linked = true
		case "content":
			r.content(false)
		}
	}
	r.Media(mediaType, data)
	return linked
}

func (r reader) tool() {
	var name, kind []byte
	var maxUses int64
	definition := r.s.Span(func() {
		for f := wire.ReadFields(r.s); f.Next(); {
			switch string(f.Key) {
			case "name":
				name = r.s.Escaped()
			case "type":
				kind = wire.Word(r.s)
			case "max_uses":
				maxUses = wire.Limit(r.s)
			case "cache_control":
				r.CacheMark()
			}
		}
	})
	r.Tool(name, len(definition))

	family, _, _ := bytes.Cut(kind, []byte("_20")) // the rest is a date
	switch string(family) {
	case "", "custom":
		return
	case "web_search":
		r.Search(maxUses)
	case "bash", "text_editor", "computer", "memory": // which the caller runs
	default:
		r.Hosted(family)
	}
	r.Allow(builtInToolTokens/5, builtInToolTokens)
}
