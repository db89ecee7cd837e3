package ledger

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// recordChain records runs that each delegate to the next. Each makes one call for a cent.
func recordChain(t *testing.T, m *fixture, length int) (keys []spend.RunKey) {
	var batch spend.Batch
	var parent spend.RunKey
	for i := range length {
		key := spend.RunKey{ID: fmt.Sprint("link-", i)}
		batch.Runs = append(batch.Runs, spend.Run{RunKey: key, Parent: parent, Started: opening.Add(-time.Minute)})
		batch.Sightings = append(batch.Sightings,
			&spend.Sighting{Source: spend.API, Key: key.ID, Run: key, At: opening, Billed: new(spend.Cent)})
		keys = append(keys, key)
		parent = key
	}
	_, err := m.Record(t.Context(), admin.Workspace, batch)
	succeed(t, err)
	return keys
}

// setRandomLimits changes a run in memory only. Its limits are near what its tree of some calls has used.
func setRandomLimits(p *posting, run *store.Run, calls int64, r *rand.Rand) {
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	near := func(used int64) int64 { return used - 1 + r.Int64N(4) }
	control := p.control(run)
	for _, limits := range []*limit.Limits{&control.Own, &control.Lifted} {
		limits.Max = map[limit.Kind]int64{}
		values := [...]int64{near(calls * int64(spend.Cent)), near(calls), near(60_000), 10 + r.Int64N(3)*10, near(2)}
		for i, kind := range []limit.Kind{limit.MaxCost, limit.MaxCalls, limit.MaxDuration, limit.MaxDepth, limit.MaxLoop} {
			if oneIn(20) {
				limits.Max[kind] = values[i]
			}
		}
	}
	if run.ParentRowID == 0 {
		control.Lifted.Max[limit.MaxDepth] = 25
	}
	if oneIn(20) {
		control.Reserve = spend.Cent
	}
	if oneIn(100) {
		control.Stopped = &limit.Refusal{Limit: limit.RunState, Name: run.ID}
	}
	if oneIn(4) {
		control.UnpricedModel = "unknown"
		run.Totals.UnpricedCalls = 1
	}
	p.account(store.RunCap(run.RowID).Reserved()).amount = spend.Money(r.IntN(3))
}

func TestAShortLineageIsJudgedLikeTheWholeOne(t *testing.T) {
	m := meterWithRun(t)
	keys := recordChain(t, m, 30)
	reasons := map[limit.Kind]bool{}
	var omitted int64
	for seed := range uint64(100) {
		succeed(t, m.db.Read(t.Context(), func(tx *store.Tx) error {
			p := m.begin(tx, admin.Workspace, nil)
			r := rand.New(rand.NewPCG(seed, 0))
			for i, key := range keys {
				setRandomLimits(p, p.FindRun(key), int64(len(keys)-i), r)
			}
			lineages := newShortLineages(p.Run, p.effectOf)
			for _, key := range keys {
				run := p.FindRun(key)
				short := lineages.of(run)
				got, _ := p.checkLineage(short.runs, activity{omittedAncestors: short.omitted})
				want, _ := p.checkNextCall(run, 0)
				if !reflect.DeepEqual(got, want) {
					t.Fatalf("seed %d, %s: refused with %+v, want %+v", seed, key.ID, got.Refusal, want.Refusal)
				}
				if got, want := p.limits(short.runs).InForce(), p.limits(p.Lineage(run)).InForce(); !reflect.DeepEqual(got, want) {
					t.Fatalf("seed %d, %s: the limits are %v, want %v", seed, key.ID, got, want)
				}
				if want.Refusal != nil {
					reasons[want.Limit] = true
				}
				omitted += short.omitted
			}
			return p.Err
		}))
	}
	if len(reasons) < 6 || omitted == 0 {
		t.Errorf("the cases are too few: %d ancestors were omitted, and the reasons were %v", omitted, reasons)
	}
}
