package replay

import (
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// A program's run may hold calls that are no part of its conversation, such as
// an embedding or a model that one of its tools asks. No label says so. They
// must not be taken for turns, or each would seem to replace the history.

// maxAsides is the most calls in a row after which a conversation is looked for again.
const maxAsides = 32

// markAsides takes the calls that are no part of the conversation out of its turns.
func (r *Run) markAsides() {
	var turns []*Call
	for i := range r.Calls {
		c := &r.Calls[i]
		if !c.Turn || CodingClient(c.Run.Client) {
			continue
		}
		if c.Usage.Output == 0 && strings.Contains(c.Labels[spend.Model], "embed") {
			c.Turn, c.Aside = false, true
			continue
		}
		kept := resumedAfter(turns, c)
		for _, aside := range turns[kept:] {
			aside.Turn, aside.Aside = false, true
		}
		turns = append(turns[:kept], c)
	}
}

// resumedAfter returns how many of the turns so far lead up to the next one.
// That is all of them, unless it goes on from an earlier turn than the last.
func resumedAfter(turns []*Call, next *Call) int {
	n := len(turns)
	if n < 2 || answers(next, turns[n-1]) {
		return n
	}
	last := turns[n-1]
	shrinks := next.Usage.Prompt() < last.Usage.Prompt()
	mayReadLast := sameModel(next, last) && !shrinks && next.Usage.CacheRead <= last.Usage.Tokens()
	for i := n - 2; i >= max(n-1-maxAsides, 0); i-- {
		turn, after := turns[i], turns[i+1]
		resumes := answers(next, turn) || readsPromptOf(next, turn) && !mayReadLast
		if !resumes || next.Usage.Prompt() < turn.Usage.Prompt() {
			continue
		}
		left := !answers(after, turn) && !readsPromptOf(after, turn)
		if left && (shrinks || after.Usage.Prompt() < turn.Usage.Prompt()) {
			return i + 1
		}
		break
	}
	return n
}

// answers reports whether a call carries the result of a tool that an earlier one asked for.
func answers(c, earlier *Call) bool {
	if len(earlier.Shape.Uses) == 0 {
		return false
	}
	use := earlier.Shape.Uses[0].ID
	return use != 0 && slices.ContainsFunc(c.Shape.Inputs, func(in spend.Input) bool { return in.Author == spend.Tool && in.Use == use })
}

// readsPromptOf reports whether the cache served a call most of an earlier one's prompt.
func readsPromptOf(c, earlier *Call) bool {
	return sameModel(c, earlier) && float64(c.Usage.CacheRead) >= keptShare*float64(earlier.Usage.Prompt())
}

func sameModel(a, b *Call) bool { return a.Labels[spend.Model] == b.Labels[spend.Model] }
