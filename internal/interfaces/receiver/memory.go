package receiver

import "sync/atomic"

const (
	// budgetBytes is the memory that all requests in progress may hold together.
	budgetBytes = 128 << 20
	// requestBytes is the estimated overhead of a request, and callBytes the
	// estimated size of a call that waits to be stored.
	requestBytes = 64 << 10
	callBytes    = 1 << 10
)

// memoryBudget limits memory use. Under overload a request is rejected at once, and its exporter retries.
type memoryBudget struct{ used atomic.Int64 }

// reservation is one request's share of the memory budget.
type reservation struct {
	budget *memoryBudget
	held   int64
}

func (b *memoryBudget) reserve() *reservation {
	b.used.Add(requestBytes)
	return &reservation{budget: b, held: requestBytes}
}

// grow adds to the reservation. A request may exceed the budget if the others hold
// little, so that a body within the size limit is always accepted eventually.
func (c *reservation) grow(bytes int) error {
	c.held += int64(bytes)
	used := c.budget.used.Add(int64(bytes))
	if used > budgetBytes && used-c.held > budgetBytes/8 {
		return errOverloaded
	}
	return nil
}

// shrink returns part of the reservation to the budget.
func (c *reservation) shrink(bytes int) {
	c.held -= int64(bytes)
	c.budget.used.Add(-int64(bytes))
}

func (c *reservation) release() { c.shrink(int(c.held)) }
