package merge

import (
	"cmp"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

const never = spend.Instant(math.MaxInt64)

// Family is a session with all that were forked from it or it from them, and
// every call of theirs. Their running totals can only be read together.
type Family struct {
	sessions []*session
	calls    []*spend.Call // by time
}

type session struct {
	run       spend.Run
	snapshots []spend.Snapshot // in the order taken
	// holds says, for each of the family's calls, whether it was seen in this
	// session, and logs whether its own log has a line for it.
	holds, logs []bool
}

// NewFamily relates root runs, their snapshots, and the calls of their trees.
func NewFamily(roots []spend.Run, snapshots []spend.Snapshot, calls []*spend.Call) *Family {
	f := &Family{calls: slices.DeleteFunc(slices.Clone(calls), func(c *spend.Call) bool { return c.Kind != spend.Single })}
	for i, call := range f.calls {
		f.calls[i] = byClientsClock(call)
	}
	slices.SortStableFunc(f.calls, func(a, b *spend.Call) int { return cmp.Compare(a.At, b.At) })

	byID := map[string]*session{}
	for _, run := range roots {
		s := &session{run: run, holds: make([]bool, len(f.calls)), logs: make([]bool, len(f.calls))}
		f.sessions = append(f.sessions, s)
		byID[run.ID] = s
	}
	slices.SortFunc(f.sessions, func(a, b *session) int {
		return cmp.Or(cmp.Compare(a.run.Born, b.run.Born), a.run.Compare(b.run.RunKey))
	})
	for _, snapshot := range slices.SortedStableFunc(slices.Values(snapshots), taken) {
		if s := byID[snapshot.Run.ID]; s != nil {
			s.snapshots = append(s.snapshots, snapshot)
		}
	}
	for i, call := range f.calls {
		for seen := range call.Sightings {
			if s := byID[seen.Session]; s != nil {
				s.holds[i] = true
				s.logs[i] = s.logs[i] || seen.Source == spend.Logs && seen.Run == s.run.RunKey
			}
		}
	}
	return f
}

// byClientsClock dates a call as its log does, and as the snapshots are dated.
// The gateway's time stands where a laptop's clock is far from it.
func byClientsClock(call *spend.Call) *spend.Call {
	if call.Source != spend.Logs || call.Merged == nil || call.At == call.Merged[0].At {
		return call
	}
	dated := *call
	dated.At = call.Merged[0].At
	return &dated
}

func taken(a, b spend.Snapshot) int {
	return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Total().Tokens(), b.Total().Tokens()))
}

// Origins returns the session that each fork came from: the owner of the last
// call that it copied.
func (f *Family) Origins() map[spend.RunKey]spend.RunKey {
	origins := map[spend.RunKey]spend.RunKey{}
	for _, s := range f.sessions {
		for i, call := range f.calls {
			if s.logs[i] && call.Run != s.run.RunKey {
				origins[s.run.RunKey] = call.Run
			}
		}
	}
	return origins
}

// parting is where the logs of two sessions go their own ways.
type parting struct {
	shared       spend.Instant // the last call that both hold; zero for none
	ours, theirs spend.Instant // the first call after it in each, or never
	// copied says that the last call which both hold is theirs, and not that of
	// a third session from which both were forked.
	copied bool
}

func (f *Family) parting(ours, theirs *session) parting {
	p := parting{ours: never, theirs: never}
	for i, call := range f.calls {
		switch {
		case ours.logs[i] && theirs.logs[i]:
			p = parting{call.At, never, never, call.Run == theirs.run.RunKey}
		case ours.logs[i]:
			p.ours = min(p.ours, call.At)
		case theirs.logs[i]:
			p.theirs = min(p.theirs, call.At)
		}
	}
	return p
}

// branch is a family as one of its sessions sees it.
type branch struct {
	*Family
	own      *session
	partings map[*session]parting
	// counted says which calls the session's counter may hold: its own, and
	// all that a relative spent before the two parted, in subagents too.
	counted []bool
}

func (f *Family) branch(own *session) branch {
	b := branch{f, own, map[*session]parting{}, slices.Clone(own.holds)}
	for _, other := range f.sessions {
		if other == own {
			continue
		}
		p := f.parting(own, other)
		b.partings[other] = p
		for i, call := range f.calls {
			b.counted[i] = b.counted[i] || other.holds[i] && call.At <= p.shared
		}
	}
	return b
}

// mark is a snapshot in a session's log.
type mark struct {
	session *session
	*spend.Snapshot
}

// end returns the last moment at which the snapshot can have been taken.
func end(s *spend.Snapshot) spend.Instant {
	if s.Until == 0 {
		return never
	}
	return max(s.At, s.Until-1)
}

// base returns the snapshot that a snapshot's counter went on from: the
// greatest that it contains, of the session's earlier ones and those that it
// can have inherited.
func (b branch) base(index int) (base mark) {
	snapshot := &b.own.snapshots[index]
	totals := byModel(snapshot)
	consider := func(m mark) {
		if m.Epoch == snapshot.Epoch && contains(totals, byModel(m.Snapshot)) &&
			(base.Snapshot == nil || m.Total().Tokens() > base.Total().Tokens()) {
			base = m
		}
	}
	for i := index - 1; i >= 0 && base.Snapshot == nil; i-- {
		consider(mark{b.own, &b.own.snapshots[i]})
	}
	if base.Snapshot == nil && index > 0 && b.wentOnFrom(snapshot, mark{b.own, &b.own.snapshots[index-1]}) {
		base = mark{b.own, &b.own.snapshots[index-1]}
	}
	elder := true // the sessions are in order of birth
	for _, other := range b.sessions {
		elder = elder && other != b.own
		for i := range other.snapshots {
			if m := (mark{other, &other.snapshots[i]}); other != b.own && b.inherits(snapshot, m, elder) {
				consider(m)
			}
		}
	}
	return base
}

// wentOnFrom reports whether a counter with a new start has kept the totals of
// the one before: it has run for longer, and holds them beyond its own calls.
func (b branch) wentOnFrom(snapshot *spend.Snapshot, before mark) bool {
	if before.DurationMillis == 0 || snapshot.DurationMillis <= before.DurationMillis {
		return false
	}
	logged, _ := b.between(before, after(before, snapshot), end(snapshot))
	return contains(unexplained(byModel(snapshot), logged), byModel(before.Snapshot))
}

// inherits reports whether a snapshot can have gone on from a relative's.
func (b branch) inherits(snapshot *spend.Snapshot, from mark, elder bool) bool {
	p := b.partings[from.session]
	switch order := taken(*from.Snapshot, *snapshot); {
	case order > 0 || order == 0 && !elder || from.At >= p.ours:
		return false
	case p.shared != 0 && from.At < p.theirs:
		// Both logs hold every call up to it. Of two that went on with hidden
		// calls alone, the younger is the fork.
		return elder || from.At <= p.shared || b.own.run.Born == from.session.run.Born
	case from.At > b.own.run.Born || p.shared != 0 && !p.copied:
		return false
	}
	// A fork of a compacted or rewound history lacks some of its origin's lines.
	// Then only the size of its total shows that it was inherited.
	logged, _ := b.between(from, began(snapshot), end(snapshot))
	return contains(unexplained(byModel(snapshot), logged), byModel(from.Snapshot))
}

// callFrom returns the index of the first call at or after a time.
func (f *Family) callFrom(at spend.Instant) int {
	i, _ := slices.BinarySearchFunc(f.calls, at, func(c *spend.Call, at spend.Instant) int { return cmp.Compare(c.At, at) })
	return i
}

// between sums by model the calls of a time that a base does not hold, and notes
// how the calls spell each model.
func (b branch) between(base mark, from, until spend.Instant) (map[string]spend.Usage, map[string]string) {
	bySpelling := map[string]spend.Usage{}
	for i := b.callFrom(from); i < len(b.calls) && b.calls[i].At <= until; i++ {
		call := b.calls[i]
		inBase := base.Snapshot != nil && base.session != b.own &&
			call.At <= end(base.Snapshot) && (base.session.holds[i] || call.At <= b.partings[base.session].shared)
		if model := call.Labels[spend.Model]; b.counted[i] && !inBase {
			if rerouted(&call.Sighting) {
				model = "" // the client counts it under the one that it asked for
			}
			bySpelling[model] = bySpelling[model].Plus(call.Usage)
		}
	}
	spellings := map[string]string{}
	for spelling := range bySpelling {
		model := price.Canonical(spelling)
		spellings[model] = max(spellings[model], spelling)
	}
	return byModel(&spend.Snapshot{Models: bySpelling}), spellings
}
