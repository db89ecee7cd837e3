package merge

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

func TestManyEqualCallsPairInAnyOrder(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		var all []spend.Sighting
		truth := map[string]share{}
		for i := range 600 {
			p := payer{key: fmt.Sprint("key", random.IntN(3))}
			at := noon + spend.Instant(random.IntN(1+int(seed)*200_000))
			usage := spend.Usage{Input: 1000, Output: 100 + random.Int64N(2)}
			truth[p.key] = truth[p.key].plus(usage, nil)
			request, span := p.sighting(spend.Gateway, fmt.Sprint(i), at, usage), p.sighting(spend.Telemetry, fmt.Sprint(i), at+20, usage)
			if seed%2 == 0 { // only its trace then finds the partner of a span
				request.Session = traceID(&span)
				span.At = span.At.Add(10 * time.Minute)
				span.Labels.Set("key", "collector")
			}
			all = append(all, request, span)
		}
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		if got := sharesOf(merged(all...)); !maps.Equal(got, truth) {
			t.Errorf("seed %d: the bills are %v, want %v", seed, got, truth)
		}
	}
}

func TestASightingIsComparedWithFewOfManyEqualCalls(t *testing.T) {
	for _, outputs := range []int64{1, 5000} {
		set := NewSet(spend.Gateway|spend.Telemetry, 0)
		sighting := func(source spend.Source, i int64) *spend.Sighting {
			return new(payer{key: "app"}.sighting(source, fmt.Sprint(i), noon+spend.Instant(i), spend.Usage{Input: 1000, Output: i % outputs}))
		}
		for i := range int64(5000) {
			set.Add(sighting(spend.Gateway, i), nil)
		}
		for i := range int64(5000) {
			span := sighting(spend.Telemetry, i)
			compared, matches := len(set.candidates(span)), set.Match(span)
			if compared > maxSmallBucket || len(matches) != 1 || matches[0].At != span.At {
				t.Fatalf("span %d is compared with %d calls, and matches %v", i, compared, matches)
			}
			set.Add(span, matches)
		}
	}
}
