package spend_test

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/spend"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

var usages = rapid.Custom(func(t *rapid.T) spend.Usage {
	count := rapid.Int64Range(0, spend.MaxCallCount)
	u := spend.Usage{Input: count.Draw(t, "input"), CacheRead: count.Draw(t, "read"), CacheWrite5m: count.Draw(t, "write"), Output: count.Draw(t, "output")}
	for range rapid.IntRange(0, 5).Draw(t, "units") {
		u.Set(spend.Unit(rapid.IntRange(0, int(spend.UnitCount)-1).Draw(t, "unit")), count.Draw(t, "count"))
	}
	return u
})

func TestDetailAddsAndSubtractsLikeCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := usages.Draw(t, "a"), usages.Draw(t, "b")
		for unit := range spend.UnitCount {
			if got := a.Plus(b).Count(unit); got != a.Count(unit)+b.Count(unit) {
				t.Fatalf("%s sums to %d", unit, got)
			}
		}
		if a.Plus(b) != b.Plus(a) || a.Minus(b).Plus(b) != a || b.Plus(a.Beyond(b)) != a.Max(b) {
			t.Fatal("equal counts do not compare as equal")
		}
		var read spend.Usage
		if text, err := json.Marshal(a); err != nil || json.Unmarshal(text, &read) != nil || read != a {
			t.Fatalf("%s is read as %+v", text, read)
		}
	})
}

func TestSplittingKeepsEveryToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u := usages.Draw(t, "usage")
		plain, counts := u.Split()
		tokens := plain.Tokens()
		for unit := range spend.UnitCount {
			if u.ParentCount(unit) != nil {
				tokens += counts[unit]
			}
		}
		if tokens != u.Tokens() || plain.Check(spend.MaxCallCount) != nil {
			t.Fatalf("%+v and %v", plain, counts)
		}
	})
}

func TestUnknownNamesMergeInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var a, b, all spend.Service
		for i, name := range rapid.SliceOfN(rapid.String(), 0, 20).Draw(t, "names") {
			[]*spend.Service{&a, &b}[i%2].NoteUnknown(name)
			all.NoteUnknown(name)
		}
		if a.Or(b) != all || b.Or(a) != all || len(all.Unknown) > 2*spend.MaxNameBytes {
			t.Fatalf("%q and %q, want %q", a.Or(b).Unknown, b.Or(a).Unknown, all.Unknown)
		}
	})
}

func BenchmarkTotalsAdd(b *testing.B) {
	plain := spend.Totals{Calls: 1, Usage: spend.Usage{Input: 5000}}
	audio := plain
	audio.Usage.Set(spend.AudioInput, 4000)
	for name, one := range map[string]spend.Totals{"plain": plain, "audio": audio} {
		b.Run(name, func(b *testing.B) {
			var sum spend.Totals
			for b.Loop() {
				sum.Add(one)
			}
		})
	}
}
