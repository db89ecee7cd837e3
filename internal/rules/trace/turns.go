package trace

import (
	"slices"
	"sort"

	"github.com/gasto-dev/gasto/internal/spend"
)

// turns is the calls that one agent made itself, and the tools that it ran.
type turns struct{ calls, tools []*spend.Sighting }

func (p *placer) newTurns() *turns {
	t := &turns{}
	p.allTurns = append(p.allTurns, t)
	return t
}

// addSteps adds each tool's use to the last call that began before the tool, and its result to the first call that
// began after it.
func (t *turns) addSteps() {
	if len(t.calls) == 0 || len(t.tools) == 0 {
		return
	}
	slices.SortFunc(t.calls, byStart)
	slices.SortFunc(t.tools, byStart)
	// An agent is started by a message, so repeating what it did for the previous message is not a loop.
	first := t.calls[0]
	first.Shape.AddInput(spend.Input{Author: spend.Person, At: first.Start()})

	for _, tool := range t.tools {
		// A quick tool and the call after it may begin in the same millisecond.
		next := sort.Search(len(t.calls), func(i int) bool { return t.calls[i].Start() >= tool.Start() })
		if next == 0 {
			continue
		}
		t.calls[next-1].Shape.AddUse(tool.Shape.Uses[0])
		later := t.calls[next:]
		if i := sort.Search(len(later), func(i int) bool { return later[i].At >= tool.At }); i < len(later) {
			later[i].Shape.AddInput(tool.Shape.Inputs[0])
		}
	}
}
