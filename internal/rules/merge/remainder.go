package merge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Remainders returns the hidden spend that no source has itemised: for each
// snapshot and model, the growth since the snapshot that it builds on, less
// the calls in between, and not below zero.
func (f *Family) Remainders() []*spend.Sighting {
	var remainders []*spend.Sighting
	for _, s := range f.sessions {
		if len(s.snapshots) == 0 {
			continue
		}
		b := f.branch(s)
		var periods []period
		for i := range s.snapshots {
			periods = append(periods, b.period(i, periods))
			remainders = append(remainders, b.remainders(i, periods[i])...)
		}
	}
	return remainders
}

func (b branch) remainders(index int, p period) []*spend.Sighting {
	snapshot := p.snapshot
	rest := maps.Clone(p.rest)
	var remainders []*spend.Sighting
	for _, name := range slices.Sorted(maps.Keys(snapshot.Models)) {
		model := price.Canonical(name)
		if rest[model] == (spend.Usage{}) {
			continue
		}
		s := &spend.Sighting{
			Source: spend.Logs, Kind: spend.Remainder, Key: fmt.Sprintf("%s/%d/%s", b.own.run.ID, index, model),
			Session: b.own.run.ID, Run: b.own.run.RunKey, At: snapshot.At, Usage: rest[model],
		}
		s.Labels[spend.Client], s.Labels[spend.Purpose] = s.Run.Client, spend.PurposeUnknown
		s.Labels[spend.Model] = cmp.Or(p.spellings[answeredAs(model, p.growth, p.logged)], name)
		s.Service = b.refusalsIn(p, model, s.Usage)
		remainders = append(remainders, s)
		delete(rest, model)
	}
	return remainders
}

// refusalsIn says how much of a model's hidden usage is refused requests. The log
// names those without their counts, and the client's counter has the counts
// whether they are billed or not. Every other call has some output.
func (b branch) refusalsIn(p period, model string, hidden spend.Usage) (service spend.Service) {
	someFree := false
	for i := b.callFrom(p.from); i < len(b.calls) && b.calls[i].At <= end(p.snapshot); i++ {
		call := b.calls[i]
		if call.Service.Declined && call.Usage.Tokens() == 0 && b.counted[i] && price.Canonical(call.Labels[spend.Model]) == model {
			service = service.Or(call.Service)
			someFree = someFree || !call.Service.DeclineBilled
		}
	}
	if someFree && (hidden.Output > 0 || service.DeclineBilled) {
		service.NoteUnknown("share of free refusals in hidden spend")
	}
	return service
}

// maxExitsBeside is how often one terminal is taken to leave a session while another stays in it.
const maxExitsBeside = 8

// period is what a client's counter took in between a snapshot and its base.
// Its maps are by model.
type period struct {
	snapshot *spend.Snapshot
	// base is the index of the session's own snapshot that it builds on, or -1.
	base int
	// from is the first moment at which the counter can have taken a call.
	from spend.Instant
	// growth is the counter's, logged the calls that it can hold, and rest the hidden spend.
	growth, logged, rest map[string]spend.Usage
	// lacked is what the calls since the base hold beyond those that the counter explains.
	lacked    map[string]spend.Usage
	spellings map[string]string
}

// began returns when a snapshot's counter was at zero, if that is known.
func began(s *spend.Snapshot) spend.Instant {
	if s.Epoch > s.At {
		return 0
	}
	return s.Epoch
}

// after returns the first moment after an earlier snapshot of the same session.
func after(base mark, s *spend.Snapshot) spend.Instant { return min(end(base.Snapshot), s.At) + 1 }

// beganBeside reports whether a snapshot's counter began while that of the one
// before still ran, as in two terminals on one session.
func beganBeside(snapshot, before *spend.Snapshot) bool {
	return snapshot.Epoch != before.Epoch && snapshot.Epoch <= before.At
}

// period works out a snapshot's hidden spend, given the periods before it.
func (b branch) period(index int, earlier []period) period {
	snapshot := &b.own.snapshots[index]
	base := b.base(index)
	p := period{snapshot: snapshot, base: -1, from: began(snapshot), growth: byModel(snapshot)}
	switch {
	case base.session == b.own:
		p.base = slices.IndexFunc(earlier, func(e period) bool { return e.snapshot == base.Snapshot })
		p.from, p.growth = after(base, snapshot), beyond(p.growth, byModel(base.Snapshot))
	case base.Snapshot != nil:
		p.growth = beyond(p.growth, byModel(base.Snapshot))
	case index > 0 && !beganBeside(snapshot, earlier[index-1].snapshot): // the counter began again after it
		p.from = max(p.from, after(mark{b.own, earlier[index-1].snapshot}, snapshot))
	}
	p.logged, p.spellings = b.between(base, p.from, end(snapshot))
	all := p.logged

	// A counter that lacks logged calls shared the session with another process.
	shared := lacks(p.growth, p.logged)
	doubtful, besideBase := p.doubtful(earlier)
	if start := p.processStart(earlier); shared && !besideBase && start > p.from {
		p.from = start
		p.logged, _ = b.between(base, start, end(snapshot))
	}
	held := p.logged
	if base.Snapshot == nil || base.session == b.own {
		for _, other := range earlier[p.base+1:] {
			if end(other.snapshot) >= p.from && (shared || other.snapshot.Epoch != snapshot.Epoch) {
				held = beyond(held, b.explainedSince(other, p.from))
			}
		}
	}
	p.rest = unexplained(p.growth, held)
	p.lacked = beyond(all, beyond(p.growth, p.rest))
	p.rest = beyond(p.rest, doubtful)
	return p
}

// processStart returns the earliest time at which the process that wrote a
// snapshot can have started, or zero. Calls before it were made by one that was
// killed or was still running.
func (p period) processStart(earlier []period) spend.Instant {
	if p.base < 0 || earlier[p.base].snapshot.DurationMillis == 0 {
		return 0
	}
	return startedOn(p.snapshot, earlier[p.base].snapshot.DurationMillis)
}

// doubtful reports whether a snapshot's process can have started before its base
// was taken, in another terminal. Its counter then went on from further back, only
// happens to contain the base, and holds the calls that the base lacked. That much
// of its growth may be no hidden spend.
func (p period) doubtful(earlier []period) (doubtful map[string]spend.Usage, possible bool) {
	doubtful = map[string]spend.Usage{}
	lacked := map[string]spend.Usage{}
	grown := map[string]spend.Usage{}
	for i, depth := p.base, 0; i >= 0 && depth < maxExitsBeside; i, depth = earlier[i].base, depth+1 {
		other := earlier[i]
		add(lacked, other.lacked)
		add(grown, other.growth)
		var ranBefore int64
		if other.base >= 0 {
			ranBefore = earlier[other.base].snapshot.DurationMillis
		}
		if startedOn(p.snapshot, ranBefore) > end(other.snapshot) {
			continue
		}
		possible = true
		for model, usage := range beyond(lacked, grown) {
			doubtful[model] = doubtful[model].Max(usage)
		}
	}
	return doubtful, possible
}

// startedOn returns the earliest start of the process that wrote a snapshot, had
// its counter run for so long before. It is zero if the durations do not say.
func startedOn(s *spend.Snapshot, ranBeforeMillis int64) spend.Instant {
	ran := s.DurationMillis - ranBeforeMillis
	if ran <= 0 || ran > int64(s.At) {
		return 0
	}
	return s.At - spend.Instant(ran)
}

// explainedSince returns the calls from some time on that another counter holds.
func (b branch) explainedSince(other period, from spend.Instant) map[string]spend.Usage {
	before, _ := b.between(mark{}, other.from, from-1)
	return beyond(beyond(other.growth, other.rest), before)
}

// lacks reports whether calls have more tokens than a counter, under whatever names.
func lacks(growth, logged map[string]spend.Usage) bool {
	counted := (&spend.Snapshot{Models: growth}).Total()
	called := (&spend.Snapshot{Models: logged}).Total()
	return called.Prompt() > counted.Prompt() || called.Output > counted.Output
}

func add(sums, more map[string]spend.Usage) {
	for model, usage := range more {
		sums[model] = sums[model].Plus(usage)
	}
}

func beyond(whole, part map[string]spend.Usage) map[string]spend.Usage {
	rest := make(map[string]spend.Usage, len(whole))
	for model, usage := range whole {
		rest[model] = usage.Beyond(part[model])
	}
	return rest
}

// answeredAs returns the name in the logged calls of a model that the client
// counts under one of its own, such as an alias or a profile's ARN.
func answeredAs(model string, growth, logged map[string]spend.Usage) (name string) {
	if _, found := logged[model]; found {
		return model
	}
	for _, other := range slices.Sorted(maps.Keys(logged)) {
		_, counted := growth[other]
		if usage := logged[other]; !counted && usage.Beyond(growth[model]) == (spend.Usage{}) && usage.Tokens() > logged[name].Tokens() {
			name = other
		}
	}
	return name
}

// unexplained returns the growth beyond the logged calls.
func unexplained(growth, logged map[string]spend.Usage) map[string]spend.Usage {
	// A relay may answer under another name than the client asked for and
	// counts by. Such calls are in the total all the same.
	var renamed spend.Usage
	for model, usage := range logged {
		if _, counted := growth[model]; !counted {
			renamed = renamed.Plus(usage)
		}
	}
	rest := map[string]spend.Usage{}
	for model, usage := range growth {
		rest[model] = usage.Beyond(logged[model])
	}
	for _, model := range slices.SortedFunc(maps.Keys(rest), func(a, b string) int {
		return cmp.Or(cmp.Compare(rest[b].Tokens(), rest[a].Tokens()), cmp.Compare(a, b))
	}) {
		rest[model], renamed = rest[model].Beyond(renamed), renamed.Beyond(rest[model])
	}
	return rest
}

func byModel(s *spend.Snapshot) map[string]spend.Usage {
	totals := make(map[string]spend.Usage, len(s.Models))
	for name, usage := range s.Models {
		model := price.Canonical(name)
		totals[model] = totals[model].Plus(usage)
	}
	return totals
}

func contains(whole, part map[string]spend.Usage) bool {
	for model, usage := range part {
		if usage.Beyond(whole[model]) != (spend.Usage{}) {
			return false
		}
	}
	return true
}
