package anthropic

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// iteration is one entry of usage.iterations.
type iteration struct {
	counts
	kind  iterationKind
	model string
}

type iterationKind uint8

const (
	// turn is an ordinary turn, by the requested model or by one that declined.
	turn iterationKind = iota
	// fallbackTurn is the last turn of a model that served after another declined.
	fallbackTurn
	advice
	compaction
	unknownKind
)

func (u *Usage) decodeIterations(s *jsonscan.Scanner) {
	all := make([]iteration, 0, 1)
	for entries := s.Array(); entries.Next(); {
		all = append(all, u.decodeIteration(s))
	}
	u.iterations = nil
	if len(all) > 1 || len(all) == 1 && all[0].kind != turn {
		u.iterations = slices.Clone(all)
	}
}

func (u *Usage) decodeIteration(s *jsonscan.Scanner) (it iteration) {
	for m := s.Object(); m.Next(); {
		switch string(m.Key) {
		case "type":
			it.kind = u.kindNamed(s.Escaped())
		case "model":
			wire.ReadName(&it.model, s)
		case "service_tier", "speed", "inference_geo": // the top level repeats these
		default:
			it.decodeCount("iterations", m.Key, s, &u.Service)
		}
	}
	return it
}

func (u *Usage) kindNamed(name []byte) iterationKind {
	switch string(name) {
	case "message":
		return turn
	case "fallback_message":
		return fallbackTurn
	case "advisor_message":
		return advice
	case "compaction":
		return compaction
	}
	u.Service.NoteUnknown("iteration " + string(name))
	return unknownKind
}

// Bill returns the billable usage. The hops are the message's fallbacks, as far
// as they are known.
func (u *Usage) Bill(hops []Hop) wire.Usage {
	bill := wire.Usage{Counts: u.usage(), Service: u.Service}
	if u.iterations == nil {
		bill.Billed = u.cost.Billed()
		return bill
	}
	servingFrom := u.servingAttempt(&bill)
	var served spend.Usage
	var turns int
	for i, it := range u.iterations {
		step := wire.Step{Model: it.model, Usage: it.usage()}
		switch {
		case it.kind == unknownKind:
			continue
		case it.kind == advice:
			step.Purpose = spend.PurposeAdvisor
		case it.kind == compaction:
			step.Purpose = spend.PurposeCompact
		case i < servingFrom:
			step = declined(u.iterations[:servingFrom], i, hops)
		default:
			served = served.Plus(step.Usage)
			turns++
			continue
		}
		bill.Extra = append(bill.Extra, step)
	}
	bill.Service.Looped = turns > 1
	if bill.Extra == nil { // a stated cost would include the steps, which are priced separately
		bill.Billed = u.cost.Billed()
	}
	if u.FellBack() && served.Tokens() > 0 {
		bill.Counts = servedCounts(served, bill.Counts)
	}
	return bill
}

// FellBack reports whether a fallback model served the message.
func (u *Usage) FellBack() bool { return slices.ContainsFunc(u.iterations, isFallback) }

func isFallback(it iteration) bool { return it.kind == fallbackTurn }

// servingAttempt returns the index of the first turn by the model that served the
// message. If that is a fallback model, it also sets bill.Model.
func (u *Usage) servingAttempt(bill *wire.Usage) (from int) {
	last := slices.IndexFunc(u.iterations, isFallback)
	if last < 0 {
		return 0
	}
	bill.Model = u.iterations[last].model
	for i, it := range u.iterations[:last] {
		if it.kind == turn && (it.model == "" || it.model != bill.Model) {
			from = i + 1
		}
	}
	return from
}

// servedCounts returns the counts of a fallback model's turns. In a stream the
// top-level counts may still include the model that declined, so they are used
// only for what the turns leave out.
func servedCounts(turns, top spend.Usage) spend.Usage {
	turns.WebSearches = max(turns.WebSearches, top.WebSearches)
	if turns.CacheWrite1h == 0 && turns.CacheWrite() == top.CacheWrite() {
		turns.CacheWrite5m = top.CacheWrite5m
		turns.CacheWrite1h = top.CacheWrite1h
	}
	return turns
}

// declined returns the step for the declined turn at index. Consecutive turns of
// one model form an attempt, and each attempt ends in a hop.
func declined(iterations []iteration, index int, hops []Hop) wire.Step {
	target := &iterations[index]
	var attempt int
	var output int64
	var previous *iteration
	for i := range iterations {
		it := &iterations[i]
		if it.kind != turn {
			continue
		}
		if previous != nil && (it.model != previous.model || it.model == "") {
			if i > index {
				break
			}
			attempt++
			output = 0
		}
		output += it.output
		previous = it
	}

	var hop Hop
	if attempt < len(hops) {
		hop = hops[attempt]
	}
	step := wire.Step{Purpose: wire.PurposeDeclined, Model: cmp.Or(target.model, hop.From), Usage: target.usage()}
	if output == 0 {
		step.Service.Decline(hop.Category)
		step.Unexplained = hop.Category == ""
	}
	return step
}
