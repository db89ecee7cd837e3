package wire

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Prompt gathers a Request while its format walks the body, once.
type Prompt struct {
	Request
	// WorstImage is the most tokens that the model bills for an image.
	WorstImage int64

	s *jsonscan.Scanner

	images, mediaBytes     int64
	usualExtra, worstExtra int64

	startup spend.Startup
	// latest is all that was said since the assistant's last turn, and current
	// is where the message being read starts in it. Only what is left at the
	// end is hashed.
	latest  []piece
	current int
	begun   bool // by a message that is not the system's
	history history
}

// piece is a text or a tool's result.
type piece struct {
	author spend.Author
	bytes  []byte
	use    uint32
	failed bool
}

// NewPrompt starts on a body, and returns the scanner to walk it with.
func NewPrompt(route Route, body []byte) (*Prompt, *jsonscan.Scanner) {
	p := &Prompt{WorstImage: maxImageTokens, s: jsonscan.New(body)}
	p.Request = Request{Endpoint: route.Endpoint, Model: spend.Name(route.Model), Stream: route.Stream, Body: body}
	if p.s.Peek() != jsonscan.Object {
		p.s.Fail(errors.New("it is not a JSON object"))
	}
	return p, p.s
}

// CacheMark reads an object that asks for a cache write, with or without a ttl.
func (p *Prompt) CacheMark() {
	if p.s.Peek() == jsonscan.Object {
		p.Cache = max(p.Cache, Cache5m)
	}
	for o := p.s.Object(); o.Next(); {
		if string(jsonscan.Unescape(o.Key)) == "ttl" && string(Word(p.s)) == "1h" {
			p.Cache = max(p.Cache, Cache1h)
		}
	}
}

// Tool notes a tool whose definition takes size bytes.
func (p *Prompt) Tool(name []byte, size int) {
	p.Tools++
	p.startup.AddTool(string(name), int64(size))
}

// Text notes a text of the message being read, as it stands in the JSON.
func (p *Prompt) Text(escaped []byte) {
	if len(escaped) > 0 {
		p.add(piece{author: spend.Person, bytes: escaped})
	}
}

// ToolResult notes a result, as raw JSON, in the message being read.
func (p *Prompt) ToolResult(use uint32, raw []byte, failed bool) {
	p.add(piece{author: spend.Tool, bytes: raw, use: use, failed: failed})
	p.history.answer(use, raw, failed)
}

func (p *Prompt) add(next piece) {
	if len(p.latest) < spend.MaxShapeItems {
		p.latest = append(p.latest, next)
	}
}

// EndMessage closes the message being read. Its role may follow its content,
// and so is known only now.
func (p *Prompt) EndMessage(role []byte) {
	p.Messages++
	switch string(role) {
	case "assistant", "model":
		p.latest, p.begun, p.Shape.Compacted = p.latest[:0], true, false
	case "system", "developer":
		if !p.begun {
			p.EndSystem()
		}
		for i := p.current; i < len(p.latest); i++ {
			p.latest[i].author = max(p.latest[i].author, spend.Harness)
		}
	default:
		p.begun = true
		if slices.ContainsFunc(p.latest[p.current:], func(said piece) bool { return said.author == spend.Person && !fromHarness(said.bytes) }) {
			p.history = p.history[:0]
		}
	}
	p.current = len(p.latest)
}

// EndSystem takes the texts since the last message as the system prompt.
func (p *Prompt) EndSystem() {
	for _, text := range p.latest[p.current:] {
		// Claude Code's first block differs from one request to the next.
		if !hasPrefix(text.bytes, "x-anthropic-billing-header:") {
			digested := digest.Text(text.bytes)
			p.startup.SystemBytes += digested.Bytes
			p.System = p.System*31 + digested.Hash
		}
	}
	p.DropTexts()
}

// DropTexts forgets the texts since the last message, which were none of its own.
func (p *Prompt) DropTexts() { p.latest = p.latest[:p.current] }

// Finish returns the request, once the body has been walked.
func (p *Prompt) Finish(header http.Header) (Request, error) {
	switch {
	case p.s.Err() != nil:
		return Request{}, fmt.Errorf("the request's body cannot be read: %w", p.s.Err())
	case p.s.More():
		return Request{}, errors.New("the request's body goes on after its JSON object")
	case p.Model == "":
		return Request{}, errors.New(`the request names no model; add "model" to it`)
	}
	p.Choices = max(p.Choices, 1)
	p.MaxOutput = min(p.MaxOutput*p.Choices, spend.MaxCallCount)
	p.bound()
	p.digest(header)
	if slices.ContainsFunc(p.latest, func(said piece) bool { return said.author == spend.Tool }) {
		p.LoopRounds = p.history.rounds()
	}
	return p.Request, nil
}

func (p *Prompt) digest(header http.Header) {
	if p.System != 0 || p.Tools > 0 {
		startup := p.startup // a copy, so that the request does not keep the body
		p.Shape.Startup = &startup
	}
	fromAgent := delegated(header) || p.Purpose == spend.PurposeSubagent
	for _, said := range p.latest {
		if said.author == spend.Tool {
			p.Shape.AddInput(spend.Input{
				Author: spend.Tool, Text: digest.Result(jsonscan.New(said.bytes)),
				Use: said.use, Failed: said.failed,
			})
			continue
		}
		summary := hasPrefix(said.bytes, "This session is being continued from", "Another language model started to solve", "<state_snapshot>")
		if summary || fromAgent || fromHarness(said.bytes) {
			said.author = spend.Harness
		}
		p.Shape.Compacted = p.Shape.Compacted || summary
		p.Shape.AddInput(digest.Message(said.author, 0, said.bytes))
	}
	p.Shape.Compacted = p.Shape.Compacted || header.Get("X-Claude-Code-Context-Compacted") != ""
}

// fromHarness reports whether a client wrote a text in its user's name.
func fromHarness(escaped []byte) bool {
	return hasPrefix(escaped,
		"<system-reminder>", "<task-notification>", "<local-command-", // Claude Code
		"<environment_context>", "<user_instructions>", "<turn_aborted>", "<subagent_notification>", "# AGENTS.md", // Codex
		"<session_context>", "System: ", // Gemini CLI
	)
}

func hasPrefix(text []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if bytes.HasPrefix(text, []byte(prefix)) {
			return true
		}
	}
	return false
}
