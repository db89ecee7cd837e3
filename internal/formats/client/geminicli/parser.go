package geminicli

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/source"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Parser reads one chat. It is a source.Parser.
type Parser struct {
	source.Thread
	// Revision counts the messages: one is written again whenever it changes,
	// and its last form holds.
	Revision int64
	// Newest is the time of the latest message, and Answering the id of the
	// latest answer. An older message is a rewrite, and adds no input.
	Newest    spend.Instant
	Answering string
	// AudioSince is the time of the message that put audio or video into the prompt, if it has any.
	AudioSince spend.Instant `json:",omitempty"`

	file  source.File
	batch spend.Batch
}

// New returns a parser at the start of a chat.
func New(file source.File) source.Parser { return &Parser{file: file} }

// Record implements source.Parser.
func (p *Parser) Record(s *jsonscan.Scanner) error {
	var r record
	r.decode(s)
	if s.Err() != nil {
		return s.Err()
	}
	if p.Run.ID == "" {
		p.begin(&r)
	}
	p.message(&r)
	for i := range r.messages {
		p.message(&r.messages[i])
	}
	return nil
}

func runKey(id string) spend.RunKey { return spend.RunKey{Client: spend.GeminiCLI, ID: spend.Name(id)} }

// begin names the run. A chat lies in PROJECT/chats, and a subagent's in a
// folder below that which has its parent's id.
func (p *Parser) begin(header *record) {
	dir, name := path.Split(p.file.Path)
	dir = path.Clean(dir)
	p.Run.RunKey = runKey(cmp.Or(source.Name(header.sessionID), strings.TrimSuffix(name, path.Ext(name))))
	started, _ := source.Time(header.startTime) // else the first message dates the run
	p.Touch(started)

	projectDir := ".."
	if path.Base(dir) != "chats" && (string(header.sessionKind) == "subagent" || path.Base(path.Dir(dir)) == "chats") {
		p.Run.Parent = runKey(path.Base(dir))
		projectDir = "../.."
	}
	root := strings.TrimSpace(string(p.file.Beside(projectDir + "/.project_root")))
	p.Run.Labels[spend.Project] = source.Project(cmp.Or(root, path.Join(dir, projectDir)))
	p.Start("") // the log does not say whether a person was there
}

func (p *Parser) message(m *record) {
	fresh := m.at >= p.Newest
	p.Touch(m.at)
	p.Newest = max(p.Newest, m.at)
	p.Revision++

	switch kind := string(m.kind); {
	case kind == "gemini" && m.usage != nil:
		p.call(m, fresh)
	case !fresh:
	case kind == "user":
		for _, text := range m.texts {
			author := p.Prompter()
			if source.HasPrefix(text, "<session_context>", "<state_snapshot>") {
				author = spend.Harness
			}
			if source.HasPrefix(text, "<state_snapshot>") {
				p.Next.Compacted, p.AudioSince = true, 0
			}
			p.Next.AddInput(digest.Message(author, m.at, text))
		}
		p.Enter(spend.Running, "")
	case kind == "error":
		p.Enter(spend.Failed, "api_error")
	}
	if m.hasAudio && fresh {
		p.AudioSince = cmp.Or(p.AudioSince, m.at)
	}
	if fresh {
		for _, result := range m.results {
			result.At = cmp.Or(result.At, m.at)
			p.Next.AddInput(result)
		}
	}
	for _, started := range m.children {
		run := spend.Run{RunKey: runKey(started.id), Parent: p.Run.RunKey, Trigger: spend.Delegation}
		run.Labels[spend.Agent] = started.agent
		p.batch.Runs = append(p.batch.Runs, run)
	}
}

func (p *Parser) call(m *record, fresh bool) {
	id := source.Name(m.id)
	call := p.Sighting(m.at, source.Name(m.model))
	call.Key = p.Run.ID + "/" + cmp.Or(id, fmt.Sprint(m.at))
	call.Alias = fmt.Sprintf("%s/%d/%d", id, m.at, m.usage.Prompt()) // a resumed chat may be copied to a new session
	call.Session, call.Revision, call.Usage = cmp.Or(p.Run.Parent.ID, p.Run.ID), p.Revision, *m.usage
	if p.AudioSince != 0 && m.at > p.AudioSince {
		call.Service.NoteUnknown("share of audio in the prompt")
	}
	if fresh && id != p.Answering {
		p.Answering, call.Shape = id, p.TakeNext()
	}
	for _, text := range m.texts {
		if len(text) > 0 {
			call.Shape.AddAnswer(digest.Text(text))
		}
	}
	state := spend.Succeeded
	for _, use := range m.uses {
		use.At = m.at
		call.Shape.AddUse(use)
		if use.Name != "complete_task" {
			state = spend.Running
		}
	}
	if fresh {
		p.Enter(state, "")
	}
	p.batch.Sightings = append(p.batch.Sightings, call)
}

// Flush implements source.Parser.
func (p *Parser) Flush() spend.Batch {
	batch := p.batch
	p.batch = spend.Batch{}
	if p.Run.Born != 0 {
		batch.Runs = append(batch.Runs, p.Run)
	}
	return batch
}
