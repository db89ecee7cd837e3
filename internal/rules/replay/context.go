package replay

import (
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/spend"
)

// TrimContext adds to edits what the gateway would have taken out of each call,
// under the rule that ruleOf gives it, or nil. It takes the gateway's own steps,
// over the sizes that the calls' shapes keep.
func (r *Run) TrimContext(edits []Edit, ruleOf func(call int) *policy.Context) {
	var trimmer *policy.Trimmer
	var turn policy.Turn // the latest, whose answer's size shows only in the next prompt
	var turns int
	copies := copyFinder{starts: map[uint32]bool{}}
	for i := range r.Calls {
		c := &r.Calls[i]
		if !c.Turn {
			continue
		}
		rule := ruleOf(i)
		if rule == nil {
			trimmer = nil
			continue
		}
		if rule.DropRepeatedSystem {
			edits[i].Cut = min(copies.in(c)/BytesPerToken, c.New)
		}
		added := (c.New - edits[i].Cut) * BytesPerToken
		if trimmer == nil || c.Fresh || trimmer.Context != rule {
			trimmer = &policy.Trimmer{Context: rule, Caching: r.caching(c), Startup: c.Startup * BytesPerToken}
			turns = 0
		} else {
			previous := &r.Calls[c.Previous]
			answer := min(previous.Usage.Output*BytesPerToken, max(added-inputBytes(c, false), 0))
			turn.Bytes = turn.Bytes + answer
			turn.Asks = len(previous.Shape.Uses) > 0
			added = added - answer
			trimmer.Answer(turn)
			turns++
		}

		turn = policy.Turn{Bytes: added, Maskable: min(inputBytes(c, true), added)}
		for j := range c.Shape.Inputs {
			turn.Answers = turn.Answers || c.Shape.Inputs[j].Author == spend.Tool
		}
		if before := trimmer.Cut; trimmer.Ask(turn.Answers) {
			edits[i].Trim = (trimmer.Kept(before, turns) - trimmer.Kept(trimmer.Cut, turns)) / BytesPerToken
			edits[i].Intact = trimmer.Survives(before, trimmer.Cut) / BytesPerToken
		}
	}
}

// inputBytes returns the size of a call's new messages, or what masking would save of it.
func inputBytes(c *Call, maskable bool) (size int64) {
	for i := range c.Shape.Inputs {
		if input := &c.Shape.Inputs[i]; !maskable {
			size += input.Bytes
		} else if input.Author == spend.Tool {
			size += max(input.Bytes-int64(len(policy.Mask)), 0)
		}
	}
	return size
}

func (r *Run) caching(c *Call) policy.Caching {
	switch marks := c.Labels[spend.Provider] == "aws" || strings.Contains(c.Labels[spend.Model], "claude"); {
	case !marks:
		return policy.Automatic
	case r.Cached:
		return policy.Marked
	}
	return policy.Uncached
}

// copyFinder guesses at copies of the system prompt, whose hash is not kept:
// messages that are as long as it, and that start as an earlier one did.
type copyFinder struct {
	systemBytes int64
	starts      map[uint32]bool
}

func (f *copyFinder) in(c *Call) (size int64) {
	if c.Shape.Startup != nil {
		f.systemBytes = c.Shape.Startup.SystemBytes
	}
	for i := range c.Shape.Inputs {
		if input := &c.Shape.Inputs[i]; input.Author != spend.Tool && input.Bytes >= f.systemBytes && len(input.Starts) > 0 {
			if f.starts[input.Starts[0]] {
				size += f.systemBytes
			}
			f.starts[input.Starts[0]] = true
		}
	}
	return size
}
