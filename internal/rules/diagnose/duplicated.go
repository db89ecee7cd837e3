package diagnose

import (
	"fmt"

	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// largeStart is the index among an input's Starts from which a block is large: 2 KiB.
	largeStart = 4
	// A second copy may be a fair look at something long out of sight. A third is a habit.
	minCopies = 3

	inMessage = "a message"
)

// block is a large text, or the start of one, that a context holds.
type block struct {
	hash  spend.Hash
	bytes int64
}

// repeat is a block that entered a context which held it already.
type repeat struct {
	call  int
	bytes int64
	name  string
}

// findDuplicates cuts the later copies of each block. Count is those copies,
// and Tokens their size.
func findDuplicates(e *Examiner) (*Cause, replay.Plan) {
	var plan replay.Plan
	var cause Cause
	for _, repeats := range e.findRepeats() {
		if len(repeats) < minCopies-1 {
			continue
		}
		for n, r := range repeats {
			edit := e.edit(&plan, r.call)
			// The prompt's own growth shows whether the copy was really added.
			size := min(r.bytes/replay.BytesPerToken, e.run.Calls[r.call].New-edit.Cut)
			if size*2 < r.bytes/replay.BytesPerToken {
				continue
			}
			edit.Cut += size
			if e.counted(r.call) {
				cause.Count = cause.Count + 1
				cause.Tokens = cause.Tokens + size
				cause.Details.add(Detail{Name: r.name, Count: 1, Tokens: size})
			}
			e.mark(DuplicatedPrompt, r.call, size*int64(n+1), func() string {
				return fmt.Sprintf("copy %d of the same %s enters the context (%s)", n+2, tokens(size), r.name)
			})
		}
	}
	if cause.Count == 0 {
		return nil, plan
	}
	return &cause, plan
}

// findRepeats lists the repeats of each block within each context.
func (e *Examiner) findRepeats() (groups [][]repeat) {
	held, groupOf := e.held, map[block]int{}
	clear(held)
	e.eachInput(spend.StartBytes(largeStart), func(call int, input *spend.Input, name string, fresh bool) {
		if fresh {
			clear(held)
			clear(groupOf)
		}
		// The shortest large start names the group, and the longest known one is the copy.
		var group block
		var copied int64
		see := func(b block) {
			if group.bytes == 0 {
				group = b
			}
			if held[b] {
				copied = b.bytes
			}
		}
		for i := largeStart; i < len(input.Starts); i++ {
			see(block{spend.Hash(input.Starts[i]), spend.StartBytes(i)})
		}
		see(block{input.Hash, input.Bytes})
		for i := largeStart; i < len(input.Starts); i++ {
			held[block{spend.Hash(input.Starts[i]), spend.StartBytes(i)}] = true
		}
		held[block{input.Hash, input.Bytes}] = true
		if copied == 0 || input.Hash == 0 {
			return
		}
		if _, known := groupOf[group]; !known {
			groupOf[group] = len(groups)
			groups = append(groups, nil)
		}
		groups[groupOf[group]] = append(groups[groupOf[group]], repeat{call, copied, name})
	})
	return groups
}

// eachInput visits the inputs of at least a size, each with the name of where it
// came from. fresh says that the context was replaced since the visit before.
func (e *Examiner) eachInput(minBytes int64, visit func(call int, input *spend.Input, name string, fresh bool)) {
	tools := e.toolOf
	clear(tools)
	for _, step := range e.steps {
		if step.Result != nil && step.Result.Bytes >= minBytes {
			tools[step.Result] = step.Name
		}
	}
	fresh := false
	for i := range e.run.Calls {
		c := &e.run.Calls[i]
		fresh = fresh || c.Fresh
		for j := range c.Shape.Inputs {
			input := &c.Shape.Inputs[j]
			if !c.Turn || input.Bytes < minBytes {
				continue
			}
			name, known := tools[input]
			if !known {
				name = [...]string{spend.Person: inMessage, spend.Harness: "the client's context", spend.Tool: "a tool"}[min(input.Author, spend.Tool)]
			}
			visit(i, input, name, fresh)
			fresh = false
		}
	}
}

func describeDuplicates(f *Finding, cases []runCause, _ []*Profile) {
	copies, size := totals(cases)
	f.Basis = Estimated
	f.Summary = fmt.Sprintf("A block of about %s was sent again to a context that already held it, %s in %s.",
		tokens(size/copies), several(copies, "time"), several(len(cases), "run"))
	f.Assumptions = fmt.Sprintf("Only the first copy is sent. Sizes are taken at %d bytes a token.", replay.BytesPerToken)
	const again = ", and have the agent refer to what it has read in place of fetching it again."
	f.Cure = cures{
		claudeCode: "Put standing instructions in CLAUDE.md, not in each message or hook" + again,
		codex:      "Put standing instructions in AGENTS.md, not in each message" + again,
		geminiCLI:  "Put standing instructions in GEMINI.md, not in each message" + again,
		author:     "Send standing text once, in the system prompt, and leave it out of the messages that you add to the history.",
	}.fitting(cases)
}
