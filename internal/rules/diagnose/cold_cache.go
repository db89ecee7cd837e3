package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// ColdCache is a prompt prefix that is paid for again instead of being read from the cache.
const ColdCache Kind = "cold-cache"

var coldCacheRule = rule{
	kind:     ColdCache,
	title:    "A prefix is paid for again, not read from the cache",
	find:     findColdCache,
	describe: describeColdCache,
}

// The reasons for a cache miss. A provider may also give a reason of its own.
const (
	neverCached   = "never cached"
	expiredShort  = "expired within the hour"
	expiredLong   = "expired after an hour or more"
	modelChanged  = "model changed"
	prefixChanged = "the prefix changed" // covers all of a provider's "... changed" reasons
	unexplained   = "cause unknown"
)

// minUncachedTurns is how many growing prompts a run without a cache needs. With
// fewer, they may grow by chance and not be one conversation.
const minUncachedTurns = 5

// LifetimeCosts is how much more a run's calls would cost with each lifetime of the
// cache. It is negative for a saving. Both are zero if the provider offers no choice.
type LifetimeCosts struct{ Short, Long spend.Money }

func (e *Examiner) priceLifetimes() LifetimeCosts {
	hasChoice := func(c replay.Call) bool {
		return c.Turn && c.Usage.CacheWrite() > 0 && c.Rates.CacheWrite1h > c.Rates.CacheWrite5m
	}
	if !slices.ContainsFunc(e.run.Calls, hasChoice) {
		return LifetimeCosts{}
	}
	return LifetimeCosts{
		Short: -e.saving(replay.Plan{Lifetime: replay.ShortCache}),
		Long:  -e.saving(replay.Plan{Lifetime: replay.LongCache}),
	}
}

// findColdCache reads each missed prefix from the cache. Count is the number of misses,
// and Tokens is the tokens that they paid for again.
func findColdCache(e *Examiner) (*Cause, replay.Plan) {
	var plan replay.Plan
	var cause Cause
	for i := range e.run.Calls {
		c := &e.run.Calls[i]
		// Turning the cache on would not help a call that comes after the cache's lifetime.
		if c.Missed == 0 || !e.run.UsesCache && c.Expired() {
			continue
		}
		reason := e.missReason(c)
		if reason == expiredShort && e.lifetimes.Long < 0 {
			plan.Lifetime = replay.LongCache // this prevents the miss, but its writes cost more
		}
		e.edit(&plan, i).Warm = true
		if e.counted(i) {
			cause.Count++
			cause.Tokens += c.Missed
			extraCost := spend.Money(float64(c.Missed) * max(c.UncachedRate-c.CacheReadRate, 0))
			cause.Details.add(Detail{Name: reason, Count: 1, Tokens: c.Missed, Cost: extraCost})
		}
		e.mark(i, c.Missed, func() string {
			if reason == expiredShort || reason == expiredLong {
				return fmt.Sprintf("%s are paid for again: the cache expired in a pause of %s", tokens(c.Missed), duration(c.Gap))
			}
			return fmt.Sprintf("%s are paid for again: %s", tokens(c.Missed), reason)
		})
	}
	if cause.Count == 0 || !e.run.UsesCache && cause.Count < minUncachedTurns {
		return nil, plan
	}
	// Without a cache, nothing proves that the prompts began alike.
	cause.Estimated = !e.run.UsesCache
	return &cause, plan
}

func (e *Examiner) missReason(c *replay.Call) string {
	switch {
	case !e.run.UsesCache:
		return neverCached
	case c.Gap > replay.LongCache:
		return expiredLong
	case c.Invalidated():
		return strings.ReplaceAll(c.Shape.CacheMiss, "_", " ")
	case c.Labels[spend.Model] != e.run.Calls[c.Previous].Labels[spend.Model]:
		return modelChanged
	case c.Expired():
		return expiredShort
	}
	return unexplained
}

func describeColdCache(f *Finding, cases []runCause, all []*runSummary) {
	misses, size := totals(cases)
	var classes Details
	for _, detail := range f.Details {
		classes.add(Detail{Name: missClass(detail.Name), Cost: detail.Cost})
	}
	classes.sort()
	reason := classes[0].Name
	f.Summary = fmt.Sprintf("%s in %s paid again for a prefix of %s on average. The most expensive reason: %s.",
		english.Count(misses, "call"), english.Count(len(cases), "run"), tokens(size/misses), reason)
	f.Assumptions = "Each such prefix is read from the cache. " +
		"Where a run is cheaper with the one-hour cache, it pays for that. A compaction does not count as a miss."
	var alike []runCause // the misses with that reason, which decide whose client's cure is shown
	for _, c := range cases {
		for _, detail := range c.Details {
			if missClass(detail.Name) == reason {
				alike = append(alike, runCause{&Cause{Saving: detail.Cost}, c.run})
			}
		}
	}
	f.Cure = missCure(reason, topClient(alike)) + lifetimeAdvice(all)
}

// missClass gives one name to all the reasons that have the same cure.
func missClass(reason string) string {
	if reason != modelChanged && strings.HasSuffix(reason, " changed") {
		return prefixChanged
	}
	return reason
}

// missCure returns the cure for a reason. A coding agent's user cannot change its
// prompt, and so gets other advice than the author of a custom agent.
func missCure(reason, client string) string {
	isCodingAgent := spend.IsCodingClient(client)
	switch {
	case reason == neverCached:
		return "Turn prompt caching on, and put what never changes at the front of the prompt."
	case reason == expiredShort:
		return "Keep the pauses between calls shorter than the cache's life."
	case reason == expiredLong:
		return "No cache outlives such a pause. " +
			cmp.Or(curesByClient[client].LongPause, "Resume from a summary, and not from the whole history.")
	case reason == modelChanged:
		return "Each model has its own cache. Choose the model when a run begins, and give side tasks to subagents."
	case reason == unexplained && isCodingAgent:
		return "The provider lost the prefix, and the log shows no cause. Compact sooner, so that each miss costs less."
	case reason == unexplained:
		return "Check that the prompt begins the same, byte for byte, on every call, " +
			"and that a run's calls share one cache key and one account."
	case isCodingAgent:
		return "Settle the model, the MCP servers and the instructions before a session begins: " +
			"a change to any of them rewrites all that follows."
	}
	return "Keep the tools, the system prompt and earlier messages the same, byte for byte, " +
		"and add what changes at the end."
}

// lifetimeAdvice says which cache lifetime is cheaper. It adds up all runs, since a setting applies to all.
func lifetimeAdvice(all []*runSummary) string {
	var sum LifetimeCosts
	var byClient Details
	for _, p := range all {
		if p.Lifetimes != (LifetimeCosts{}) {
			sum.Short += p.Lifetimes.Short
			sum.Long += p.Lifetimes.Long
			byClient.add(Detail{Name: p.Client, Cost: p.Cost})
		}
	}
	byClient.sort()
	least := min(sum.Short, sum.Long)
	switch {
	case sum == LifetimeCosts{}:
		return ""
	case least > -spend.Cent:
		return fmt.Sprintf(" Keep the cache's lifetime as it is: five minutes throughout would add %s, and one hour %s.",
			max(sum.Short, 0), max(sum.Long, 0))
	case sum.Long < sum.Short:
		return fmt.Sprintf(" The one-hour cache would be cheaper, by %s: %s.", -least, setLifetime(byClient[0].Name, "1h"))
	default:
		return fmt.Sprintf(" The five-minute cache would be cheaper, by %s: %s.", -least, setLifetime(byClient[0].Name, "5m"))
	}
}

// setLifetime says how to choose a cache's lifetime in a client.
func setLifetime(client, ttl string) string {
	how := cmp.Or(curesByClient[client].CacheLifetime, `give cache_control a ttl of "{ttl}"`)
	return strings.ReplaceAll(how, "{ttl}", ttl)
}
