package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	teamUsers = 500
	teamDays  = 91
	// oneCallShare of the calls pass the gateway as runs of their own.
	oneCallShare = 0.05
)

var (
	teamModels = []string{"claude-sonnet-4-6", "claude-sonnet-4-6", "claude-opus-4-6", "claude-sonnet-4-5"}
	teamTools  = []string{"Read", "Bash", "Edit", "Grep"}
)

// team generates the work of many people: sessions of some tens to hundreds of
// calls, half of them with subagents, and single calls through the gateway.
type team struct {
	*rand.Rand
	calls, single int
	batch         spend.Batch
}

func newTeam() *team { return &team{Rand: rand.New(rand.NewPCG(1, 2))} }

// work returns the runs that begin in an hour. It adds runs until the team's total reaches calls.
func (t *team) work(hour spend.Instant, calls int) spend.Batch {
	t.batch = spend.Batch{}
	for t.calls < calls {
		at := hour.Add(time.Duration(t.Int64N(int64(time.Hour))))
		user := t.IntN(teamUsers)
		var labels spend.Labels
		labels[spend.User] = fmt.Sprint("user-", user)
		labels[spend.Project] = fmt.Sprint("project-", (user+t.IntN(3))%60)
		labels.Set("team", fmt.Sprint("team-", user%25))
		if float64(t.single) < oneCallShare*float64(t.calls) {
			t.single++
			labels[spend.Agent] = fmt.Sprint("service-", user%20)
			labels[spend.Model] = "claude-haiku-4-5"
			t.converse(spend.Gateway, spend.Run{RunKey: spend.RunKey{ID: t.id()}, Labels: labels, Started: at}, 1)
		} else {
			t.session(at, labels)
		}
	}
	return t.batch
}

func (t *team) session(at spend.Instant, labels spend.Labels) {
	labels[spend.Client] = spend.ClaudeCode
	labels[spend.ClientVersion] = fmt.Sprint("2.1.", at.Time().YearDay()/7)
	labels[spend.Model] = teamModels[t.IntN(len(teamModels))]
	labels[spend.Purpose] = spend.PurposeMain
	labels[spend.Branch] = fmt.Sprint("branch-", t.IntN(200))
	root := spend.Run{
		RunKey: spend.RunKey{Client: spend.ClaudeCode, ID: t.id()}, Labels: labels, Started: at, HiddenKnown: t.IntN(2) == 0,
	}
	if t.IntN(50) == 0 {
		root.State = spend.Failed
		root.ErrorCode = "overloaded"
	}
	end := t.converse(spend.Logs, root, 15+int(60*t.ExpFloat64()))
	for range max(t.IntN(6)-2, 0) {
		labels[spend.Agent] = fmt.Sprint("agent-", t.IntN(6))
		labels[spend.Model] = "claude-haiku-4-5"
		labels[spend.Purpose] = spend.PurposeSubagent
		t.converse(spend.Logs, spend.Run{
			RunKey: spend.RunKey{Client: spend.ClaudeCode, Scope: root.ID, ID: t.id()[:17]}, Parent: root.RunKey,
			Labels: labels, Started: at + spend.Instant(t.Int64N(int64(end-at))),
		}, 5+t.IntN(30))
	}
}

// converse adds a run whose context grows call by call, and returns its end.
func (t *team) converse(source spend.Source, run spend.Run, calls int) spend.Instant {
	labels := run.Labels
	at := run.Started
	context := int64(0)
	for i := range calls {
		if t.IntN(40) == 0 {
			labels[spend.Skill] = []string{fmt.Sprint("skill-", t.IntN(12)), ""}[t.IntN(2)]
		}
		if context > 160_000 {
			context = 0
		}
		added := 200 + t.Int64N(2500)
		s := &spend.Sighting{
			Source: source, Key: fmt.Sprint("call-", t.calls), Run: run.RunKey, Born: run.Started, At: at, Labels: labels,
			Usage: spend.Usage{Input: 1 + t.Int64N(9), CacheRead: context, CacheWrite5m: added, Output: 20 + t.Int64N(900)},
		}
		s.Shape.Uses = []spend.ToolUse{{
			ID: uint32(i + 1), Name: teamTools[t.IntN(len(teamTools))], At: at,
			Arguments: spend.Text{Bytes: 80, Hash: spend.Hash(t.Uint32())},
		}}
		t.batch.Sightings = append(t.batch.Sightings, s)
		t.calls++
		context += added
		run.Ended = at
		at = at.Add(time.Duration((2 + 35*t.ExpFloat64()) * float64(time.Second)))
	}
	run.Born = run.Started
	run.Labels[spend.Model] = ""
	run.Labels[spend.Purpose] = ""
	t.batch.Runs = append(t.batch.Runs, run)
	return run.Ended
}

func (t *team) id() string { return fmt.Sprintf("%016x%016x", t.Uint64(), t.Uint64()) }
