package codex

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/source"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Parser reads one rollout. It is a source.Parser.
type Parser struct {
	source.Thread
	Session string
	// Lines counts the lines so far, and OwnFrom is the first that a subagent
	// did not copy from its parent.
	Lines, OwnFrom int64
	// HasMeta is set by the first session_meta: a second one is the parent's.
	HasMeta bool
	// Origin is the thread that a fork copies its first lines from. They all get the
	// time of the fork, and CopiedUntil is the latest that one can have.
	Origin      string
	CopiedUntil spend.Instant

	// Turn is the latest turn's id, or in logs without any, the latest session's.
	Turn, Model string
	HasTurns    bool
	Service     spend.Service

	// Answer is the shape of the call that is being answered, and AnsweredAt
	// the time of its latest item: usage is logged only after its tools ran.
	Answer     *spend.Shape
	AnsweredAt spend.Instant

	Counter counter

	file  source.File
	line  line
	batch spend.Batch
}

// New returns a parser at the start of a rollout.
func New(file source.File) source.Parser { return &Parser{file: file} }

// Record implements source.Parser.
func (p *Parser) Record(s *jsonscan.Scanner) error {
	l := &p.line
	l.decode(s)
	if l.ordinal < 0 {
		l.ordinal = p.Lines
	}
	p.Lines++
	at, timeErr := source.Time(l.timestamp)
	if err := cmp.Or(s.Err(), timeErr, l.usage.check(), l.last.check()); err != nil {
		return err
	}
	if at == 0 && (l.hasUsage || l.hasInfo) {
		return source.ErrNoTime
	}

	p.Touch(at)
	if p.Run.ID == "" {
		p.Run.RunKey = runKey(idInName(p.file.Path)) // until a session_meta says better
		p.Start("")
	}
	switch string(l.kind) {
	case "session_meta":
		p.sessionMeta(l.payload, at)
	case "turn_context":
		p.Model = cmp.Or(source.Name(l.model), p.Model)
		p.startTurn(l.turnID)
	case "token_usage_record":
		p.usageRecord(l, at)
	case "compacted":
		p.compacted()
	case "event_msg":
		p.event(l, at)
	case "response_item":
		p.item(l, at)
	}
	return nil
}

// inherited reports whether a line retells work that was not done in this run.
func (p *Parser) inherited(l *line) bool {
	return l.ordinal < p.OwnFrom || strings.HasPrefix(p.Turn, "external-import-turn-")
}

func (p *Parser) event(l *line, at spend.Instant) {
	switch string(l.item) {
	case "token_count":
		p.tokenCount(l, at)
	case "task_started":
		p.startTurn(l.turnID)
		p.Enter(spend.Running, "")
	case "task_complete":
		if code := errorCode(l.failure); code != "" {
			p.Enter(spend.Failed, code)
		} else {
			p.Enter(spend.Succeeded, "")
		}
	case "turn_aborted":
		p.Enter(spend.Cancelled, "")
	case "thread_settings_applied":
		p.Service = spend.Service{}
		s := jsonscan.New(l.settings)
		for o := s.Object(); o.Find("service_tier"); {
			p.Service.SetTier(s.Text())
		}
	}
}

func (p *Parser) startTurn(id []byte) {
	if id != nil && p.Turn != string(id) {
		p.Turn, p.HasTurns = source.Name(id), true
		p.Counter.Restarts, p.Counter.Last, p.Counter.Unrecorded = 0, nil, nil
	}
}

// errorCode names a turn's failure by its HTTP status or its class. The
// message is the provider's text, and is not kept.
func errorCode(failure []byte) (code string) {
	s := jsonscan.New(failure)
	for o := s.Object(); o.Next(); {
		code = cmp.Or(code, "error")
		if string(o.Key) != "codex_error_info" {
			continue
		}
		if s.Peek() == jsonscan.String {
			code = spend.Name(s.Text())
			continue
		}
		for class := s.Object(); class.Next(); {
			code = source.Name(class.Key)
			for detail := s.Object(); detail.Find("http_status_code"); {
				if status := s.Int(); status > 0 {
					code = "http_" + strconv.FormatInt(status, 10)
				}
			}
		}
	}
	return code
}

func (p *Parser) item(l *line, at spend.Instant) {
	switch item := string(l.item); {
	case item == "additional_tools":
		p.startup().ToolBytes = digest.Result(jsonscan.New(l.tools)).Bytes
	case p.inherited(l):
	case strings.HasSuffix(item, "_output"):
		p.Next.AddInput(spend.Input{Author: spend.Tool, At: at, Text: l.result, Use: digest.ID(l.callID), Failed: l.resultFailed})
	case strings.HasSuffix(item, "_call"):
		p.answer(at).AddUse(toolUse(l, at))
	case item == "reasoning" || string(l.role) == "assistant":
		answer := p.answer(at)
		for _, text := range l.texts {
			answer.AddAnswer(digest.Text(text))
		}
	default:
		for _, text := range l.texts {
			author := p.Prompter()
			if string(l.role) != "user" || source.HasPrefix(text, "<", "# AGENTS.md") {
				author = spend.Harness
			}
			p.Next.AddInput(digest.Message(author, at, text))
		}
	}
}

// answer returns the shape of the call that an item of an answer belongs to.
func (p *Parser) answer(at spend.Instant) *spend.Shape {
	if p.Answer == nil {
		shape := p.TakeNext()
		p.Answer = &shape
	}
	p.AnsweredAt = at
	return p.Answer
}

func (p *Parser) startup() *spend.Startup {
	if p.Next.Startup == nil {
		p.Next.Startup = &spend.Startup{}
	}
	return p.Next.Startup
}

func toolUse(l *line, at spend.Instant) spend.ToolUse {
	use := spend.ToolUse{ID: digest.ID(l.callID), At: at}
	use.Name = cmp.Or(source.Name(l.name), strings.TrimSuffix(source.Name(l.item), "_call"))
	switch {
	case l.arguments != nil:
		use.Arguments = digest.Text(l.arguments)
		use.Waits = digest.Sleeps(l.arguments)
	case l.script != nil:
		use.Arguments = digest.Text(l.script)
		use.Waits = use.Name == "exec" && digest.Sleeps(l.script)
	default:
		use.Arguments = digest.Text(l.payload)
	}
	use.Waits = use.Waits || digest.WaitingTool(use.Name)
	return use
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

func runKey(id string) spend.RunKey {
	if id == "" {
		return spend.RunKey{}
	}
	return spend.RunKey{Client: spend.Codex, ID: spend.Name(id)}
}

// idInName returns the UUID that ends a rollout's file name.
func idInName(file string) string {
	const uuidLength = 36
	name, _, _ := strings.Cut(path.Base(file), ".jsonl")
	return cmp.Or(name[max(len(name)-uuidLength, 0):], "unnamed")
}
