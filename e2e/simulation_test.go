package e2e

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

var (
	firstSeed = flag.Uint64("sim.seed", 1, "the first seed of the simulation")
	seeds     = flag.Uint64("sim.seeds", 4, "how many seeds to simulate")
	stepsEach = flag.Int("sim.steps", 150, "how many steps to take from each seed")
)

// requiredEvents must each happen, or the simulation has shown less than it claims.
var requiredEvents = []string{
	"answered", "answered under another name", "refused", "refused by a late label", "in flight", "abandoned", "cut",
	"crash with calls in flight", "late label", "late label with calls in flight", "equal counts by the API",
	"equal counts in a span", "a report of no cost", "a report on another's call",
}

// TestProvidersBillSimulation takes random steps against a real server. Its
// oracle is what the provider billed: a budget is exceeded by at most one call, a
// strict one never, and each payer's total is that payer's own bill.
func TestProvidersBillSimulation(t *testing.T) {
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newSimulation(t, seed, seen)
			for i := range *stepsEach {
				s.step()
				if i%25 == 24 {
					s.verify()
				}
			}
			s.verify()
		})
	}
	t.Log(seen)
	for _, event := range requiredEvents {
		if seen[event] == 0 {
			t.Errorf("no step was of the kind %q", event)
		}
	}
}

// These are the payers. Two call through the gateway with their own keys. One only
// reports its calls to the API, and one only sends spans. One uses Claude Code,
// whose team and user only telemetry names. The last one reports false costs.
const (
	firstPayer, secondPayer = "first", "second"
	reporter, tracer        = "reporter", "tracer"
	coder, liar             = "coder@example.com", "liar"
)

// providerCall is a call as the provider knows it. Amounts are in dollars.
type providerCall struct {
	payer                 string
	session               *codingSession
	input, output         int64
	cost                  float64
	requestID, responseID string
	// lost says that its usage never reached gasto.
	lost bool

	release  chan struct{}
	hangUp   context.CancelFunc
	answered chan struct{}
}

type codingSession struct {
	id       string
	labelled bool
}

// simBudget is a budget, or one value's part of one.
type simBudget struct {
	name   string
	covers func(*providerCall) bool
}

type simulation struct {
	*gatewayServer
	*rand.Rand
	strict   bool
	limits   map[string]float64
	keys     map[string]string
	adminKey string

	calls, flying []*providerCall
	session       *codingSession

	// next is the provider's script for the request that is being sent.
	mutex   sync.Mutex
	next    scripted.Script
	arrived chan struct{}

	ids     int
	history []string
	seen    map[string]int
}

func newSimulation(t *testing.T, seed uint64, seen map[string]int) *simulation {
	s := &simulation{
		Rand: rand.New(rand.NewPCG(seed, 0)), strict: seed%2 == 0, seen: seen, arrived: make(chan struct{}, 1),
		limits: map[string]float64{"model": 0.5, "team": 0.3}, keys: map[string]string{},
	}
	s.gatewayServer = newGateway(t, func(*scripted.Call) scripted.Script {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.arrived <- struct{}{}
		return s.next
	}, `wait = "20ms"`)
	for _, payer := range []string{firstPayer, secondPayer, reporter, tracer, liar} {
		s.keys[payer] = s.key("agent", "--label", "user="+payer, "--label", "project="+payer)
	}
	s.keys[coder], s.adminKey = s.agent, s.admin
	s.session = &codingSession{id: s.id("session")}

	strict := fmt.Sprint("--strict=", s.strict)
	s.ok("budgets", "set", "model", "--limit", "0.5", "--per", "month", "--each", "user", "--where", "model="+choose(s, gpt4oNames), strict)
	s.ok("budgets", "set", "team", "--limit", "0.3", "--per", "month", "--where", "team=pay", strict)
	return s
}

// budgetOf returns the budget that covers a call, judging by the labels that are known so far, or nil.
func budgetOf(call *providerCall) *simBudget {
	switch {
	case call.session == nil:
		return &simBudget{"model", func(other *providerCall) bool { return other.payer == call.payer }}
	case call.session.labelled:
		return &simBudget{"team", func(other *providerCall) bool { return other.session != nil && other.session.labelled }}
	}
	return nil
}

// bill sums what the provider has billed, or will, under a budget. The second
// sum counts each call whose usage gasto cannot know at the most that one costs.
func (s *simulation) bill(b *simBudget) (billed, atMost float64) {
	for _, call := range s.calls {
		if !b.covers(call) {
			continue
		}
		billed += call.cost
		if call.lost || call.release != nil {
			atMost += maxCallCost
		} else {
			atMost += call.cost
		}
	}
	return billed, atMost
}

// verify lets every call end, and compares each payer's total with the provider's bill.
func (s *simulation) verify() {
	for len(s.flying) > 0 {
		s.answerOne()
	}
	if !s.session.labelled {
		s.labelSession()
	}
	rows := s.by("user")
	delete(rows, liar)
	for _, payer := range []string{firstPayer, secondPayer, reporter, tracer, coder} {
		var calls, lost int64
		var known float64
		for _, call := range s.calls {
			switch {
			case call.payer != payer:
				continue
			case call.lost:
				lost++
			default:
				known += call.cost
			}
			calls++
		}
		got := rows[payer]
		delete(rows, payer)
		if got.Calls != calls || math.Abs(got.Cost-got.Estimated-known) > 1e-9 || (got.Estimated > 0) != (lost > 0) || got.Estimated > float64(lost)*maxCallCost {
			s.fail("%s has %d calls for $%v, of which $%v is estimated; the provider billed %d calls: %d lost, and the rest for $%v",
				payer, got.Calls, got.Cost, got.Estimated, calls, lost, known)
		}
	}
	if len(rows) > 0 {
		s.fail("the bill has other payers: %+v", rows)
	}
	s.ok("check")
}

func (s *simulation) note(event string, details ...any) {
	s.seen[event]++
	s.history = append(s.history, fmt.Sprintln(event, details))
}

func (s *simulation) fail(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(s.history[max(len(s.history)-30, 0):], ""))
}

func (s *simulation) id(kind string) string {
	s.ids++
	return fmt.Sprint(kind, "-", s.ids)
}

func choose[T any](s *simulation, among []T) T { return among[s.IntN(len(among))] }
