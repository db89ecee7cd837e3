package whatif

import (
	"cmp"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Stop is a run that a limit would have stopped.
type Stop struct {
	Run   string     `json:"run"`
	Agent string     `json:"agent"`
	Limit limit.Kind `json:"limit"`
	At    time.Time  `json:"at"`
	// Calls would not have been made, and Saved is what they would have cost.
	Calls int64       `json:"calls"`
	Saved spend.Money `json:"usd"`
}

// guard holds one tree's calls to the proposed limits. A stopped run stays so.
type guard struct {
	limits *limit.Policy
	runs   map[*Run]*progress
	stops  []*Stop
}

// progress is how far a run has come, with all below it.
type progress struct {
	// max is the run's own limits, and those that it has from above.
	max     map[limit.Kind]int64
	depth   int64
	reached map[limit.Kind]int64
	began   spend.Instant
	breaker limit.Breaker
	stop    *Stop
	// latest has the labels of its latest call that the rules use.
	latest spend.Labels
}

// inherited are the limits that bind each run below the one that has them.
var inherited = []limit.Kind{limit.MaxDepth, limit.MaxContext, limit.MaxLoop}

func (g *guard) of(run *Run) *progress {
	if p := g.runs[run]; p != nil {
		return p
	}
	p := &progress{reached: map[limit.Kind]int64{}, began: run.Started}
	g.runs[run] = p
	if run.Parent != nil {
		p.depth = g.of(run.Parent).depth + 1
	}
	g.setLimits(run, p)
	return p
}

func (g *guard) setLimits(run *Run, p *progress) {
	p.max = g.limits.For(new(p.latest.Within(&run.Labels))).With(limit.Limits{}).Max
	if run.Parent == nil {
		return
	}
	above := g.of(run.Parent)
	for _, kind := range inherited {
		if _, own := p.max[kind]; !own && above.max[kind] > 0 {
			p.max[kind] = above.max[kind]
		}
	}
}

// admit returns the stop that keeps a call from being made, or counts the call.
func (g *guard) admit(s *step) *Stop {
	if len(g.limits.Rules) == 0 {
		return nil
	}
	own, spoke := g.of(s.run), false
	if latest := g.limits.CallLabels(&s.Labels); latest != own.latest {
		own.latest = latest
		g.setLimits(s.run, own)
	}
	if !s.Side() {
		spoke = own.breaker.Hear(s.Shape.Inputs) && s.run.Parent == nil && cmp.Or(s.run.Trigger, spend.Chat) == spend.Chat
		own.breaker.Answer(&s.Sighting)
	}
	if s.Kind == spend.Single {
		// A loop is stopped as soon as its last allowed round is done.
		own.reached[limit.MaxContext], own.reached[limit.MaxLoop] = s.Prompt, own.breaker.Rounds()+min(own.breaker.Rounds(), 1)
	}
	own.reached[limit.MaxDepth] = own.depth

	calls := s.Totals().Calls
	added := map[limit.Kind]int64{limit.MaxCost: int64(s.Outcome.Cost), limit.MaxCalls: calls, limit.MaxUnattended: calls}
	for run := s.run; run != nil; run = run.Parent {
		p := g.of(run)
		p.began = cmp.Or(p.began, s.At)
		if spoke {
			p.reached[limit.MaxUnattended] = 0
		}
		p.reached[limit.MaxDuration] = s.At.Sub(p.began).Milliseconds()
		for _, kind := range limit.Kinds {
			if most, set := p.max[kind]; set && p.stop == nil && p.reached[kind]+added[kind] > most {
				p.stop = &Stop{Run: strings.Clone(run.ID), Agent: run.Labels[spend.Agent], Limit: kind, At: s.At.Time()}
				g.stops = append(g.stops, p.stop)
			}
		}
		if p.stop != nil {
			return p.stop
		}
	}
	for run := s.run; run != nil; run = run.Parent {
		for kind, amount := range added {
			g.of(run).reached[kind] += amount
		}
	}
	return nil
}
