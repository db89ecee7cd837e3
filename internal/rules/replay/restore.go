package replay

import (
	"cmp"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Original is a call as it would have been sent without any policy.
type Original struct {
	// Model is the model that the caller asked for, or empty if that model answered.
	Model string
	// Trimmed is the number of tokens that were removed from the prompt.
	Trimmed int64
}

// CostsWithoutPolicies returns what each call would have cost without the policies. The original
// call would have read any cache that a change of model or a trim lost, so the cost
// of that loss counts against the policy.
func (r *Run) CostsWithoutPolicies(originals []Original) []spend.Money {
	p := player{run: r}
	costs := make([]spend.Money, len(r.Calls))
	modelOf := func(i int) string { return cmp.Or(originals[i].Model, r.Calls[i].Labels[spend.Model]) }
	cachesHistory := !r.cachesOnePrefix()
	for i, original := range originals {
		c := &r.Calls[i]
		usage := c.Usage
		// A turn would have read the trimmed tokens from the cache. So would a side call,
		// but no call of an agent that does not cache its history.
		if original.Trimmed > 0 {
			c.Turn = cachesHistory
		}
		if c.Turn && c.Previous >= 0 {
			previous := &r.Calls[c.Previous]
			prompt := usage.Prompt() + original.Trimmed
			before := previous.Usage.Prompt() + originals[c.Previous].Trimmed
			keepsHistory := original.Trimmed > 0 && float64(prompt) >= keptShare*float64(before)
			continues := keepsHistory || !sameModel(c, previous) && !c.Fresh
			read := usage.CacheRead
			if continues && r.UsesCache && !c.Expired() && modelOf(i) == modelOf(c.Previous) {
				read = max(read, before)
			}
			usage = p.resize(c, prompt, read)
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

// cachesOnePrefix reports whether the calls only ever read one fixed prefix from the
// cache. That happens if an agent marks its system prompt for caching and nothing after it.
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
