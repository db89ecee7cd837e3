// Package replay prices a run's calls again as they would have been under other
// choices, with the provider's cache in the model.
package replay

import (
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// BytesPerToken turns a size into tokens. Code and JSON take more tokens than
// this says, so a saving that rests on it errs low.
const BytesPerToken = 4

// The lifetimes of a cached prefix.
const (
	ShortCache = 5 * time.Minute
	LongCache  = time.Hour
)

const (
	// minCacheable is the shortest prefix that providers cache.
	minCacheable = 1024
	// A prompt that keeps less than keptShare of the one before has a new
	// history. Dropped reasoning and cleared results shrink it by less.
	keptShare = 0.7
	// A call that pays again for less than missShare of its prefix has only met
	// the edge of a cached block.
	missShare = 0.1
	// Where only sizes can show a conversation, most of its prompts are longer than
	// the one before and hardly any a little shorter, over more steps than chance gives.
	growingShare, shrinkingShare = 0.75, 0.1
	minGrowingSteps              = 4
	// No provider's long-context rate begins below this many tokens.
	shortContext = 100_000
)

// Run is one run's calls, with what each prompt was made of.
type Run struct {
	Calls []Call
	// Startup is the tokens sent before the first word, or zero if unknown.
	Startup int64
	// Shaped says that the source tells of messages and tools, so that a call
	// with none in its shape had none.
	Shaped bool
	// Cached says that some call read or wrote the cache.
	Cached bool

	book *price.Book
}

// Call is a call in its place in the conversation. Its prompt is the start-up
// prompt, then history, then new tokens, and the cache serves it from the front.
type Call struct {
	*spend.Call
	// Rates is set if Rated is.
	Rates price.Rates
	Rated bool
	// Aside says that a program made the call beside its conversation.
	Aside bool
	// Turn tells the conversation's own calls from side calls, fees and totals.
	// The fields below are set for turns alone.
	Turn bool
	// Fresh says that the call shares no history with the turn before it.
	Fresh bool
	// Startup and Carried are the lengths of two prefixes: the start-up prompt,
	// and all that an earlier turn had sent. New is what lies beyond both.
	Startup, Carried, New int64
	// Missed is the part of Carried that the cache did not serve.
	Missed int64
	// Gap is the time since the turn before, and Lifetime how long the cache
	// kept what that one sent.
	Gap, Lifetime time.Duration
	// Previous is the index of the turn before, or -1.
	Previous int

	// PaidToken and ReadToken are the nano-dollars that the call paid for a token
	// of its prompt that the cache did not serve, and for one that it did.
	PaidToken, ReadToken float64

	billed float64 // the call's cost over that of its usage at Rates, or zero
	tiered bool    // a shorter prompt would have other rates
}

// Fork is how a run began, if it began with another's history.
type Fork struct {
	// Startup is that of the run's origin, or zero if unknown. The fork's own
	// first prompt does not show where its history begins.
	Startup int64
}

// Load lays out a run's calls, which are in order of time. fork is nil for a run
// that began empty. The memory of the run loaded before is used again.
func (r *Run) Load(book *price.Book, calls []*spend.Call, fork *Fork) {
	*r = Run{Calls: r.Calls[:0], book: book}
	if fork != nil {
		r.Startup = fork.Startup
	}
	for i, call := range calls {
		r.Calls = append(r.Calls, Call{Call: call})
		c := &r.Calls[i]
		c.rate(book)
		c.Turn = c.Kind == spend.Single && c.Usage.Prompt() > 0 && !c.Side() && !c.Hidden()
	}
	r.markAsides()
	previous := -1
	for i := range r.Calls {
		c := &r.Calls[i]
		c.Previous = previous
		if !c.Turn {
			continue
		}
		r.Shaped = r.Shaped || len(c.Shape.Inputs) > 0 || len(c.Shape.Uses) > 0
		r.Cached = r.Cached || c.Usage.Prompt() > c.Usage.Input
		previous = i
	}
	r.link(r.converses(), fork != nil)
}

// converses tells a conversation from requests that merely share a run, and so
// have no history that a cache could have served.
func (r *Run) converses() bool {
	var steps, growing, shrinking float64
	for i := range r.Calls {
		c := &r.Calls[i]
		if !c.Turn || c.Previous < 0 {
			continue
		}
		previous := &r.Calls[c.Previous]
		prompt := float64(c.Usage.Prompt())
		before := float64(previous.Usage.Prompt())
		answersTool := len(previous.Shape.Uses) > 0
		readsAll := float64(c.Usage.CacheRead) >= (1-missShare)*before
		if answersTool || readsAll || c.Invalidated() || CodingClient(c.Run.Client) {
			return true
		}
		steps++
		if prompt > before {
			growing++
		} else if prompt >= keptShare*before {
			shrinking++
		}
	}
	return steps >= minGrowingSteps && growing >= growingShare*steps && shrinking <= shrinkingShare*steps
}

// CodingClient reports whether a client puts its own prompts together, as one
// conversation that its user can configure but not rewrite.
func CodingClient(client string) bool { return spend.IsCodingClient(client) }

func (c *Call) rate(book *price.Book) {
	u := &c.Usage
	c.Rates, c.Rated = book.Rates(&c.Sighting)
	if listed := c.Rates.Cost(*u); listed > 0 {
		c.billed = float64(c.Cost) / float64(listed)
	}
	unread := spend.Usage{Input: u.Input, CacheWrite5m: u.CacheWrite5m, CacheWrite1h: u.CacheWrite1h}
	c.PaidToken, c.ReadToken = c.CostOf(unread)/float64(max(unread.Prompt(), 1)), c.CostOf(spend.Usage{CacheRead: 1})
}

func (r *Run) link(converses, inherited bool) {
	lifetime := ShortCache
	for i := range r.Calls {
		c := &r.Calls[i]
		if !c.Turn {
			continue
		}
		prompt := c.Usage.Prompt()
		c.Fresh, c.Lifetime = true, lifetime
		if c.Previous >= 0 {
			r.follow(c, &r.Calls[c.Previous], converses)
		} else if !inherited {
			r.Startup = r.opening(c, converses)
		}
		c.Startup = min(r.Startup, prompt)
		if !converses && !inherited {
			c.Startup = max(c.Startup, c.Usage.CacheRead)
		}
		c.New = prompt - max(c.Startup, c.Carried)
		if c.Usage.CacheWrite1h > c.Usage.CacheWrite5m {
			lifetime = LongCache
		} else if c.Usage.CacheWrite5m > 0 {
			lifetime = ShortCache
		}
	}
}

// opening returns how much of the first prompt came before the first word.
func (r *Run) opening(c *Call, converses bool) int64 {
	// Before a summary, or with no sizes, only the cache shows what others sent too.
	if c.Shape.Compacted || !r.Shaped && !converses {
		return c.Usage.CacheRead
	}
	var asked int64
	for i := range c.Shape.Inputs {
		if input := &c.Shape.Inputs[i]; input.Author != spend.Harness {
			asked += input.Bytes
		}
	}
	if asked == 0 && len(c.Shape.Inputs) > 0 { // a subagent's task comes from its parent
		asked = c.Shape.Inputs[0].Bytes
	}
	return max(c.Usage.Prompt()-asked/BytesPerToken, 0)
}

func (r *Run) follow(c, previous *Call, converses bool) {
	prompt := c.Usage.Prompt()
	before := previous.Usage.Prompt()
	c.Gap = c.At.Sub(previous.At)
	c.Fresh = !converses || c.Shape.Compacted || float64(prompt) < keptShare*float64(before)
	if c.Fresh {
		return
	}
	c.Carried = min(prompt, before)
	missed := c.Carried - c.Usage.CacheRead
	stated := c.Lacks()&spend.LacksCacheRead == 0 || c.Quality == spend.Final // a span may not say what was read
	if stated && missed >= minCacheable && (float64(missed) >= missShare*float64(c.Carried) || c.Shape.CacheMiss != "") {
		c.Missed = missed
	}
	if prompt > shortContext && c.Rated {
		c.tiered = previous.tiered
		if before <= shortContext || c.Rates != previous.Rates {
			short, _ := r.rates(c, "", spend.Usage{Input: 1})
			c.tiered = short.Input != c.Rates.Input
		}
	}
}

// rates returns those of a call with other usage, on another model if one is named.
func (r *Run) rates(c *Call, model string, usage spend.Usage) (price.Rates, bool) {
	changed := c.Sighting
	changed.Usage = usage
	if model != "" {
		changed.Labels[spend.Model], changed.Service.Fast = model, false
	}
	return r.book.Rates(&changed)
}

// Expired reports whether the cache had run out before the call.
func (c *Call) Expired() bool { return c.Gap > c.Lifetime }

// Invalidated reports whether the provider says that the prefix itself changed.
func (c *Call) Invalidated() bool { return strings.HasSuffix(c.Shape.CacheMiss, "_changed") }

// CostOf returns the nano-dollars that the call paid for a part of its usage, or
// zero if it has no rates. It is for sharing out a cost, so a float will do.
func (c *Call) CostOf(part spend.Usage) float64 {
	r := &c.Rates
	if part.Detail != "" {
		return c.billed * float64(r.Cost(part))
	}
	at := func(count int64, rate spend.Money) float64 { return float64(count) * float64(rate) }
	tokens := at(part.Input, r.Input) + at(part.CacheRead, r.CacheRead) + at(part.Output, r.Output) +
		at(part.CacheWrite5m, r.CacheWrite5m) + at(part.CacheWrite1h, r.CacheWrite1h)
	return c.billed * (tokens*1e-6 + at(part.WebSearches, r.WebSearches)*1e-3 + at(part.Images, r.Image))
}
