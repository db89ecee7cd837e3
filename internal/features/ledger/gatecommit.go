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
	// final says that settled holds must be booked before the admissions.
	final bool

	placed  []*op
	listing listing
	renewed spend.Instant
	// mark and postings let the next commit go on from what this one has read.
	mark     store.Mark
	postings map[string]*posting
}

// serve does a batch of errands in one transaction.
func (g *Gate) serve(batch []*op) {
	c := &gateCommit{settlements: g.unsaved, listing: listing{holder: g.holder}}
	for _, e := range batch {
		c.final = c.final || e.final
		if e.request == nil {
			c.settlements = append(c.settlements, e)
		} else {
			c.admissions = append(c.admissions, e)
		}
	}
	err := g.ledger.db.Write(context.Background(), func(tx *store.Tx) error { return g.commit(tx, c) })

	g.holder, g.unsaved = c.listing.holder, nil
	if err == nil {
		g.last = gateCommit{listing: c.listing, mark: c.mark, postings: c.postings}
		g.renewed = c.renewed
		g.unbooked = g.unbooked || c.settlements != nil
	} else {
		g.last = gateCommit{}
		// A call that is refused now is settled at nothing, should its hold stand.
		for _, e := range append(c.settlements, c.placed...) {
			g.keepUnsaved(e)
		}
		g.turnAwayIfLocked(err)
	}
	// Expect the queued callers, and those just answered, in the next batch.
	g.batchTarget = min(g.batchTarget+len(g.ops), maxBatchTarget)
	for _, e := range batch {
		if err != nil {
			e.err = err
		}
		close(e.done)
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
	if err := ps.settle(c.settlements, c.listing); err != nil {
		return err
	}
	if c.final {
		if err := ps.bookHolds(); err != nil {
			return err
		}
	}
	for _, e := range c.admissions {
		t := e.ticket
		t.hold.ID = store.HoldID(c.listing.holder, t.number)
		t.placedIn = c.listing
		e.err = ps.in(t.hold.Workspace).admit(e.request, &t.hold, e.final)
		if e.err == nil {
			c.placed = append(c.placed, e)
			tx.OnCommit(func() { t.open.Store(true) })
		}
	}
	return ps.save()
}

// begin reads what a commit needs. Under load one commit mostly follows the gate's
// last, and then the prices, the listing and the caps are as that one left them.
func (g *Gate) begin(tx *store.Tx, c *gateCommit) (ps postings, err error) {
	c.postings = map[string]*posting{}
	ps = postings{ledger: g.ledger, tx: tx, all: c.postings}
	c.mark, err = tx.Mark()
	if err != nil {
		return ps, err
	}
	if c.mark.Follows(g.last.mark) && !g.leaseIsDue() {
		c.listing, c.renewed = g.last.listing, g.renewed
		ps.earlier = g.last.postings
		return ps, nil
	}
	if err := g.ledger.meter.Prepare(tx); err != nil {
		return ps, err
	}
	c.listing, c.renewed, err = g.enlist(tx)
	return ps, err
}

func (g *Gate) leaseIsDue() bool { return g.ledger.meter.Now().Sub(g.renewed).Abs() > holderLease/3 }

// settle settles the holds that are open. It reads again only those that may have
// been booked, or put under other caps, since they were placed.
func (ps postings) settle(settlements []*op, current listing) error {
	var changed []int64
	for _, e := range settlements {
		if e.ticket.placedIn != current {
			changed = append(changed, e.ticket.hold.ID)
		}
	}
	stored, err := ps.tx.HoldsByID(changed)
	if err != nil {
		return err
	}
	settled := make(map[*Ticket]bool, len(settlements)) // one that is tried again may be there twice
	for _, e := range settlements {
		t := e.ticket
		if !t.open.Load() || settled[t] {
			continue
		}
		settled[t] = true
		standing := &t.hold
		if t.placedIn != current {
			standing = stored[t.hold.ID]
		}
		ps.in(t.hold.Workspace).settle(t.hold, standing, e.billed, t.Possible)
		ps.tx.OnCommit(func() { t.open.Store(false) })
	}
	return nil
}

// listing is the id under which a gate's holds stand, and how often they were refiled.
type listing struct{ holder, refiled int64 }

// enlist returns the gate's listing, and when its lease was renewed. A gate that
// was taken for dead begins again under a new id.
func (g *Gate) enlist(tx *store.Tx) (current listing, renewed spend.Instant, err error) {
	now := g.ledger.meter.Now()
	listed, refiled, err := tx.HolderListed(g.holder)
	switch {
	case err != nil:
		return listing{holder: g.holder}, g.renewed, err
	case !listed:
		holder := store.Holder{ID: 1 + rand.Int64N(math.MaxInt32), Machine: machine(), Process: int64(os.Getpid()), LeaseUntil: now.Add(holderLease)}
		return listing{holder: holder.ID}, now, tx.AddHolder(holder)
	case g.leaseIsDue():
		return listing{g.holder, refiled}, now, tx.RenewHolder(g.holder, now.Add(holderLease))
	}
	return listing{g.holder, refiled}, g.renewed, nil
}
