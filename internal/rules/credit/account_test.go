package credit

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/spend"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

const day = 24 * time.Hour

var opening = spend.InstantOf(time.Date(2027, 1, 10, 12, 0, 0, 0, time.UTC))

func drawMoney(t *rapid.T, name string, least int64) spend.Money {
	return spend.Money(rapid.Int64Range(least, 500).Draw(t, name)) * spend.Cent
}

func drawLater(t *rapid.T, than spend.Instant, most time.Duration) spend.Instant {
	return than + spend.Instant(rapid.Int64Range(1, most.Milliseconds()).Draw(t, "later"))
}

func drawPlan(t *rapid.T) Plan {
	return Plan{
		Value: defaultValue, Monthly: drawMoney(t, "monthly", 1), RolloverCap: drawMoney(t, "cap", 0), Day: rapid.IntRange(1, 31).Draw(t, "day"),
		Zone: rapid.SampledFrom([]spend.Zone{"UTC", "Europe/Madrid", "America/Santiago", "Pacific/Kiritimati"}).Draw(t, "zone"),
	}
}

// drawAccount returns an account with a history, and the time at its end.
func drawAccount(t *rapid.T) (*Account, spend.Instant) {
	a, now := Open(opening), opening
	a.SetPlan(now, drawPlan(t))
	for range rapid.IntRange(0, 40).Draw(t, "steps") {
		switch now = drawLater(t, now, 20*day); rapid.IntRange(0, 5).Draw(t, "action") {
		case 0:
			a.TopUp(now, "", drawMoney(t, "top-up", 1), 0)
		case 1:
			a.TopUp(now, "", drawMoney(t, "top-up", 1), drawLater(t, now, 60*day))
		case 2:
			a.Charge(now, Adjusted, -drawMoney(t, "refund", 0), "")
		case 3:
			a.SetPlan(now, drawPlan(t))
		default:
			a.Charge(now, Charged, drawMoney(t, "charge", 0), "")
		}
	}
	return a, now
}

func TestEntriesGiveTheBalance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, _ := drawAccount(t)
		var replayed Balance
		for _, e := range a.Unsaved {
			replayed.Apply(e)
		}
		if !a.Consistent() || !reflect.DeepEqual(replayed, a.Balance) || !slices.IsSortedFunc(a.Unsaved, func(a, b Entry) int { return cmp.Compare(a.At, b.At) }) {
			t.Fatalf("the balance is %+v, and its entries are %+v", a.Balance, a.Unsaved)
		}
	})
}

func TestSoonestExpiryBurnsFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, now := drawAccount(t)
		before, left, amount := slices.Clone(a.Grants), a.Left(), drawMoney(t, "charge", 1)
		if a.Charge(now, Charged, amount, ""); a.Left() != left-amount {
			t.Fatalf("%s less %s left %s", left, amount, a.Left())
		}
		expiry := func(g Grant) spend.Instant { return cmp.Or(g.Expires, math.MaxInt64) }
		for i, paid := range a.Grants {
			for _, spared := range a.Grants {
				sooner := expiry(spared) < expiry(paid) || expiry(spared) == expiry(paid) && spared.ID < paid.ID
				if paid.Left < before[i].Left && spared.Left > 0 && sooner {
					t.Fatalf("%+v paid before %+v", paid, spared)
				}
			}
		}
	})
}

func TestRefundUndoesItsCharge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, now := drawAccount(t)
		before, amount := a.Balance, drawMoney(t, "charge", 1)
		a.Charge(now, Charged, amount, "")
		if a.Charge(now, Adjusted, -amount, ""); a.Consumed != before.Consumed || a.Expired != before.Expired || a.Owed != before.Owed || !a.Consistent() {
			t.Fatalf("%+v became %+v", before, a.Balance)
		}
	})
}

func TestSplittingAPeriodChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		split, now := drawAccount(t)
		whole := *split
		whole.Grants, whole.Unsaved = slices.Clone(split.Grants), slices.Clone(split.Unsaved)
		for range rapid.IntRange(2, 6).Draw(t, "parts") {
			now = drawLater(t, now, 70*day)
			if rapid.Bool().Draw(t, "at a boundary") {
				now = split.Plan.periodEnd(now)
			}
			split.Advance(now)
		}
		if whole.Advance(now); !reflect.DeepEqual(&whole, split) {
			t.Fatalf("at once: %+v\nin parts: %+v", whole, *split)
		}
	})
}

func TestRolloverIsCappedAndLastsOnePeriod(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, plan := Open(opening), drawPlan(t)
		a.SetPlan(opening, plan)
		var rolled spend.Money
		for range 4 {
			spent := min(drawMoney(t, "spent", 0), a.Left())
			a.Charge(a.Renews-1, Charged, spent, "")
			rolled = min(plan.Monthly-max(spent-rolled, 0), plan.RolloverCap)
			if a.Advance(a.Renews); a.Left() != plan.Monthly+rolled {
				t.Fatalf("a period begins with %s, want %s and %s rolled over", a.Left(), plan.Monthly, rolled)
			}
		}
	})
}

func TestChangingTheZoneMakesNoExtraGrant(t *testing.T) {
	a, plan := Open(opening), Plan{Monthly: spend.Dollar, Day: 1, Zone: "UTC"}
	a.SetPlan(opening, plan)
	plan.Zone = "America/New_York"
	a.SetPlan(opening, plan)
	if a.Advance(opening.Add(30 * day)); a.Granted != 2*spend.Dollar {
		t.Errorf("January and February were granted %s", a.Granted)
	}
}
