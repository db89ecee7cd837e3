package replay

import (
	"cmp"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Plan is what is done differently. The zero Plan changes nothing.
type Plan struct {
	// Edits is nil, or has an edit for each of the run's calls.
	Edits []Edit
	// StartupCut is the tokens taken out of the start-up prompt.
	StartupCut int64
	Compaction Compaction
	// Lifetime, if set, is that of every write to the cache.
	Lifetime time.Duration
}

// Edit is what is done differently at one call.
type Edit struct {
	// Cut is how many of the call's new tokens never enter the context.
	Cut int64
	// Model, if set, answers in place of the call's own, in as many tokens.
	Model string
	// Drop leaves the call unmade, and its new tokens out of the context. With
	// Wait its time passes all the same, and the cache may run out.
	Drop, Wait bool
	// Warm reads from the cache the prefix that the call paid for again.
	Warm bool
	// Cold finds nothing in the cache.
	Cold bool
	// Trim is how many tokens leave the history before the call. Of what is left
	// of it, the cache then serves only the first Intact.
	Trim, Intact int64
}

// Compaction replaces a history that has passed Limit tokens by Keep tokens, of
// which Summary are written by a call of their own. A zero Limit never does.
type Compaction struct {
	Limit, Keep, Summary int64
}

// Add makes p do all that other does too. Where both cut the same call's tokens
// the greater cut holds, since they may be the same tokens.
func (p *Plan) Add(other Plan) {
	if p.Edits == nil && other.Edits != nil {
		p.Edits = make([]Edit, len(other.Edits))
	}
	for i := range other.Edits {
		a, b := &p.Edits[i], &other.Edits[i]
		*a = Edit{
			max(a.Cut, b.Cut), cmp.Or(a.Model, b.Model), a.Drop || b.Drop, a.Wait || b.Wait, a.Warm || b.Warm,
			a.Cold || b.Cold, max(a.Trim, b.Trim), max(a.Intact, b.Intact),
		}
	}
	p.StartupCut = max(p.StartupCut, other.StartupCut)
	p.Compaction, p.Lifetime = cmp.Or(p.Compaction, other.Compaction), cmp.Or(p.Lifetime, other.Lifetime)
}

// Replay yields the index of each call whose cost the plan changes, and what it
// would have cost. That may be more than it did, and is never below zero. A call
// that was billed otherwise than its rates say changes in proportion.
func (r *Run) Replay(plan Plan, yield func(call int, cost spend.Money)) {
	r.play(plan, func(i int, o Outcome) {
		if o.Cost != r.Calls[i].Cost {
			yield(i, o.Cost)
		}
	})
}

// Outcome is what a call would have come to.
type Outcome struct {
	Cost   spend.Money
	Prompt int64
}

// Outcomes returns that of each call under a plan.
func (r *Run) Outcomes(plan Plan) []Outcome {
	all := make([]Outcome, len(r.Calls))
	for i := range r.Calls {
		all[i] = Outcome{r.Calls[i].Cost, r.Calls[i].Usage.Prompt()}
	}
	r.play(plan, func(i int, o Outcome) { all[i] = o })
	return all
}

// play yields the calls that the plan may change.
func (r *Run) play(plan Plan, yield func(call int, o Outcome)) {
	p := player{run: r, plan: plan}
	for i := range r.Calls {
		c, edit := &r.Calls[i], p.edit(i)
		if edit == (Edit{}) && p.absent == 0 && p.idle == 0 && plan.StartupCut == 0 && plan.Lifetime == 0 &&
			(plan.Compaction.Limit == 0 || c.Carried-c.Startup <= plan.Compaction.Limit) {
			continue // as most calls of most replays do
		}
		usage, summary := c.Usage, spend.Usage{}
		if c.Turn {
			usage, summary = p.turn(c, &edit)
		}
		cost := c.Cost
		if edit.Drop {
			cost = 0
		} else if usage != c.Usage || edit.Model != "" || summary.Output > 0 {
			cost = r.cost(c, edit.Model, usage, summary)
		}
		yield(i, Outcome{cost, usage.Prompt()})
	}
}

// edit returns the plan's edit of a call. Each model has a cache of its own, so
// a conversation that the plan moves to another in midstream loses it.
func (p *player) edit(call int) (edit Edit) {
	if p.plan.Edits == nil {
		return edit
	}
	edit, c := p.plan.Edits[call], &p.run.Calls[call]
	if !c.Turn || c.Fresh || !p.run.Cached {
		return edit
	}
	own := c.Labels[spend.Model]
	before := p.run.Calls[c.Previous].Labels[spend.Model]
	switch moved := cmp.Or(edit.Model, own) != cmp.Or(p.plan.Edits[c.Previous].Model, before); {
	case moved && own == before:
		edit.Cold = true
	case !moved && own != before && !c.Expired():
		edit.Warm = true
	}
	return edit
}

func (r *Run) cost(c *Call, model string, usage, summary spend.Usage) spend.Money {
	rates, rated := c.Rates, c.billed > 0
	if rated && (model != "" || c.tiered) {
		rates, rated = r.rates(c, model, usage)
	}
	if !rated {
		return c.Cost
	}
	cost := rates.Cost(usage.Plus(summary))
	if c.billed != 1 {
		cost = spend.Money(float64(cost) * c.billed)
	}
	return cost
}

// player is a replay under way.
type player struct {
	run  *Run
	plan Plan
	// absent is the tokens of the real history that the replayed one lacks.
	absent int64
	// idle is the time for which dropped calls have left the cache unread.
	idle time.Duration
}

// turn returns a turn's usage, and that of any summary written before it.
func (p *player) turn(c *Call, edit *Edit) (usage, summary spend.Usage) {
	history := max(c.Carried-c.Startup, 0)
	if c.Fresh {
		p.absent = 0
	} else if before := p.run.Calls[c.Previous].Usage.Prompt(); before > c.Carried {
		// The client cleared part of the history, perhaps the very part that was cut.
		p.absent = max(p.absent-(before-c.Carried), 0)
	}
	p.absent = min(p.absent, history)
	if edit.Drop {
		p.absent += c.New
		if edit.Wait {
			p.idle += c.Gap
		}
		return usage, summary
	}

	startupCut := min(p.plan.StartupCut, c.Startup)
	read := p.cached(c, edit)
	startupRead := min(read, c.Startup-startupCut)
	read = max(read-startupCut-p.absent, startupRead)
	if edit.Trim > 0 {
		p.absent = min(p.absent+edit.Trim, history)
		read = min(read, startupRead+edit.Intact)
	}
	if rule := p.plan.Compaction; rule.Limit > 0 && history-p.absent > max(rule.Limit, rule.Keep) {
		// The summary reads the old context, and what is kept is written anew.
		summary = spend.Usage{CacheRead: read, Input: max(c.Carried-startupCut-p.absent-read, 0), Output: rule.Summary}
		p.absent = history - rule.Keep
		read = startupRead
	}
	p.absent += min(max(edit.Cut, 0), c.New)
	p.idle = 0
	return p.fill(c, c.Usage.Prompt()-startupCut-p.absent, read), summary
}

// cached returns how much of the real prompt the cache would have held.
func (p *player) cached(c *Call, edit *Edit) int64 {
	read := c.Usage.CacheRead
	lifetime := cmp.Or(p.plan.Lifetime, c.Lifetime)
	switch expires := c.Gap+p.idle > lifetime; {
	case edit.Cold:
		return 0
	case edit.Warm && p.idle == 0:
		return read + c.Missed
	case expires && !c.Expired():
		return 0
	case !expires && c.Expired() && !c.Invalidated():
		return read + c.Missed
	}
	return read
}

// fill returns a call's usage with another prompt. What is not read is paid for
// in the proportions in which the call paid.
func (p *player) fill(c *Call, prompt, read int64) spend.Usage {
	u := c.Usage
	read = min(read, prompt)
	paid := prompt - read
	was := u.Input + u.CacheWrite()
	if paid != was {
		share := float64(paid) / float64(max(was, 1))
		u.CacheWrite5m = int64(float64(u.CacheWrite5m) * share)
		u.CacheWrite1h = int64(float64(u.CacheWrite1h) * share)
		u.Input = paid - u.CacheWrite()
	}
	if read > 0 && !p.run.Cached && c.Rates.CacheWrite5m > c.Rates.Input {
		u.Input, u.CacheWrite5m = 0, paid // what is to be read must first be written
	}
	u.CacheRead = read
	switch p.plan.Lifetime {
	case ShortCache:
		u.CacheWrite5m = u.CacheWrite()
		u.CacheWrite1h = 0
	case LongCache:
		u.CacheWrite5m, u.CacheWrite1h = 0, u.CacheWrite()
	}
	return u
}
