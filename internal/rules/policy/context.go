package policy

const (
	// readShare and writeShare are the prices of reading a token from the cache and of
	// writing one to it, relative to the input price.
	readShare  = 0.1
	writeShare = 1.25
	// paybackTurns is the most turns that a trim may take to pay for the cache that it loses.
	paybackTurns = 25
	// minCachedBytes is the shortest prompt that providers cache.
	minCachedBytes = 4096
	// uncachedStep is the number of turns between trims if there is no cache to lose.
	uncachedStep = 4
)

// Mask replaces an old tool result.
const Mask = "[old result removed]"

// Context is the part of a policy that says how much of a history to send.
type Context struct {
	DropRepeatedSystem bool
	// MaskAfter is the number of latest turns whose tool results are kept. KeepMessages is the
	// number of latest plain messages (neither tool calls nor results) that are kept. Zero keeps all.
	MaskAfter, KeepMessages int
	// Step, if set, is the number of turns between trims, whatever a trim costs.
	Step        int
	CompactJSON bool
	StripFields []string
}

// Caching is how a provider caches a prompt's prefix.
type Caching uint8

const (
	// Uncached means that every prompt is paid for in full.
	Uncached Caching = iota
	// Marked means that a cached prefix is found only at a point that a request
	// marked, so a change anywhere in the history loses all of it.
	Marked
	// Automatic means that the cache serves a prompt up to its first change.
	Automatic
)

// Turn is the messages that one request added, and the model's answer if it has come.
type Turn struct {
	// Bytes is its size. Maskable is the part of that which masking its tool results would remove.
	Bytes, Maskable int64
	// HasResults says that it has tool results.
	HasResults bool
	// CallsTool says that the model's answer calls a tool.
	CallsTool bool
}

// Cut says what is removed from a history: the tool results in the turns before Masked,
// and the whole turns from Opening up to Dropped. The turns before Opening state the
// task, and are kept.
type Cut struct{ Masked, Opening, Dropped int }

// Drops reports whether a whole turn is removed.
func (c Cut) Drops(turn int) bool { return turn >= c.Opening && turn < c.Dropped }

// Trimmer follows a conversation and decides what to remove from its history. Each
// trim loses part of the cache, so it moves the cut only now and then. The cut depends
// only on the turns, so the gateway needs no state between requests.
type Trimmer struct {
	*Context
	Caching Caching
	// Startup is the number of bytes before the history.
	Startup int64
	// StartupLost is the part of Startup that a trim also loses from the cache.
	StartupLost int64

	Cut
	// bytes[i] and maskable[i] are the sums over the turns before turn i.
	bytes, maskable []int64
	// starts[i] is the latest turn, up to turn i, that has no tool results. A history can
	// begin only at such a turn, or it would separate a tool call from its result.
	starts []int
	// plain has the turn of each plain message.
	plain []int
	// overdue counts the turns since a trim first became possible. waste is what those
	// turns paid to read the excess from the cache, in bytes at the input price.
	overdue int
	waste   float64
}

// AddRequest adds the turn of the next request, and reports whether the cut moved.
// hasResults says that the turn has tool results.
func (t *Trimmer) AddRequest(hasResults bool) (moved bool) {
	now := len(t.starts)
	if now == 0 {
		t.bytes = []int64{0}
		t.maskable = []int64{0}
	}
	if hasResults && now > 0 {
		t.starts = append(t.starts, t.starts[now-1])
	} else {
		t.starts = append(t.starts, now)
		t.plain = append(t.plain, now)
		if t.Opening == 0 {
			t.Opening = now
			t.Dropped = now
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
	if gain <= 0 {
		return false
	}
	t.overdue++
	if !t.trimIsDue(wanted, now, float64(gain)) {
		return false
	}
	t.Cut = wanted
	t.overdue = 0
	t.waste = 0
	return true
}

// AddAnswer completes the latest turn, once the model's answer is known.
func (t *Trimmer) AddAnswer(turn Turn) {
	now := len(t.starts) - 1
	t.bytes = append(t.bytes, t.bytes[now]+turn.Bytes)
	t.maskable = append(t.maskable, t.maskable[now]+turn.Maskable)
	if !turn.CallsTool {
		t.plain = append(t.plain, now)
	}
}

// trimIsDue reports whether to move to the wanted cut, which removes gain more bytes.
// With a cache, it waits until reading the excess has cost as much as the trim will.
// That interval between trims gives the lowest total cost. It adds this turn's excess to t.waste.
func (t *Trimmer) trimIsDue(wanted Cut, now int, gain float64) bool {
	if t.Step > 0 {
		return t.overdue >= t.Step
	}
	if t.Caching == Uncached || t.Startup+t.KeptBytes(t.Cut, now) < minCachedBytes {
		return t.overdue >= uncachedStep
	}
	t.waste += gain * readShare
	rewritten := t.StartupLost + t.KeptBytes(wanted, now) - t.StillCached(t.Cut, wanted)
	trimCost := float64(rewritten) * (writeShare - readShare)
	return t.waste >= trimCost && gain*readShare*paybackTurns >= trimCost
}

// KeptBytes returns the size, after a cut, of the turns before the given turn.
func (t *Trimmer) KeptBytes(c Cut, before int) int64 { return t.bytes[before] - t.removed(c, before) }

func (t *Trimmer) removed(c Cut, before int) int64 {
	masked := min(c.Masked, before)
	opening := min(c.Opening, before)
	dropped := min(c.Dropped, before)
	droppedBytes := t.bytes[dropped] - t.bytes[opening]
	maskedInOpening := t.maskable[min(masked, opening)]
	maskedAfterDrop := t.maskable[max(masked, dropped)] - t.maskable[dropped]
	return droppedBytes + maskedInOpening + maskedAfterDrop
}

// StillCached returns the bytes of history that the cache still serves after the cut moves.
func (t *Trimmer) StillCached(from, to Cut) int64 {
	if t.Caching != Automatic {
		return 0
	}
	firstChanged := len(t.bytes) - 1
	if to.Masked > from.Masked {
		firstChanged = from.Masked
	}
	if to.Dropped > max(from.Dropped, to.Opening) {
		firstChanged = min(firstChanged, to.Opening)
	}
	return t.KeptBytes(to, firstChanged)
}
