package policy

// What a cache makes of a token, as a share of its plain price.
const (
	readShare, writeShare = 0.1, 1.25
	// paybackTurns is how soon a step must have paid for the cache that it loses.
	paybackTurns = 25
	// minCachedBytes is the shortest prompt that providers cache.
	minCachedBytes = 4096
	// plainStep is the turns between steps where no cache is at stake.
	plainStep = 4
)

// Mask stands in the place of an old result.
const Mask = "[old result removed]"

// Context is how much of a history to send.
type Context struct {
	DropRepeatedSystem bool
	// MaskAfter is the turns whose results stay, and KeepMessages the plain
	// messages that do. Zero keeps all.
	MaskAfter, KeepMessages int
	// Step, if set, is the turns between cuts, whatever they cost.
	Step        int
	CompactJSON bool
	StripFields []string
}

// Caching is how a provider keeps a prompt's prefix.
type Caching uint8

const (
	// Uncached prompts are paid for in full.
	Uncached Caching = iota
	// Marked prefixes are found only where a request ended one, so a change
	// anywhere in the history loses all of it.
	Marked
	// Automatic caches serve a prompt up to its first change.
	Automatic
)

// Turn is what was put to the model, and its answer unless that is yet to come.
type Turn struct {
	// Bytes is its size, of which masking its results would take away Maskable.
	Bytes, Maskable int64
	// Answers says that it has tools' results, and Asks that the model used a tool.
	Answers, Asks bool
}

// Cut says what goes from a history: the results in the turns before Masked, and
// the turns from Opening up to Dropped. The opening states the task, and stays.
type Cut struct{ Masked, Opening, Dropped int }

// Drops reports whether a turn goes.
func (c Cut) Drops(turn int) bool { return turn >= c.Opening && turn < c.Dropped }

// Trimmer follows a conversation, and moves its cut in steps. The cut depends
// on the turns alone, so no state need be kept between requests.
type Trimmer struct {
	*Context
	Caching Caching
	// Startup is the bytes before the history, and Exposed those of them that a
	// step loses from the cache as well.
	Startup, Exposed int64

	Cut
	// bytes and maskable are sums over the turns before each.
	bytes, maskable []int64
	// starts has the latest turn, up to each, that answers no tool. Only there
	// can a history begin without parting a tool call from its result.
	starts []int
	// plain has the turn of each plain message.
	plain []int
	// overdue counts the turns since a step could first have been taken, and
	// waste the bytes that they have read from the cache for the lack of it.
	overdue int
	waste   float64
}

// Ask moves to the next request, which adds a turn, and reports whether the cut
// moved. answers says that the turn brings tools' results.
func (t *Trimmer) Ask(answers bool) (stepped bool) {
	now := len(t.starts)
	if now == 0 {
		t.bytes, t.maskable = []int64{0}, []int64{0}
	}
	if answers && now > 0 {
		t.starts = append(t.starts, t.starts[now-1])
	} else {
		t.starts = append(t.starts, now)
		t.plain = append(t.plain, now)
		if t.Opening == 0 {
			t.Opening, t.Dropped = now, now
		}
	}

	wanted := t.Cut
	if t.MaskAfter > 0 {
		wanted.Masked = max(now+1-t.MaskAfter, 0)
	}
	if n := len(t.plain) - t.KeepMessages; t.KeepMessages > 0 && n > 0 {
		wanted.Dropped = max(t.starts[t.plain[n]], t.Opening)
	}
	gain := t.removed(wanted, now) - t.removed(t.Cut, now)
	if gain <= 0 || !t.due(wanted, now, float64(gain)) {
		return false
	}
	t.Cut, t.overdue, t.waste = wanted, 0, 0
	return true
}

// Answer completes the turn that was asked last.
func (t *Trimmer) Answer(turn Turn) {
	now := len(t.starts) - 1
	t.bytes = append(t.bytes, t.bytes[now]+turn.Bytes)
	t.maskable = append(t.maskable, t.maskable[now]+turn.Maskable)
	if !turn.Asks {
		t.plain = append(t.plain, now)
	}
}

// due weighs a step. Under a cache it waits until carrying the excess has cost
// as much as the step will, which is the spacing that costs least.
func (t *Trimmer) due(wanted Cut, now int, gain float64) bool {
	t.overdue++
	if t.Step > 0 {
		return t.overdue >= t.Step
	}
	if t.Caching == Uncached || t.Startup+t.Kept(t.Cut, now) < minCachedBytes {
		return t.overdue >= plainStep
	}
	lost := float64(t.Exposed+t.Kept(wanted, now)-t.Survives(t.Cut, wanted)) * (writeShare - readShare)
	t.waste += gain * readShare
	return t.waste >= lost && gain*readShare*paybackTurns >= lost
}

// Kept returns the bytes that a cut leaves of the turns before one.
func (t *Trimmer) Kept(c Cut, before int) int64 { return t.bytes[before] - t.removed(c, before) }

func (t *Trimmer) removed(c Cut, before int) int64 {
	masked := min(c.Masked, before)
	opening := min(c.Opening, before)
	dropped := min(c.Dropped, before)
	return t.bytes[dropped] - t.bytes[opening] + t.maskable[min(masked, opening)] + t.maskable[max(masked, dropped)] - t.maskable[dropped]
}

// Survives returns the bytes of history that the cache still serves after a step.
func (t *Trimmer) Survives(from, to Cut) int64 {
	if t.Caching != Automatic {
		return 0
	}
	changed := len(t.bytes) - 1
	if to.Masked > from.Masked {
		changed = from.Masked
	}
	if to.Dropped > max(from.Dropped, to.Opening) {
		changed = min(changed, to.Opening)
	}
	return t.Kept(to, changed)
}
