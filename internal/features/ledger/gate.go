package ledger

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

const (
	// gateLease is how long a gate may go without renewing its lease before its holds are
	// booked as estimates. A gate whose process runs on this machine gets localGrace more.
	gateLease  = 30 * time.Second
	localGrace = 10 * time.Minute
	// bookEvery is how often settled holds become calls. Booking many at once is
	// what makes it cheap, and until then they count as what they cost.
	bookEvery = 200 * time.Millisecond
	// A commit waits up to linger for each further call to share it, and maxLinger in all.
	linger    = 3 * time.Millisecond
	maxLinger = 6 * time.Millisecond
	// maxBatchTarget is the most calls that a commit waits for. More would save little.
	maxBatchTarget = 24
	// maxSettleWait is how long an answer's end waits for another process's
	// lock. It has been paid for, so it waits longer than a new call does.
	maxSettleWait = time.Minute
	// overdueAfter is how long a call waits for others' holds before it may overdraw.
	// Calls whose worst case is over half of a cap would otherwise go one at a time.
	overdueAfter = 10 * time.Second
)

// Gate admits and settles a gateway's calls. One goroutine, run, makes all its writes.
// The calls that arrive during one commit share the next, and one reading of the caps.
type Gate struct {
	ledger *Ledger

	ops    chan *op
	closed chan struct{}
	calls  atomic.Uint32
	prefix string // of the calls' keys

	waiting sync.Mutex
	freed   chan struct{} // closed when holds were booked; nil while none waits

	// Only the goroutine run uses these.
	gateID      int64 // the id under which this gate's holds are stored
	renewed     spend.Instant
	batchTarget int // how many operations the next commit waits for
	lingering   *time.Timer
	last        gateCommit // zero after a failure
	unbooked    bool       // some settled holds are not yet booked
	unsaved     []*op      // settlements that the database did not confirm
}

// op is an admission if it has a request, and otherwise a settlement.
type op struct {
	ticket  *Ticket
	request *Request
	isRetry bool
	billed  []spend.Sighting
	err     error
	done    chan struct{}
}

// Ticket is an admitted call's hold, to be settled once.
type Ticket struct {
	// Possible may be set before a call is settled without its final usage. It is the most
	// that the call is likely to have used. Caps that are not strict count it instead of the hold.
	Possible *spend.Usage

	number      uint32
	hold        store.Hold
	placedUnder registration
	// open says that the hold is on disk, and its settlement is not. It is set by
	// Tx.OnCommit. If a commit's outcome is unknown, as after a lost connection, the store
	// finds it out and runs that callback before it begins the next write.
	open atomic.Bool
}

// OpenGate starts a gate. It must be closed once its last call is settled.
func (l *Ledger) OpenGate() *Gate {
	g := &Gate{
		ledger: l, ops: make(chan *op, 1024), closed: make(chan struct{}), lingering: time.NewTimer(linger),
		prefix: "call-" + strconv.FormatInt(int64(l.meter.Now()), 36) + strconv.FormatUint(uint64(rand.Uint32()), 36) + "-",
	}
	go g.run()
	return g
}

// Now returns the time by which to date a call. It is the database's, as a call
// dated by a replica's wrong clock could fall outside its budget's period.
func (g *Gate) Now() spend.Instant { return g.ledger.meter.Now() }

// Close books what is settled, and leaves any other hold to be booked as an estimate.
func (g *Gate) Close(ctx context.Context) error {
	close(g.ops)
	<-g.closed
	if g.gateID == 0 {
		return nil
	}
	return g.ledger.postAll(ctx, func(ps postings) error {
		return errors.Join(ps.tx.Holders().Delete(g.gateID), ps.bookHolds())
	})
}

// Admit puts a hold on disk, and gives the request's call its key and its run.
// It waits for others' holds for at most maxWait. A refusal is a
// *limit.Refusal; after any error the call must not be made.
func (g *Gate) Admit(ctx context.Context, r *Request, maxWait time.Duration) (*Ticket, error) {
	t := &Ticket{number: g.calls.Add(1), hold: store.Hold{Workspace: r.Key.Workspace, Trigger: r.Trigger}}
	r.Call.Source = spend.Gateway
	r.Call.Key = g.prefix + strconv.FormatUint(uint64(t.number), 36)
	r.Call.Run = spend.RunKey{ID: r.Call.Key}
	if len(r.Runs) > 0 {
		r.Call.Run = r.Runs[0].RunKey
	}
	if err := errors.Join(r.Call.Usage.Check(spend.MaxCallCount), r.Worst.Check(spend.MaxTotalsCount)); err != nil {
		return nil, fault.AsInvalid(err)
	}

	if err := g.requestHold(ctx, t, r, maxWait); err != nil {
		return nil, err
	}
	return t, nil
}

// requestHold asks for a hold. It tries again at once after a first refusal, with the
// settled holds booked, and after that while it waits for others' holds or for labels.
func (g *Gate) requestHold(ctx context.Context, t *Ticket, r *Request, maxWait time.Duration) error {
	began := time.Now()
	given := r.Call.Labels
	for isRetry := false; ; isRetry = true {
		r.Call.Labels = given // so that it gets those which its run has by now
		r.awaitsLabels = time.Since(began) < min(maxWait, maxLabelsWait)
		r.overdue = time.Since(began) > overdueAfter
		err := g.send(&op{ticket: t, request: r, isRetry: isRetry})
		refusal, refused := errors.AsType[*limit.Refusal](err)
		switch {
		case refused && !isRetry:
			continue
		case refused && (!refusal.Busy || time.Since(began) >= maxWait):
			return err
		case !refused && !errors.Is(err, errAwaitLabels):
			return err
		}
		select {
		case <-g.whenFreed():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Settle puts on disk what a call was billed, which may be nothing. The first
// sighting is the request's call with its true usage. If the write fails, Settle
// returns the error, and the gate goes on trying in the background.
func (g *Gate) Settle(t *Ticket, billed ...spend.Sighting) error {
	for i := range billed {
		// A provider's absurd count must not keep the other calls from being booked.
		if s := &billed[i]; s.Usage.Check(spend.MaxCallCount) != nil || checkAmount("", s.Billed) != nil {
			s.Usage = t.hold.Sightings[0].Usage
			s.Billed = nil
			s.Quality = spend.Guessed
		}
	}
	for began := time.Now(); ; {
		err := g.send(&op{ticket: t, billed: billed})
		if !errors.Is(err, store.ErrLocked) || time.Since(began) > maxSettleWait {
			return err
		}
	}
}

func (g *Gate) send(o *op) error {
	done := make(chan struct{})
	o.done = done
	g.ops <- o
	<-done
	return o.err
}

func (g *Gate) whenFreed() <-chan struct{} {
	g.waiting.Lock()
	defer g.waiting.Unlock()
	if g.freed == nil {
		g.freed = make(chan struct{})
	}
	return g.freed
}

func (g *Gate) run() {
	defer close(g.closed)
	ticker := time.NewTicker(bookEvery)
	defer ticker.Stop()
	for {
		select {
		case first, open := <-g.ops:
			if !open {
				g.commitBatch(nil)
				return
			}
			g.commitBatch(g.gather(first))
		case <-ticker.C:
			if g.unsaved != nil || g.gateID != 0 && g.leaseIsDue() {
				g.commitBatch(nil)
			}
			if g.unbooked {
				g.bookSettled()
			}
			g.wake() // another process may have freed something
		}
	}
}

// gather takes the queued operations, and waits briefly until the batch is as large as
// the last one, since a commit costs as much as a dozen operations. A lone caller never waits.
func (g *Gate) gather(first *op) []*op {
	batch := append(make([]*op, 0, g.batchTarget+1), first)
	deadline := time.Now().Add(maxLinger)
	for len(batch) < cap(g.ops) {
		var wait time.Duration
		if len(batch) < g.batchTarget {
			wait = min(linger, time.Until(deadline))
		}
		o := g.next(wait)
		if o == nil {
			break
		}
		batch = append(batch, o)
	}
	g.batchTarget = len(batch)
	return batch
}

// next returns an operation that is queued or arrives within wait, or else nil.
func (g *Gate) next(wait time.Duration) *op {
	if len(g.ops) > 0 {
		return <-g.ops
	}
	if wait <= 0 {
		return nil
	}
	g.lingering.Reset(wait)
	defer g.lingering.Stop()
	select {
	case o := <-g.ops:
		return o
	case <-g.lingering.C:
		return nil
	}
}

// bookSettled books the settled holds. It drops an error, since the holds stay on disk
// and CatchUp will report it.
func (g *Gate) bookSettled() {
	err := g.ledger.postAll(context.Background(), postings.bookHolds)
	g.unbooked = err != nil
	g.failQueuedIfLocked(err)
}

// failQueuedIfLocked fails the operations that were queued while a write timed out on
// another process's lock. They would otherwise wait as long again.
func (g *Gate) failQueuedIfLocked(err error) {
	for errors.Is(err, store.ErrLocked) && len(g.ops) > 0 {
		o := <-g.ops
		if o.request == nil {
			g.retryLater(o)
		}
		o.err = err
		close(o.done)
	}
}

// retryLater has a settlement tried again with the next batch.
func (g *Gate) retryLater(o *op) {
	if !slices.ContainsFunc(g.unsaved, func(kept *op) bool { return kept.ticket == o.ticket }) {
		g.unsaved = append(g.unsaved, &op{ticket: o.ticket, billed: o.billed})
	}
}

func (g *Gate) wake() {
	g.waiting.Lock()
	defer g.waiting.Unlock()
	if g.freed != nil {
		close(g.freed)
		g.freed = nil
	}
}
