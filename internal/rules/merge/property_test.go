package merge

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/spend"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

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
			return anySighting(call, nil, func(seen, _ *spend.Sighting) bool { return seen.FromOwnGateway() })
		})]
		raised := measured.Quality != spend.Final && measured.Usage.Beyond(call.Usage) == spend.Usage{}
		if call.Usage != measured.Usage && !raised || call.Quality != measured.Quality ||
			call.Billed != nil || call.ClientEstimate != nil || call.Service != measured.Service ||
			call.Labels[spend.Model] != "gpt-4.1" || call.Run != measured.Run || call.At != noon {
			t.Fatalf("the call became %+v", call.Sighting)
		}
	})
}

// drawSightingsOfOneCall returns what some sources say of one request. They agree on nothing but its id.
func drawSightingsOfOneCall(t *rapid.T) (all []spend.Sighting) {
	sources := []spend.Source{spend.Logs, spend.Telemetry, spend.Gateway, spend.API, spend.Import}
	for _, source := range rapid.SliceOfNDistinct(rapid.SampledFrom(sources), 1, 5, rapid.ID).Draw(t, "sources") {
		s := reportOfRequest(source, rapid.Int64Range(1, 3).Draw(t, "output"))
		s.At += spend.Instant(rapid.IntRange(0, 1000).Draw(t, "delay"))
		s.Quality = rapid.SampledFrom([]spend.Quality{spend.Final, spend.Partial}).Draw(t, "quality")
		s.Labels[spend.User] = rapid.SampledFrom([]string{"", "ana", "ben"}).Draw(t, "user")
		s.Billed = rapid.SampledFrom([]*spend.Money{nil, new(spend.Cent), new(spend.Dollar)}).Draw(t, "billed")
		all = append(all, s)
	}
	return all
}

func TestOrderAndRepetitionChangeNoFieldOfACall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := drawSightingsOfOneCall(t)
		want := merged(all...)
		all = append(all, rapid.SliceOfN(rapid.SampledFrom(all), 0, 4).Draw(t, "repeated")...)
		got := merged(rapid.Permutation(all).Draw(t, "order")...)
		if len(got) != 1 || !reflect.DeepEqual(got, want) {
			t.Fatalf("%d calls, the first %+v, want only %+v", len(got), got[0], want[0])
		}
	})
}

// The store loads only the calls under a sighting's lookup keys, so a match that they miss would count twice.
func TestLookupKeysFindEveryMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all, _ := drawTraffic(t, payer{key: "app"})
		set := NewSet(allSources, 0)
		for _, s := range rapid.Permutation(all).Draw(t, "order") {
			lookups := AppendLookupKeys(nil, &s, allSources)
			indexed := func(seen, _ *spend.Sighting) bool {
				return slices.ContainsFunc(AppendIndexKeys(nil, seen), func(key IndexKey) bool { return slices.Contains(lookups, key) })
			}
			matches := set.Match(&s)
			for _, match := range matches {
				if !anySighting(match, nil, indexed) {
					t.Fatalf("no lookup key of %+v finds %+v", s, match)
				}
			}
			set.Add(&s, matches)
		}
	})
}
