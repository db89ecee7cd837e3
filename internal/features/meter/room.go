package meter

import (
	"fmt"

	"github.com/gasto-dev/gasto/internal/spend"
)

// maxSum keeps the sums that caps read far from wrapping, which would turn a
// great debt into a great balance.
const maxSum = 100 * spend.MaxMoney

// checkRoom refuses calls that have taken a run, a budget or the credits past
// maxSum. Each amount is bounded, but their number is not.
func (p *posting) checkRoom() error {
	most := p.priced
	for _, a := range p.accounts {
		most = max(most, a.amount)
	}
	for _, run := range p.runs.rows {
		most = max(most, run.Totals.Cost)
	}
	if p.Credits != nil {
		most = max(most, p.Credits.Consumed)
	}
	if most > maxSum {
		return fmt.Errorf("the spend would pass %s, the most that gasto counts; check the amounts", maxSum)
	}
	return nil
}
