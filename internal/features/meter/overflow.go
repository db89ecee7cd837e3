package meter

import (
	"fmt"

	"github.com/gasto-dev/gasto/internal/spend"
)

// MaxSum keeps the sums that caps read far from wrapping, which would turn a
// great debt into a great balance.
const MaxSum = 100 * spend.MaxMoney

// CheckOverflow refuses calls that have taken a run, a budget or the credits past
// MaxSum. Each amount is bounded, but their number is not.
func (p *Posting) CheckOverflow() error {
	most := max(p.priced, p.accounts.Largest())
	for _, run := range p.Runs.rows {
		most = max(most, run.Totals.Cost)
	}
	if most > MaxSum {
		return fmt.Errorf("the spend would pass %s, the most that gasto counts; check the amounts", MaxSum)
	}
	return nil
}

// recordChecked is Record, and fails with ErrBadCall if a sum would pass MaxSum.
func (p *Posting) recordChecked(batch spend.Batch) (Recorded, error) {
	recorded, err := p.Record(batch)
	if err != nil {
		return recorded, err
	}
	if err := p.CheckOverflow(); err != nil {
		return recorded, fmt.Errorf("%w: %w", ErrBadCall, err)
	}
	return recorded, nil
}
