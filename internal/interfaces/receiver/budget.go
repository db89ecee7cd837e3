package receiver

import "sync/atomic"

const (
	// budgetBytes is the memory that the requests under way may hold together.
	budgetBytes = 128 << 20
	// requestBytes stands for what any request holds, and callBytes for a call
	// that waits to be stored.
	requestBytes = 64 << 10
	callBytes    = 1 << 10
)

// budget turns overload into a quick refusal, which exporters retry.
type budget struct{ used atomic.Int64 }

// claim is one request's part of a budget.
type claim struct {
	budget *budget
	held   int64
}

func (b *budget) claim() *claim {
	b.used.Add(requestBytes)
	return &claim{budget: b, held: requestBytes}
}

// take adds to the claim. A request that is all but alone may pass the budget,
// so that nothing within the limits on a body is refused for ever.
func (c *claim) take(bytes int) error {
	c.held += int64(bytes)
	if used := c.budget.used.Add(int64(bytes)); used > budgetBytes && used-c.held > budgetBytes/8 {
		return errOverloaded
	}
	return nil
}

// give returns a part of the claim.
func (c *claim) give(bytes int) {
	c.held -= int64(bytes)
	c.budget.used.Add(-int64(bytes))
}

func (c *claim) release() { c.give(int(c.held)) }
