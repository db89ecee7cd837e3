package replay

import (
	"cmp"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Original is a call as it would have been sent with no policy in its way.
type Original struct {
	// Model is empty, and Trimmed zero, where those did not change.
	Model string
	// Trimmed is the tokens that were taken out of the prompt.
	Trimmed int64
}

// Restore returns what each call would have cost as its original. A cache that
// was lost to a change of model or to a step of trimming would have been read,
// so what that loss cost counts against the policy.
func (r *Run) Restore(originals []Original) []spend.Money {
	p := player{run: r}
	costs := make([]spend.Money, len(r.Calls))
	modelOf := func(i int) string { return cmp.Or(originals[i].Model, r.Calls[i].Labels[spend.Model]) }
	carriesOn := !r.cachesOnePrefix()
	for i, original := range originals {
		c, usage := &r.Calls[i], r.Calls[i].Usage
		// As a turn, a call would have read what was trimmed from the cache. That holds
		// for a side call too, and for no call of an agent that leaves its history uncached.
		if original.Trimmed > 0 {
			c.Turn = carriesOn
		}
		if c.Turn && c.Previous >= 0 {
			previous, read := &r.Calls[c.Previous], usage.CacheRead
			prompt := usage.Prompt() + original.Trimmed
			before := previous.Usage.Prompt() + originals[c.Previous].Trimmed
			moved := c.Labels[spend.Model] != previous.Labels[spend.Model]
			continues := original.Trimmed > 0 && float64(prompt) >= keptShare*float64(before) || moved && !c.Fresh
			if continues && r.Cached && !c.Expired() && modelOf(i) == modelOf(c.Previous) {
				read = max(read, before)
			}
			usage = p.fill(c, prompt, read)
		} else {
			usage.Input += original.Trimmed
		}
		costs[i] = c.Cost
		if usage != c.Usage || original.Model != "" {
			costs[i] = r.cost(c, original.Model, usage, spend.Usage{})
		}
	}
	return costs
}

// cachesOnePrefix reports whether all that the calls read from the cache is one
// fixed text, as where an agent marks its system prompt and nothing after it.
func (r *Run) cachesOnePrefix() bool {
	var prefix int64
	for i := range r.Calls {
		read := r.Calls[i].Usage.CacheRead
		prefix = cmp.Or(prefix, read)
		if read != 0 && read != prefix {
			return false
		}
	}
	return prefix > 0
}
