package merge

import (
	"maps"
	"path"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

// sessionLog builds what the logs of some linked sessions say. All usage is input tokens of one model.
type sessionLog struct {
	runs      []spend.Run
	snapshots []spend.Snapshot
	lines     []spend.Sighting
	now       spend.Instant
}

// open starts the log of a session. What follows is in that log.
func (l *sessionLog) open(id string) *sessionLog {
	l.now += 1000
	l.runs = append(l.runs, spend.Run{RunKey: sessionKey(id), Born: l.now})
	return l
}

// call adds a call, or a copy of one if an earlier log has the key.
func (l *sessionLog) call(key string, tokens int64) *sessionLog {
	l.now += 1000
	run := l.runs[len(l.runs)-1]
	s := logLine(run.ID, key, 0)
	s.Born, s.At, s.Usage.Input = run.Born, l.now, tokens
	l.lines = append(l.lines, s)
	return l
}

// total adds a snapshot of a counter that started at epoch, and has run for some time.
func (l *sessionLog) total(epoch spend.Instant, ranMillis, tokens int64) *sessionLog {
	l.snapshots = append(l.snapshots, spend.Snapshot{
		Run: l.runs[len(l.runs)-1].RunKey, Epoch: epoch, At: l.now, Until: l.now + 1000, DurationMillis: ranMillis,
		Models: map[string]spend.Usage{"gpt-4.1": {Input: tokens}},
	})
	return l
}

func (l *sessionLog) linked() *LinkedRuns {
	return NewLinkedRuns(l.runs, l.snapshots, merged(l.lines...))
}

func TestHiddenSpend(t *testing.T) {
	// The session s has a call of 100 tokens, and a snapshot with 30 more.
	s := func() *sessionLog { return new(sessionLog).open("s").call("a", 100).total(1, 0, 130) }
	type hidden = map[string]int64 // tokens by session and snapshot
	for name, c := range map[string]struct {
		log  *sessionLog
		want hidden
	}{
		"a total beyond the calls":   {s(), hidden{"s/0": 30}},
		"a total below the calls":    {new(sessionLog).open("s").call("a", 100).total(1, 0, 90), hidden{}},
		"no growth":                  {s().total(1, 0, 130), hidden{"s/0": 30}},
		"growth that a call is":      {s().call("b", 200).total(1, 0, 330), hidden{"s/0": 30}},
		"growth beyond a call":       {s().call("b", 200).total(1, 0, 335), hidden{"s/0": 30, "s/1": 5}},
		"a counter that began again": {s().call("b", 200).total(2500, 0, 207), hidden{"s/0": 30, "s/1": 7}},
		"a new counter that kept the totals": {
			new(sessionLog).open("s").call("a", 100).total(1, 2000, 130).call("b", 200).total(2500, 2500, 335),
			hidden{"s/0": 30, "s/1": 5},
		},
		"a fork that inherits the counter": {
			s().open("fork").call("a", 100).call("b", 200).total(1, 0, 339),
			hidden{"s/0": 30, "fork/0": 9},
		},
		"a fork of a compacted history": {
			s().open("fork").call("b", 200).total(1, 0, 339),
			hidden{"s/0": 30, "fork/0": 9},
		},
	} {
		got := hidden{}
		for _, remainder := range c.log.linked().Remainders() {
			got[path.Dir(remainder.Key)] += remainder.Usage.Tokens()
		}
		if !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAForksOriginOwnsTheLastCallThatItCopied(t *testing.T) {
	log := new(sessionLog).open("s").call("a", 1)
	log.open("fork").call("a", 1).call("b", 1)
	log.open("second").call("a", 1).call("b", 1).call("c", 1)
	want := map[spend.RunKey]spend.RunKey{sessionKey("fork"): sessionKey("s"), sessionKey("second"): sessionKey("fork")}
	if got := log.linked().Origins(); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestARoutedCallIsNotHiddenSpendOnTheModelThatWasAskedFor(t *testing.T) {
	const asked, answered = "claude-opus-4-6", "claude-haiku-4-5"
	session := spend.Run{RunKey: spend.RunKey{Client: spend.ClaudeCode, ID: "s"}}
	routed := resolve([]spend.Sighting{{
		Source: spend.Gateway, Run: session.RunKey, Session: "s", At: 10,
		Labels: spend.Labels{spend.Model: answered, spend.Policy: "routed"}, Usage: spend.Usage{Input: 1000},
	}})
	total := spend.Snapshot{Run: session.RunKey, At: 20, Models: map[string]spend.Usage{asked: {Input: 1000}, answered: {Input: 30}}}

	hidden := NewLinkedRuns([]spend.Run{session}, []spend.Snapshot{total}, []*spend.Call{&routed}).Remainders()
	if len(hidden) != 1 || hidden[0].Labels[spend.Model] != answered || hidden[0].Usage != (spend.Usage{Input: 30}) {
		t.Errorf("got %+v, want only the 30 tokens of the client's own side call", hidden)
	}
}
