package main

import (
	"fmt"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// shape is a kind of history that differs from a coding team's.
type shape struct {
	name string
	// large is how many of its units the large data set has.
	large int
	make  func(t *team, units int)
}

const wideDays = 28

var shapes = []shape{
	{"tiny runs", 200_000, func(t *team, runs int) {
		for i := range runs {
			t.converse(spend.Gateway, t.runOf(fmt.Sprint("service-", i%20), i%50), 1+i%2)
		}
	}},
	{"calls in one run", 50_000, func(t *team, calls int) {
		run := t.runOf("marathon", 0)
		run.Started = spend.InstantOf(time.Now().AddDate(0, 0, -wideDays))
		t.converse(spend.Logs, run, calls)
	}},
	{"users", 5000, func(t *team, users int) {
		for i := range 3 * users {
			t.converse(spend.Telemetry, t.runOf("assistant", i%users), 20)
		}
	}},
}

// runOf returns a run that began on one of the last days.
func (t *team) runOf(agent string, user int) spend.Run {
	ago := 24*time.Hour + time.Duration(t.Int64N(int64((wideDays-1)*24*time.Hour)))
	run := spend.Run{RunKey: spend.RunKey{ID: t.id()}, Started: spend.InstantOf(time.Now().Add(-ago))}
	run.Labels[spend.Agent] = agent
	run.Labels[spend.User] = fmt.Sprint("user-", user)
	run.Labels[spend.Project] = fmt.Sprint("project-", user%60)
	run.Labels[spend.Model] = teamModels[t.IntN(len(teamModels))]
	return run
}
