package replay

import (
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// A custom agent's run may have auxiliary calls, which are not part of its conversation:
// an embedding, for example, or a model call that one of its tools makes. No label marks
// them. If they were taken for turns, each would seem to replace the history.

// maxAuxiliary is the most consecutive auxiliary calls after which the conversation is still recognized.
const maxAuxiliary = 32

// markAuxiliary finds the turns that are auxiliary calls, and changes them to that.
func (r *Run) markAuxiliary() {
	var turns []*Call
	for i := range r.Calls {
		c := &r.Calls[i]
		if !c.Turn || spend.IsCodingClient(c.Run.Client) {
			continue
		}
		if c.Usage.Output == 0 && strings.Contains(c.Labels[spend.Model], "embed") {
			c.Turn = false
			c.Auxiliary = true
			continue
		}
		kept := turnsBefore(turns, c)
		for _, skipped := range turns[kept:] {
			skipped.Turn = false
			skipped.Auxiliary = true
		}
		turns = append(turns[:kept], c)
	}
}

// turnsBefore returns how many of the turns so far lead up to next. That is all of
// them, unless next continues from an earlier turn than the last.
func turnsBefore(turns []*Call, next *Call) int {
	n := len(turns)
	if n < 2 || hasResultFor(next, turns[n-1]) {
		return n
	}
	last := turns[n-1]
	shrinks := next.Usage.Prompt() < last.Usage.Prompt()
	mayReadLast := sameModel(next, last) && !shrinks && next.Usage.CacheRead <= last.Usage.Tokens()
	for i := n - 2; i >= max(n-1-maxAuxiliary, 0); i-- {
		turn := turns[i]
		continues := hasResultFor(next, turn) || readsPromptOf(next, turn) && !mayReadLast
		if !continues || next.Usage.Prompt() < turn.Usage.Prompt() {
			continue
		}
		after := turns[i+1]
		unrelated := !hasResultFor(after, turn) && !readsPromptOf(after, turn)
		if unrelated && (shrinks || after.Usage.Prompt() < turn.Usage.Prompt()) {
			return i + 1
		}
		break
	}
	return n
}

// hasResultFor reports whether a call's input has the result of a tool that an earlier call requested.
func hasResultFor(c, earlier *Call) bool {
	if len(earlier.Shape.Uses) == 0 {
		return false
	}
	use := earlier.Shape.Uses[0].ID
	isResult := func(in spend.Input) bool { return in.Author == spend.Tool && in.Use == use }
	return use != 0 && slices.ContainsFunc(c.Shape.Inputs, isResult)
}

// readsPromptOf reports whether a call read most of an earlier call's prompt from the cache.
func readsPromptOf(c, earlier *Call) bool {
	return sameModel(c, earlier) && float64(c.Usage.CacheRead) >= keptShare*float64(earlier.Usage.Prompt())
}

func sameModel(a, b *Call) bool { return a.Labels[spend.Model] == b.Labels[spend.Model] }
