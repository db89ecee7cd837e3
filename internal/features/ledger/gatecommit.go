package ledger

import (
	"context"
	"math"
	"math/rand/v2"
	"os"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// gateCommit is one transaction of a gate: some settlements, and then some admissions.
type gateCommit struct {
	settlements, admissions []*op
	// bookFirst says that settled holds must be booked before the admissions.
	bookFirst bool

	placed       []*op
	registration registration
	renewed      spend.Instant
	// mark and postings let the next commit go on from what this one has read.
	mark     store.WritePosition
	postings map[string]*posting
}

// commitBatch does a batch of operations in one transaction, and answers their callers.
func (g *Gate) commitBatch(batch []*op) {
	c := &gateCommit{settlements: g.unsaved, registration: registration{gateID: g.gateID}}
	for _, o := range batch {
		c.bookFirst = c.bookFirst || o.isRetry
		if o.request == nil {
			c.settlements = append(c.settlements, o)
		} else {
			c.admissions = append(c.admissions, o)
		}
	}
	err := g.ledger.db.Write(context.Background(), func(tx *store.Tx) error { return g.commit(tx, c) })

	g.gateID = c.registration.gateID
	g.unsaved = nil
	if err == nil {
		g.last = gateCommit{registration: c.registration, mark: c.mark, postings: c.postings}
		g.renewed = c.renewed
		g.unbooked = g.unbooked || c.settlements != nil
	} else {
		g.last = gateCommit{}
		// The commit may have succeeded all the same. Its admissions fail, so settle them at nothing.
		for _, o := range append(c.settlements, c.placed...) {
			g.retryLater(o)
		}
		g.failQueuedIfLocked(err)
	}
	// Expect the queued callers, and those just answered, in the next batch.
	g.batchTarget = min(g.batchTarget+len(g.ops), maxBatchTarget)
	for _, o := range batch {
		if err != nil {
			o.err = err
		}
		close(o.done)
	}
	if c.settlements != nil {
		g.wake()
	}
}

func (g *Gate) commit(tx *store.Tx, c *gateCommit) error {
	ps, err := g.begin(tx, c)
	if err != nil {
		return err
	}
	if err := ps.settleAll(c.settlements, c.registration); err != nil {
		return err
	}
	if c.bookFirst {
		if err := ps.bookHolds(); err != nil {
			return err
		}
	}
	for _, o := range c.admissions {
		t := o.ticket
		t.hold.ID = store.HoldID(c.registration.gateID, t.number)
		t.placedUnder = c.registration
		o.err = ps.in(t.hold.Workspace).admit(o.request, &t.hold, o.isRetry)
		if o.err == nil {
			c.placed = append(c.placed, o)
			tx.OnCommit(func() { t.open.Store(true) })
		}
	}
	return ps.save()
}

// begin reads what a commit needs. Under load one commit mostly follows the gate's
// last, and then the prices, the registration and the caps are as that one left them.
func (g *Gate) begin(tx *store.Tx, c *gateCommit) (ps postings, err error) {
	c.postings = map[string]*posting{}
	ps = postings{ledger: g.ledger, tx: tx, all: c.postings}
	c.mark, err = tx.Position()
	if err != nil {
		return ps, err
	}
	if c.mark.Follows(g.last.mark) && !g.leaseIsDue() {
		c.registration, c.renewed = g.last.registration, g.renewed
		ps.earlier = g.last.postings
		return ps, nil
	}
	if err := g.ledger.meter.Prepare(tx); err != nil {
		return ps, err
	}
	c.registration, c.renewed, err = g.register(tx)
	return ps, err
}

func (g *Gate) leaseIsDue() bool { return g.ledger.meter.Now().Sub(g.renewed).Abs() > gateLease/3 }

// settleAll settles the holds that are open. It reads again only those that may have
// been booked, or put under other caps, since they were placed.
func (ps postings) settleAll(settlements []*op, latest registration) error {
	var changed []int64
	for _, o := range settlements {
		if o.ticket.placedUnder != latest {
			changed = append(changed, o.ticket.hold.ID)
		}
	}
	stored, err := ps.tx.Holds().ByID(changed)
	if err != nil {
		return err
	}
	settled := make(map[*Ticket]bool, len(settlements)) // one that is tried again may be there twice
	for _, o := range settlements {
		t := o.ticket
		if !t.open.Load() || settled[t] {
			continue
		}
		settled[t] = true
		current := &t.hold
		if t.placedUnder != latest {
			current = stored[t.hold.ID]
		}
		ps.in(t.hold.Workspace).settle(t.hold, current, o.billed, t.Possible)
		ps.tx.OnCommit(func() { t.open.Store(false) })
	}
	return nil
}

// registration is a gate's row in the database: the id under which its holds are stored,
// and how often they were moved to other caps. While it is unchanged, so are the holds.
type registration struct{ gateID, reassigned int64 }

// register returns the gate's registration, and when its lease was renewed. A gate that
// was presumed dead registers again under a new id.
func (g *Gate) register(tx *store.Tx) (current registration, renewed spend.Instant, err error) {
	now := g.ledger.meter.Now()
	listed, reassigned, err := tx.Holders().Lookup(g.gateID)
	switch {
	case err != nil:
		return registration{gateID: g.gateID}, g.renewed, err
	case !listed:
		row := store.Holder{
			ID: 1 + rand.Int64N(math.MaxInt32), Machine: machine(), Process: int64(os.Getpid()),
			LeaseUntil: now.Add(gateLease),
		}
		return registration{gateID: row.ID}, now, tx.Holders().Add(row)
	case g.leaseIsDue():
		return registration{g.gateID, reassigned}, now, tx.Holders().Renew(g.gateID, now.Add(gateLease))
	}
	return registration{g.gateID, reassigned}, g.renewed, nil
}
