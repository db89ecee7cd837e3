package diagnose

import (
	"fmt"

	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// bulkyTokens is far more than a long source file or a page of results.
	bulkyTokens = 10_000
	// trimmedTokens is room for the part of a payload that was wanted.
	trimmedTokens = 2000
	// Where the source tells of no inputs, a leap may be several ordinary ones.
	bulkyLeapTokens = 2 * bulkyTokens
)

// findBulky trims each large payload. Count is how many, and Tokens the largest.
func findBulky(e *Examiner) (*Cause, replay.Plan) {
	var plan replay.Plan
	var cause Cause
	trim := func(i int, size int64, name string) {
		// What opens a context is the task itself, or a summary.
		c := &e.run.Calls[i]
		if c.Fresh || c.New < bulkyTokens {
			return
		}
		// A client may cut a result short before it sends it, as the prompt's growth shows.
		edit := e.edit(&plan, i)
		size = min(size, c.New-edit.Cut)
		if size < bulkyTokens {
			return
		}
		edit.Cut += size - trimmedTokens
		cause.Count = cause.Count + 1
		cause.Tokens = max(cause.Tokens, size)
		cause.Details.add(Detail{Name: name, Count: 1, Tokens: size, Cost: e.carrying(i, size-trimmedTokens)})
		e.mark(BulkyPayload, i, size, func() string { return fmt.Sprintf("%s from %s enter the context", tokens(size), name) })
	}

	e.eachInput(bulkyTokens*replay.BytesPerToken, func(i int, input *spend.Input, name string, _ bool) {
		trim(i, input.Bytes/replay.BytesPerToken, name)
	})
	for i := range e.run.Calls {
		if c := &e.run.Calls[i]; !e.run.Shaped && c.Turn && !c.Fresh {
			// A leap that the cache served is another thread's context, not a payload.
			leap := c.Usage.Prompt() - max(c.Carried+e.run.Calls[c.Previous].Usage.Output, c.Usage.CacheRead)
			if leap >= bulkyLeapTokens {
				trim(i, leap, "an unnamed input")
			}
		}
	}
	if cause.Count == 0 {
		return nil, plan
	}
	return &cause, plan
}

// priceCarrying works out, for each turn, what one token that enters there costs
// the counted calls until the context is replaced.
func (e *Examiner) priceCarrying() {
	e.carryRates = append(e.carryRates[:0], make([]float64, len(e.run.Calls))...)
	var later float64
	for i := len(e.run.Calls) - 1; i >= 0; i-- {
		c := &e.run.Calls[i]
		if !c.Turn {
			continue
		}
		var entering, carried float64
		if e.counted(i) {
			entering, carried = c.PaidToken, c.ReadToken
		}
		if c.Missed > 0 {
			carried = entering
		}
		e.carryRates[i] = entering + later
		later = later + carried
		if c.Fresh {
			later = 0
		}
	}
}

// carrying returns the cost of tokens that enter the context at a call.
func (e *Examiner) carrying(call int, size int64) spend.Money {
	return spend.Money(e.carryRates[call] * float64(size))
}

func describeBulky(f *Finding, cases []runCause, _ []*Profile) {
	count, _ := totals(cases)
	var largest int64
	for _, c := range cases {
		largest = max(largest, c.Tokens)
	}
	// Each payload was priced by itself, and the replay of them all may save less.
	var apart spend.Money
	for _, d := range f.Details {
		apart += d.Cost
	}
	for i := 0; apart > f.Saving && i < len(f.Details); i++ {
		f.Details[i].Cost = spend.Money(float64(f.Details[i].Cost) / float64(apart) * float64(f.Saving))
	}
	source := f.Details[0].Name
	f.Basis = Estimated
	f.Summary = fmt.Sprintf("%s of up to %s entered the context, and every later call carried the load. The dearest came from %s.",
		several(count, "payload"), tokens(largest), source)
	f.Assumptions = fmt.Sprintf("Each is trimmed to %s, and the run goes on as it did. Sizes are taken at %d bytes a token.",
		tokens(trimmedTokens), replay.BytesPerToken)
	narrow := "Ask for less from " + source + ": a range, a filter or a page"
	f.Cure = cures{
		claudeCode: narrow + ". Leave bulk reading to a subagent, and cap results with MAX_MCP_OUTPUT_TOKENS, or with bashOutputMaxChars in settings.json.",
		codex:      narrow + ". Cap results with tool_output_token_limit in config.toml.",
		author:     narrow + ". Keep the whole outside the context, and pass a summary with a handle to it.",
	}.fitting(cases)
}
