package meter

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// After a change of prices the history is repriced in short steps, so that other writes
// wait for one step at most. Each step changes some calls together with their totals and
// budgets, and stores what remains. So any process can take the next step. The newest
// calls come first, because they are the ones that count against budgets.

const (
	// A step reprices up to maxStepBlocks blocks, and up to about maxStepBytes of packed calls.
	maxStepBlocks = 48
	maxStepBytes  = 48 << 10
	// repricingPoll is how often a process looks at a repricing that it waits for.
	repricingPoll = 50 * time.Millisecond
	// maxReaderWait is how long a server's reader waits for a repricing.
	maxReaderWait = 5 * time.Second
)

// ErrRepricing is returned in the place of totals that would mix old and new prices.
var ErrRepricing = errors.New("the prices have changed, and gasto is repricing the history; try again shortly")

// beginRepricing marks the whole history to be repriced, also if a repricing is under way.
func beginRepricing(tx *store.Tx) error {
	remaining, err := tx.Settings().Repricing()
	if err != nil {
		return err
	}
	remaining.Days = nil
	if remaining.LastBlockID, err = tx.Calls().LastBlockID(); err != nil {
		return err
	}
	return tx.Settings().SaveRepricing(remaining)
}

// FinishRepricing returns once no repricing is under way. If there is none, it only reads.
func (m *Meter) FinishRepricing(ctx context.Context) error {
	return m.finishRepricing(ctx, func() {})
}

func (m *Meter) finishRepricing(ctx context.Context, betweenSteps func()) error {
	var last store.Repricing
	for ; ; betweenSteps() {
		remaining, err := store.ReadValue(ctx, m.db, func(tx *store.Tx) (store.Repricing, error) {
			return tx.Settings().Repricing()
		})
		if err != nil || !remaining.UnderWay() {
			return err
		}
		// While another process takes steps, this one takes none. A write would otherwise wait for both.
		advanced := remaining.LastBlockID != last.LastBlockID || len(remaining.Days) != len(last.Days)
		if last.UnderWay() && advanced {
			last = remaining
			time.Sleep(repricingPoll)
			continue
		}
		err = m.db.WriteStep(ctx, func(tx *store.Tx) (err error) {
			last, err = m.repriceStep(tx, maxStepBlocks)
			return err
		})
		if err != nil {
			return err
		}
	}
}

// repriceStep reprices some blocks, or one day's top-ups, and returns what remains.
func (m *Meter) repriceStep(tx *store.Tx, maxBlocks int64) (remaining store.Repricing, err error) {
	if err := m.syncPrices(tx); err != nil {
		return remaining, err
	}
	remaining, err = tx.Settings().Repricing()
	switch {
	case err != nil || !remaining.UnderWay():
		return remaining, err
	case remaining.LastBlockID > 0:
		remaining.LastBlockID, err = m.repriceBlocks(tx, remaining.LastBlockID, maxBlocks)
		if err == nil && remaining.LastBlockID == 0 {
			remaining.Days, err = tx.Statements().AllDays()
		}
	default:
		day := remaining.Days[0]
		err = m.repriceTopUps(tx, day, remaining.Deferred[day.String()])
		remaining.Days = remaining.Days[1:]
		delete(remaining.Deferred, day.String())
	}
	if err != nil {
		return remaining, err
	}
	return remaining, tx.Settings().SaveRepricing(remaining)
}

// repriceBlocks reprices one step's blocks from lastID downwards, and returns the id to continue from.
func (m *Meter) repriceBlocks(tx *store.Tx, lastID, maxBlocks int64) (nextID int64, err error) {
	ids, err := tx.Calls().BlockIDsDownFrom(lastID, maxBlocks, maxStepBytes)
	if err != nil || ids == nil {
		return 0, err
	}
	blocks, err := tx.Calls().Blocks(ids)
	if err != nil {
		return 0, err
	}
	byWorkspace := map[string][]*store.CallBlock{}
	for _, block := range blocks {
		byWorkspace[block.Workspace] = append(byWorkspace[block.Workspace], block)
	}
	for workspace, own := range byWorkspace {
		if err := m.apply(tx, workspace, func(p *Posting) error { return p.repriceBlocks(own) }); err != nil {
			return 0, err
		}
	}
	return slices.Min(ids) - 1, nil
}

func (p *Posting) repriceBlocks(blocks []*store.CallBlock) error {
	var changed []*store.CallBlock
	for _, block := range blocks {
		for _, call := range block.Calls {
			if p.reprice(block, call) {
				changed = append(changed, block)
			}
		}
	}
	return cmp.Or(p.Tx.Calls().SaveBlocks(slices.Compact(changed)), p.savePriceChanges())
}

// reprice gives a stored call the current prices, and reports whether it had others.
// Its charge to credits stays as it was made. The caller must save the block.
func (p *Posting) reprice(block *store.CallBlock, call *spend.Call) bool {
	cost, basis := p.Prices.Price(&call.Sighting)
	if cost == call.Cost && basis == call.Basis {
		return false
	}
	if p.priceChanges == nil {
		p.priceChanges = newTotalsDelta()
	}
	p.priceChanges.add(p.Workspace, block.RunRowID, call, call.Totals().Negated())
	call.Cost, call.Basis = cost, basis
	p.priceChanges.add(p.Workspace, block.RunRowID, call, call.Totals())
	return true
}

// savePriceChanges applies what reprice has changed to the budgets and the totals.
func (p *Posting) savePriceChanges() error {
	changes := p.priceChanges
	if changes == nil {
		return nil
	}
	p.priceChanges = nil
	// Reading the runs together saves costChanges a query for each.
	if _, err := p.Runs.withRowIDs(slices.Sorted(maps.Keys(changes.runs))); err != nil {
		return err
	}
	p.accounts.Flush(p.costChanges(changes))
	return cmp.Or(p.Err, changes.save(p.Tx, p.Runs))
}

// settledPrices returns the fingerprint of the prices that all calls have. It is
// unsettled during a repricing.
func settledPrices(tx *store.Tx) (string, error) {
	remaining, err := tx.Settings().Repricing()
	if err != nil || remaining.UnderWay() {
		return unsettled, err
	}
	return tx.Settings().Get(pricesSetting)
}

const unsettled = "unsettled"

// ReadSettled runs read while all calls have the same prices, and again if the prices
// change meanwhile. It returns ErrRepricing if a repricing does not end soon.
func (m *Meter) ReadSettled(ctx context.Context, read func() error) error {
	for deadline := time.Now().Add(maxReaderWait); time.Now().Before(deadline); time.Sleep(repricingPoll) {
		before, err := store.ReadValue(ctx, m.db, settledPrices)
		if err != nil {
			return err
		}
		if before == unsettled {
			continue
		}
		if err := read(); err != nil {
			return err
		}
		after, err := store.ReadValue(ctx, m.db, settledPrices)
		if err != nil || after == before {
			return err
		}
	}
	return ErrRepricing
}
