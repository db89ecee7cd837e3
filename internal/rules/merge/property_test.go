package merge

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/spend"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

var noon = spend.InstantOf(time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC))

// merged returns the calls that sightings make, if they come in this order.
func merged(sightings ...spend.Sighting) []*spend.Call {
	set := NewSet(spend.Logs|spend.Telemetry|spend.Gateway|spend.API|spend.Import, len(sightings))
	queue := slices.Clone(sightings)
	var calls []*spend.Call
	for i := 0; i < len(queue); i++ {
		s := new(queue[i])
		matches := set.Match(s)
		if call := set.Mispaired(s, matches); call != nil {
			for _, displaced := range Displace(call, s.Source) {
				queue = append(queue, *displaced)
			}
			matches = []*spend.Call{call}
		}
		if call := set.Add(s, matches); len(matches) == 0 {
			calls = append(calls, call)
		}
	}
	return slices.DeleteFunc(calls, func(call *spend.Call) bool { return absorbed(call) })
}

// payer is a key, with the labels that its calls have.
type payer struct {
	key, user, project string
	bound              bool
}

// sighting returns a source's sighting of one of the payer's calls.
func (p payer) sighting(source spend.Source, name string, at spend.Instant, usage spend.Usage) spend.Sighting {
	s := spend.Sighting{Source: source, Key: fmt.Sprint(p.key, source, name, "/1"), At: at, Usage: usage}
	s.Run = spend.RunKey{ID: s.Key}
	s.Labels = spend.Labels{spend.Model: "gpt-4.1", spend.User: p.user, spend.Project: p.project, spend.Attributes: "key=" + p.key}
	switch s.Reporter = spend.ByAgent; source {
	case spend.Gateway:
		s.Reporter = spend.ByGateway
	case spend.Telemetry:
		s.Span = &spend.Span{Instrument: "library"}
	}
	if p.bound {
		s.Reporter += spend.BoundSuffix
	}
	return s
}

// share is a payer's part of the bill.
type share struct {
	calls  int
	usage  spend.Usage
	billed spend.Money
}

func (s share) plus(usage spend.Usage, billed *spend.Money) share {
	if billed != nil {
		s.billed += *billed
	}
	return share{s.calls + 1, s.usage.Plus(usage), s.billed}
}

func sharesOf(calls []*spend.Call) map[string]share {
	shares := map[string]share{}
	for _, call := range calls {
		key := keyName(&call.Sighting)
		shares[key] = shares[key].plus(call.Usage, call.Billed)
	}
	return shares
}

// drawTraffic makes up a payer's calls, with few distinct counts and close
// times. All of them are seen by the same sources, with ids or without.
func drawTraffic(t *rapid.T, p payer) (sightings []spend.Sighting, truth share) {
	all := []spend.Source{spend.Gateway, spend.Telemetry, spend.API, spend.Import}
	sources := rapid.SliceOfNDistinct(rapid.SampledFrom(all), 1, 3, rapid.ID).Draw(t, "sources")
	withIDs := rapid.Bool().Draw(t, "ids")
	at := noon
	for i := range rapid.IntRange(1, 6).Draw(t, "calls") {
		at = at.Add(rapid.SampledFrom([]time.Duration{5 * time.Second, 90 * time.Second, 10 * time.Minute}).Draw(t, "pause"))
		usage := spend.Usage{Input: rapid.Int64Range(1, 2).Draw(t, "input") * 1000, Output: rapid.Int64Range(1, 2).Draw(t, "output") * 100}
		truth = truth.plus(usage, nil)
		for _, source := range sources {
			s := p.sighting(source, fmt.Sprint(i), at+spend.Instant(rapid.IntRange(0, 1000).Draw(t, "delay")), usage)
			if withIDs || source == spend.Gateway {
				s.ResponseID = fmt.Sprint("resp_", p.key, i)
			}
			sightings = append(sightings, s)
		}
	}
	return sightings, truth
}

func TestPayersWithEqualCountsGetTheirOwnBillsInAnyOrder(t *testing.T) {
	payers := []payer{
		{key: "a", user: "ana", bound: true}, {key: "b", user: "ben", bound: true},
		{key: "c", user: "cem"}, {key: "d", project: "shop"}, {key: "e"},
	}
	rapid.Check(t, func(t *rapid.T) {
		var all []spend.Sighting
		want := map[string]share{}
		for _, p := range rapid.SliceOfNDistinct(rapid.SampledFrom(payers), 1, 3, rapid.ID).Draw(t, "payers") {
			sightings, truth := drawTraffic(t, p)
			all, want[p.key] = append(all, sightings...), truth
		}
		all = append(all, rapid.SliceOfN(rapid.SampledFrom(all), 0, 4).Draw(t, "repeated")...)
		if got := sharesOf(merged(rapid.Permutation(all).Draw(t, "order")...)); !maps.Equal(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

// drawFalseReport returns a false report that has the ids of a true sighting.
func drawFalseReport(t *rapid.T, sender payer, truth spend.Sighting) spend.Sighting {
	source := rapid.SampledFrom([]spend.Source{spend.Logs, spend.Telemetry, spend.Gateway, spend.API, spend.Import}).Draw(t, "source")
	usage := rapid.SampledFrom([]spend.Usage{truth.Usage, {Input: 1}, {Input: truth.Usage.Input, Output: 1e6}}).Draw(t, "usage")
	report := sender.sighting(source, "lie"+truth.Key, truth.At, usage)
	if report.Reporter = spend.ByAgent; sender.bound {
		report.Reporter += spend.BoundSuffix
	}
	if source == truth.Source && rapid.Bool().Draw(t, "same key") {
		report.Key, report.Run, report.Revision = truth.Key, truth.Run, 9
	}
	report.ResponseID, report.Service.Tier = truth.ResponseID, "batch"
	report.Billed = new(rapid.SampledFrom([]spend.Money{0, 500 * spend.Dollar}).Draw(t, "cost"))
	report.ClientEstimate = report.Billed
	return report
}

func TestAUsersKeyChangesNoOtherUsersBill(t *testing.T) {
	sender := payer{key: "b", user: "ben", bound: true}
	rapid.Check(t, func(t *rapid.T) {
		all, want := drawTraffic(t, payer{key: "a", user: "ana", bound: rapid.Bool().Draw(t, "bound")})
		for _, truth := range rapid.SliceOfN(rapid.SampledFrom(all), 1, 4).Draw(t, "claimed") {
			all = append(all, drawFalseReport(t, sender, truth))
		}
		if got := sharesOf(merged(rapid.Permutation(all).Draw(t, "order")...))["a"]; got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestNoAgentKeyLowersOrMovesWhatTheGatewayHas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		agent := payer{key: "a", user: "ana", bound: rapid.Bool().Draw(t, "bound")}
		measured := agent.sighting(spend.Gateway, "call", noon, spend.Usage{Input: 1000, Output: 100})
		measured.ResponseID, measured.Run.ID = "resp_1", "named"
		measured.Quality = rapid.SampledFrom([]spend.Quality{spend.Final, spend.Partial, spend.Guessed}).Draw(t, "quality")
		all := []spend.Sighting{measured}
		for range rapid.IntRange(1, 3).Draw(t, "lies") {
			report := drawFalseReport(t, agent, measured)
			report.Labels[spend.Model] = rapid.SampledFrom([]string{"gpt-4.1", "gpt-4.1-nano"}).Draw(t, "model")
			report.At = report.At.Add(-rapid.SampledFrom([]time.Duration{0, 40 * 24 * time.Hour}).Draw(t, "backdated"))
			all = append(all, report)
		}

		calls := merged(rapid.Permutation(all).Draw(t, "order")...)
		call := calls[slices.IndexFunc(calls, func(call *spend.Call) bool {
			return anySighting(call, nil, func(seen, _ *spend.Sighting) bool { return seen.Measured() })
		})]
		raised := measured.Quality != spend.Final && measured.Usage.Beyond(call.Usage) == spend.Usage{}
		if call.Usage != measured.Usage && !raised || call.Quality != measured.Quality ||
			call.Billed != nil || call.ClientEstimate != nil || call.Service != measured.Service ||
			call.Labels[spend.Model] != "gpt-4.1" || call.Run != measured.Run || call.At != noon {
			t.Fatalf("the call became %+v", call.Sighting)
		}
	})
}
