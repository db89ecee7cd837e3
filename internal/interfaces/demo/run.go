package demo

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

const cacheLife = 5 * time.Minute

// day gathers the made-up runs of one day.
type day struct {
	*rand.Rand
	start time.Time
	// ago counts the days from this one to today.
	ago  int
	now  time.Time
	runs []*run
	// edits say how the gateway changed some of their calls.
	edits []policy.Edit
}

// between returns a number from least to most.
func (d *day) between(least, most int) int { return least + d.IntN(most-least+1) }

func pick[T any](d *day, choices ...T) T { return choices[d.IntN(len(choices))] }

// batch returns the runs that are over by now.
func (d *day) batch() (batch spend.Batch) {
	for _, r := range d.runs {
		if r.root.at.Before(d.now) {
			r.Ended = spend.InstantOf(r.at)
			batch.Runs = append(batch.Runs, r.Run)
			batch.Sightings = append(batch.Sightings, r.calls...)
		}
	}
	return batch
}

// run is a conversation, which is billed as a provider with a prompt cache would bill it.
type run struct {
	spend.Run
	day    *day
	root   *run
	source spend.Source
	at     time.Time
	calls  []*spend.Sighting

	// context is the tokens that the next call sends, of which cached are in the cache.
	context, cached int
	uncached        bool
	next            spend.Shape
}

// begin starts a run at some time in an hour, with a start-up prompt of so many tokens.
func (d *day) begin(hour, startup int, trigger spend.Trigger, labels spend.Labels) *run {
	at := d.start.Add(time.Duration(hour)*time.Hour + time.Duration(d.IntN(3600))*time.Second)
	r := &run{day: d, source: spend.Gateway, at: at, context: startup}
	if labels[spend.Client] != "" {
		r.source, r.HiddenKnown = spend.Telemetry, true
	}
	r.RunKey = spend.RunKey{Client: labels[spend.Client], ID: fmt.Sprintf("run-%08x", d.Uint32())}
	r.root = r
	r.Trigger = trigger
	r.State = spend.Succeeded
	r.Labels = labels
	r.Started = spend.InstantOf(at)
	r.Labels[spend.Purpose] = spend.PurposeMain
	r.next.Startup = &spend.Startup{SystemBytes: int64(startup) * replay.BytesPerToken}
	d.runs = append(d.runs, r)
	return r
}

// delegate has another agent work for the run, which waits for it.
func (r *run) delegate(agent string, startup int, work func(*run)) {
	child := r.day.begin(0, startup, spend.Delegation, r.Labels)
	child.root, child.Parent, child.at, child.Started = r.root, r.RunKey, r.at, spend.InstantOf(r.at)
	child.Labels[spend.Agent], child.Labels[spend.Purpose] = agent, spend.PurposeSubagent
	work(child.hear(spend.Harness, r.day.text(400)))
	r.wait(child.at.Sub(r.at))
}

// text returns a text of so many tokens, unlike any other.
func (d *day) text(tokens int) spend.Text {
	return spend.Text{Bytes: int64(tokens) * replay.BytesPerToken, Hash: spend.Hash(d.Uint64())}
}

func (r *run) hear(author spend.Author, text spend.Text) *run {
	r.next.AddInput(spend.Input{Author: author, At: spend.InstantOf(r.at), Text: text})
	r.context += int(text.Bytes / replay.BytesPerToken)
	return r
}

func (r *run) wait(d time.Duration) {
	r.at = r.at.Add(d)
	if d > cacheLife {
		r.cached = 0
	}
}

// bill adds a call that sends the context as it stands.
func (r *run) bill(purpose string, output int) *spend.Sighting {
	usage := spend.Usage{CacheRead: int64(r.cached), CacheWrite5m: int64(r.context - r.cached), Output: int64(output)}
	if r.uncached || r.Client == spend.Codex {
		usage.Input, usage.CacheWrite5m = usage.CacheWrite5m, 0
	}
	if !r.uncached {
		r.cached = r.context
	}
	call := &spend.Sighting{
		Source: r.source, Key: fmt.Sprint(r.ID, "/", len(r.calls)), Run: r.RunKey, At: spend.InstantOf(r.at), Labels: r.Labels, Usage: usage,
	}
	call.Labels[spend.Purpose] = purpose
	r.calls = append(r.calls, call)
	r.wait(time.Duration(2+output/60) * time.Second)
	return call
}

// say makes a call that answers in so many tokens.
func (r *run) say(output int) *spend.Sighting {
	call := r.bill(r.Labels[spend.Purpose], output)
	call.Shape, r.next = r.next, spend.Shape{}
	r.context += output
	return call
}

// step is a use of a tool, with its result.
type step struct {
	tool              string
	arguments, result spend.Text
	takes             time.Duration
	waits, fails      bool
}

func (d *day) step(tool string, resultTokens int) step {
	return step{tool: tool, arguments: d.text(30), result: d.text(resultTokens), takes: time.Duration(d.between(40, 4000)) * time.Millisecond}
}

// take makes a call that asks for a tool, whose result the next call carries.
func (r *run) take(s step) *spend.Sighting {
	call := r.say(r.day.between(80, 420))
	id := uint32(len(r.calls))
	call.Shape.AddUse(spend.ToolUse{ID: id, Name: s.tool, At: spend.InstantOf(r.at), Arguments: s.arguments, Waits: s.waits})
	r.wait(s.takes)
	r.next.AddInput(spend.Input{Author: spend.Tool, At: spend.InstantOf(r.at), Text: s.result, Use: id, Failed: s.fails})
	r.context += int(s.result.Bytes / replay.BytesPerToken)
	return call
}

// work takes some ordinary steps with any of the tools.
func (r *run) work(steps int, tools ...string) {
	for range steps {
		r.take(r.day.step(pick(r.day, tools...), r.day.between(200, 3600)))
	}
}
