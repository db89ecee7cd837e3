package wire

import (
	"slices"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/rules/loop"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// maxSteps is a hundred rounds of the longest cycle.
	maxSteps = 100 * loop.MaxPeriod
	// maxParallel is how far back a result's tool use is looked for.
	maxParallel = 32
)

// history is the tool uses that a request shows since a person last spoke. With
// them, a loop is seen in a call that belongs to no run. They are parts of the
// body, and only those that are looked at are hashed.
type history []step

type step struct {
	use                     uint32
	name, arguments, result []byte
	failed                  bool
}

// ToolUse notes a tool use of the assistant's. Its arguments are raw JSON: an
// object, or a string that holds them.
func (p *Prompt) ToolUse(use uint32, name, arguments []byte) {
	if len(p.history) == 2*maxSteps {
		p.history = slices.Delete(p.history, 0, maxSteps)
	}
	p.history = append(p.history, step{use: use, name: name, arguments: arguments})
}

func (h history) answer(use uint32, result []byte, failed bool) {
	for i := len(h) - 1; i >= max(len(h)-maxParallel, 0); i-- {
		if s := &h[i]; s.use == use && s.result == nil {
			s.result, s.failed = result, failed
			return
		}
	}
}

// rounds returns how often the steps at the end have come round. A history has
// no times, and a step that succeeded may have waited for something, so only a
// cycle with a failure in it counts.
func (h history) rounds() int64 {
	fails := func(n int) bool {
		return slices.ContainsFunc(h[max(len(h)-n, 0):], func(s step) bool { return s.failed })
	}
	if len(h) < loop.MinRounds || !fails(loop.MaxPeriod) {
		return 0
	}
	for n := (loop.MinRounds + 1) * loop.MaxPeriod; ; n *= 4 {
		var detector loop.Detector
		var verdict loop.Verdict
		for _, s := range h[max(len(h)-n, 0):] {
			verdict = detector.Step(s.digest())
		}
		if verdict.Kind != loop.Cycle || !fails(verdict.Period) {
			return 0
		} else if verdict.Steps < n {
			return int64(verdict.Rounds())
		}
	}
}

func (s step) digest() loop.Step {
	raw := s.arguments
	if quoted := jsonscan.New(raw); quoted.Peek() == jsonscan.String {
		raw = jsonscan.Unescape(quoted.Escaped())
	}
	scanner := jsonscan.New(raw)
	arguments, sleeps := digest.Arguments(scanner)
	if scanner.Err() != nil || scanner.More() { // a custom tool takes any text
		arguments = digest.Text(raw)
		sleeps = digest.Sleeps(raw)
	}
	use := toolUse(s.use, toolName(s.name), arguments, sleeps)
	return loop.StepOf(&use, &spend.Input{Text: digest.Result(jsonscan.New(s.result)), Failed: s.failed})
}
