package ledger

import (
	"errors"
	"fmt"
	"testing"

	"github.com/gasto-dev/gasto/internal/features/meter"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// meterWithRun returns a meter on which the run "work" is running.
func meterWithRun(t *testing.T) *fixture {
	db, err := openDB(t)
	succeed(t, err)
	t.Cleanup(func() { succeed(t, db.Close()) })
	m, err := newFixture(t.Context(), db, listPrices)
	succeed(t, err)
	m.SetClock(opening.Time)
	_, err = m.StartRun(t.Context(), admin, Start{ID: "work"})
	succeed(t, err)
	return m
}

// reportMillion reports a million tokens of input.
func reportMillion(t *testing.T, m *fixture, id, model string) Standing {
	standing, err := m.ReportCall(t.Context(), admin, "work", CallReport{ID: id, RequestID: id, Model: model, Usage: spend.Usage{Input: 1_000_000}})
	succeed(t, err)
	return standing
}

func TestCorrectingACallFromBeforeCreditsRefundsNothing(t *testing.T) {
	m := meterWithRun(t)
	free := reportMillion(t, m, "free", "claude-sonnet-4-6").Cost
	_, err := m.AddCredits(t.Context(), admin.Workspace, TopUp{Amount: 100 * spend.Dollar})
	succeed(t, err)
	paid := reportMillion(t, m, "paid", "claude-sonnet-4-6").Cost - free

	recorded, err := m.Record(t.Context(), admin.Workspace, spend.Batch{Sightings: []*spend.Sighting{{
		Source: spend.Telemetry, Key: "event", RequestID: "free", Run: spend.RunKey{ID: "work"}, At: opening, Usage: spend.Usage{Input: 10},
	}}})
	succeed(t, err)
	succeed(t, m.db.Read(t.Context(), func(tx *store.Tx) error {
		l, err := tx.Ledgers().Get(admin.Workspace)
		if recorded.Known != 1 || paid == 0 || l.Credits.Consumed != paid {
			t.Errorf("%s is consumed after %+v, want %s", l.Credits.Consumed, recorded, paid)
		}
		return err
	}))
}

func TestHugeCallsCannotWrapADebtIntoABalance(t *testing.T) {
	m := meterWithRun(t)
	_, err := m.AddCredits(t.Context(), admin.Workspace, TopUp{Amount: spend.Dollar})
	succeed(t, err)
	var batch spend.Batch
	for i := range 1845 { // which together wrap to almost nothing
		batch.Sightings = append(batch.Sightings, &spend.Sighting{
			Source: spend.Import, Key: fmt.Sprint(i), Run: spend.RunKey{ID: "table"}, At: opening, Billed: new(spend.MaxMoney),
		})
	}
	if _, err := m.Record(t.Context(), admin.Workspace, batch); !errors.Is(err, meter.ErrBadCall) {
		t.Errorf("all at once: %v", err)
	}
	for i := range 101 {
		_, err := m.ReportCall(t.Context(), admin, "work", CallReport{ID: fmt.Sprint(i), Billed: new(spend.MaxMoney)})
		if errors.Is(err, fault.ErrInvalid) != (i == 100) {
			t.Fatalf("call %d: %v", i, err)
		}
	}
}

func TestBudgetOnAModelStopsItsReportedCalls(t *testing.T) {
	m := meterWithRun(t)
	succeed(t, m.SetBudget(t.Context(), admin.Workspace, "sonnet", func(b *limit.Budget) error {
		b.Limit, b.Per, b.Where = spend.Dollar, limit.Day, filter.Filter{"model": {"claude-sonnet-4-6"}}
		return nil
	}))
	for _, attempt := range []string{"first", "retry"} {
		if standing := reportMillion(t, m, "dear", "claude-sonnet-4-6"); standing.GoOn || standing.Stop.Name != "sonnet" {
			t.Errorf("the %s answer past the budget is %+v", attempt, standing)
		}
	}
	if standing := reportMillion(t, m, "cheap", "claude-haiku-4-5"); !standing.GoOn {
		t.Errorf("another model is stopped: %v", standing.Stop)
	}
}
