package diagnose

import "github.com/gasto-dev/gasto/internal/spend"

// fromMessage is the origin of an input that a person wrote.
const fromMessage = "a message"

// originByAuthor describes where an input came from, if no tool's name is known.
var originByAuthor = [...]string{spend.Person: fromMessage, spend.Harness: "the client's context", spend.Tool: "a tool"}

// eachInput visits the conversation's inputs of at least minBytes. origin says where
// an input came from, and fresh says that the context was replaced since the last visit.
func (e *Examiner) eachInput(minBytes int64, visit func(call int, input *spend.Input, origin string, fresh bool)) {
	clear(e.toolOf)
	for _, step := range e.steps {
		if step.Result != nil && step.Result.Bytes >= minBytes {
			e.toolOf[step.Result] = step.Name
		}
	}
	fresh := false
	for i := range e.run.Calls {
		c := &e.run.Calls[i]
		fresh = fresh || c.Fresh
		for j := range c.Shape.Inputs {
			input := &c.Shape.Inputs[j]
			if !c.Turn || input.Bytes < minBytes {
				continue
			}
			origin, known := e.toolOf[input]
			if !known {
				origin = originByAuthor[min(input.Author, spend.Tool)]
			}
			visit(i, input, origin, fresh)
			fresh = false
		}
	}
}

// computeCarryRates computes, for each turn, the cost of one token that enters the
// context there. Every counted call pays for it until the context is replaced.
func (e *Examiner) computeCarryRates() {
	e.carryRates = append(e.carryRates[:0], make([]float64, len(e.run.Calls))...)
	var laterTurns float64
	for i := len(e.run.Calls) - 1; i >= 0; i-- {
		c := &e.run.Calls[i]
		if !c.Turn {
			continue
		}
		var newRate, historyRate float64
		if e.counted(i) {
			newRate = c.UncachedRate
			historyRate = c.CacheReadRate
		}
		if c.Missed > 0 {
			historyRate = newRate
		}
		e.carryRates[i] = newRate + laterTurns
		laterTurns += historyRate
		if c.Fresh {
			laterTurns = 0
		}
	}
}

// carryCost returns what tokens that enter the context at a call cost it and all later calls.
func (e *Examiner) carryCost(call int, size int64) spend.Money {
	return spend.Money(e.carryRates[call] * float64(size))
}
