package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// A simple task has an answer of a few lines, and fits any model's window.
	simpleOutputTokens = 300
	simplePromptTokens = 100_000
	// A row of totals may be many calls, unless it is as small as this.
	simpleRowTokens = 5000
	// minSimpleTasks of one agent make a habit that is worth a change.
	minSimpleTasks = 20
	// Another model is a risk, to be taken only for half the price or less.
	economyShare = 0.5
)

type economyKey struct {
	provider, model string
	day             spend.Instant
}

// findOversized looks for calls that stand alone, use no tool and say little.
// Count is how many, Name their model, and the details name the economy model.
func findOversized(e *Examiner) (*Cause, replay.Plan) {
	var plan replay.Plan
	var cause Cause
	// One hard call shows that its task is not simple, however short the others are.
	var hard []string
	for i := range e.run.Calls {
		c := &e.run.Calls[i]
		if task := c.Labels[spend.Task]; (c.Turn || c.Kind == spend.Summed) && !e.simple(c) && !slices.Contains(hard, task) {
			hard = append(hard, task)
			if len(hard) > maxDetails {
				return nil, plan
			}
		}
	}
	for i := range e.run.Calls {
		c := &e.run.Calls[i]
		if !c.Turn && c.Kind != spend.Summed || slices.Contains(hard, c.Labels[spend.Task]) || !e.counted(i) {
			continue
		}
		economy := e.economyModel(c)
		if economy == "" {
			continue
		}
		e.edit(&plan, i).Model = economy
		cause.Count = cause.Count + 1
		cause.Tokens = cause.Tokens + c.Usage.Output
		cause.Name = c.Labels[spend.Model]
		cause.Details.add(Detail{Name: cause.Name + " → " + economy, Count: 1})
		if cause.Count <= proofsKept {
			e.mark(OversizedModel, i, 0, func() string {
				return fmt.Sprintf("%s answers in %s, with no tool", c.Labels[spend.Model], several(c.Usage.Output, "token"))
			})
		}
	}
	if cause.Count == 0 {
		return nil, plan
	}
	return &cause, plan
}

func (e *Examiner) simple(c *replay.Call) bool {
	if c.Usage.Output > simpleOutputTokens || c.Usage.Output == 0 || c.Usage.Fees() != (spend.Usage{}) {
		return false
	}
	if c.Kind == spend.Summed {
		return c.Usage.Tokens() <= simpleRowTokens
	}
	// Without a final count, only the answer's size shows that it was short.
	short := c.Quality == spend.Final || c.Shape.Answer.Bytes > 0 && c.Shape.Answer.Bytes <= simpleOutputTokens*replay.BytesPerToken
	// A call that builds on an earlier answer belongs to a longer piece of work.
	alone := c.Fresh || c.Usage.Prompt() < e.run.Startup+e.run.Startup/4 && (e.run.Shaped || !e.subject.codingClient())
	return short && alone && len(c.Shape.Uses) == 0 && c.Usage.Prompt() <= simplePromptTokens
}

// economyModel returns the provider's economy tier, if the call's model is far above it.
func (e *Examiner) economyModel(c *replay.Call) string {
	key := economyKey{c.Labels[spend.Provider], c.Labels[spend.Model], c.At.Truncate(24 * time.Hour)}
	model, known := e.economy[key]
	if !known {
		model, _ = e.book.Economy(key.provider, key.model, key.day)
		output := func(model string) float64 { return e.book.Quote(key.provider, model, key.day).Rates.Output.USD() }
		if model != "" && output(model) > economyShare*output(key.model) {
			model = ""
		}
		e.economy[economyKey{strings.Clone(key.provider), strings.Clone(key.model), key.day}] = model
	}
	return model
}

// confirmOversized keeps the kinds of task that are many, and mostly simple. The
// short answers among an agent's long ones could not have been told beforehand.
func confirmOversized(cases []runCause, all []*Profile) []runCause {
	type work struct{ agent, project, task string }
	workOf := func(p *Profile) work { return work{p.agent(), p.Labels[spend.Project], p.Labels[spend.Task]} }
	lead := map[work]int64{} // of the simple tasks over the others that also used no tool
	for _, p := range all {
		if p.Tools == nil && p.Turns <= 1 && !slices.ContainsFunc(p.Causes, func(c Cause) bool { return c.Kind == OversizedModel }) {
			lead[workOf(p)]--
		}
	}
	for _, c := range cases {
		lead[workOf(c.run)] += c.Count
	}
	cases = slices.DeleteFunc(cases, func(c runCause) bool { return lead[workOf(c.run)] <= 0 })
	return confirmGroups(cases, minSimpleTasks, func(c runCause) work { return workOf(c.run) })
}

func describeOversized(f *Finding, cases []runCause, _ []*Profile) {
	count, output := totals(cases)
	f.Basis = Estimated
	f.Summary = fmt.Sprintf("%s went to a large model, such as %s. Each used no tool, and the mean answer was %s.",
		several(count, "short task"), cases[0].Name, several(output/count, "token"))
	f.Assumptions = "The provider's economy tier answers in as many tokens. Whether it answers as well is not known: that needs a shadow run."
	const check = " First compare the two on a sample, in a shadow run."
	f.Cure = cures{
		claudeCode: "Run these tasks with --model haiku, or set model to haiku in the subagent's file." + check,
		codex:      "Run these tasks with --model and the economy model." + check,
		geminiCLI:  "Run these tasks with --model and the economy model." + check,
		author:     "Send these tasks to the economy model." + check,
	}.fitting(cases)
}
