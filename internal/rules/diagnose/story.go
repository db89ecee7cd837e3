package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// The kinds of jump that are no finding.
const (
	Compaction Kind = "compaction"
	LargeInput Kind = "large-input"
	LongOutput Kind = "long-output"
	NewModel   Kind = "new-model"
)

const (
	// A call jumps when it costs jumpTimes the median of the jumpWindow before it.
	jumpTimes  = 3
	jumpWindow = 9
)

// Line is one line of a run's bill.
type Line struct {
	// Call counts from 1.
	Call          int         `json:"call"`
	At            time.Time   `json:"at"`
	Model         string      `json:"model"`
	Purpose       string      `json:"purpose"`
	ContextTokens int64       `json:"context_tokens"`
	OutputTokens  int64       `json:"output_tokens"`
	Cost          spend.Money `json:"cost_usd"`
	Unpriced      bool        `json:"unpriced,omitempty"`
	Anatomy       Anatomy     `json:"anatomy"`
	Tools         []string    `json:"tools,omitempty"`
	Jumps         []Jump      `json:"jumps,omitempty"`
}

// Jump is a change in what a run costs, with its name.
type Jump struct {
	Kind Kind   `json:"kind"`
	Note string `json:"note"`
}

// Story returns the bill of the run examined last, call by call.
func (e *Examiner) Story() []Line {
	lines := make([]Line, len(e.run.Calls))
	for _, m := range e.marks {
		if m.kind != OversizedModel { // which is known only from many runs
			lines[m.call].Jumps = append(lines[m.call].Jumps, Jump{m.kind, m.note()})
		}
	}
	var recent []spend.Money
	for i := range lines {
		c, line := &e.run.Calls[i], &lines[i]
		*line = Line{
			Call: i + 1, At: c.At.Time(), Model: c.Labels[spend.Model], Purpose: c.Labels[spend.Purpose],
			ContextTokens: c.Usage.Prompt(), OutputTokens: c.Usage.Output, Cost: c.Cost, Unpriced: c.Basis == spend.Unpriced,
			Jumps: line.Jumps,
		}
		line.Anatomy.addCall(&e.run, c)
		for _, use := range c.Shape.Uses {
			line.Tools = append(line.Tools, use.Name)
		}
		if !c.Turn {
			continue
		}
		if c.Previous >= 0 {
			dear := c.Cost > jumpTimes*median(recent[max(len(recent)-jumpWindow, 0):])
			line.nameJump(&lines[c.Previous], e.compacted(i), dear)
		}
		recent = append(recent, c.Cost)
	}
	return lines
}

// compacted reports whether a turn's history was replaced. A coding agent has one
// conversation. Another program's shorter prompt may be an unrelated request, so
// it must be the same agent's, on the same model, and the next turn must build on it.
func (e *Examiner) compacted(i int) bool {
	c := &e.run.Calls[i]
	switch {
	case c.Shape.Compacted:
		return true
	case !c.Fresh || !e.run.Cached:
		return false
	case e.subject.codingClient():
		return true
	}
	before := &e.run.Calls[c.Previous]
	later := e.run.Calls[i+1:]
	next := slices.IndexFunc(later, func(c replay.Call) bool { return c.Turn })
	return next >= 0 && !later[next].Fresh &&
		before.Labels[spend.Model] == c.Labels[spend.Model] && before.Labels[spend.Agent] == c.Labels[spend.Agent]
}

// nameJump names what changed since the turn before, where no rule has.
func (l *Line) nameJump(previous *Line, compacted, dear bool) {
	add := func(kind Kind, format string, args ...any) {
		l.Jumps = append(l.Jumps, Jump{kind, fmt.Sprintf(format, args...)})
	}
	switch a := &l.Anatomy; {
	case compacted:
		add(Compaction, "the history is replaced, and the context goes from %s to %s", spend.Commas(rounded(previous.ContextTokens)), tokens(l.ContextTokens))
	case !dear || l.Jumps != nil:
	case l.Model != previous.Model:
		add(NewModel, "the model changes to %s", l.Model)
	case a.Output > l.Cost/2:
		add(LongOutput, "the answer takes %s", tokens(l.OutputTokens))
	case a.NewInput > a.History && l.ContextTokens > previous.ContextTokens:
		add(LargeInput, "%s enter the context", tokens(l.ContextTokens-previous.ContextTokens))
	}
}
