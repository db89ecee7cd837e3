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
	// holderLease is how long a gate may be silent before its holds are booked
	// as estimates. On its own machine it has localGrace more, while it runs.
	holderLease, localGrace = 30 * time.Second, 10 * time.Minute
	// bookEvery is how often settled holds become calls. Booking many at once is
	// what makes it cheap, and until then they count as what they cost.
	bookEvery = 200 * time.Millisecond
	// A commit waits for more calls to share it while one comes within linger of
	// the last, for maxLinger in all. Past maxBatchTarget calls, more would save little.
	linger, maxLinger = 3 * time.Millisecond, 6 * time.Millisecond
	maxBatchTarget    = 24
	// settlePatience is how long an answer's end waits for another process's
	// lock. It has been paid for, so it waits longer than a new call does.
	settlePatience = time.Minute
	// overdueAfter is how long a call waits for others' holds before it may overdraw.
	// Calls whose worst case is over half of a cap would otherwise go one at a time.
	overdueAfter = 10 * time.Second
)

// Gate admits and settles a gateway's calls. All that arrive during one commit
// share the next, and one reading of the caps.
type Gate struct {
	ledger *Ledger

	ops    chan *op
	closed chan struct{}
	calls  atomic.Uint32
	prefix string // of the calls' keys

	waiting sync.Mutex
	freed   chan struct{} // closed when holds were booked; nil while none waits

	// These belong to run.
	holder      int64
	renewed     spend.Instant
	batchTarget int // how many errands the next commit waits for
	lingering   *time.Timer
	last        gateCommit // zero after a failure
	unbooked    bool
	unsaved     []*op // settlements that the database did not confirm
}

// op is an admission, or else a settlement.
type op struct {
	ticket  *Ticket
	request *Request
	final   bool
	billed  []spend.Sighting
	err     error
	done    chan struct{}
}

// Ticket is an admitted call's hold, to be settled once.
type Ticket struct {
	// Possible may be set before a call is settled without its final usage. Caps
	// that are not strict then count it, in the place of the whole hold.
	Possible *spend.Usage

	number   uint32
	hold     store.Hold
	placedIn listing
	// open says that the hold is on disk, and its settlement is not. After a commit
	// that got no answer, it is right again before the next write begins.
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
	if g.holder == 0 {
		return nil
	}
	return g.ledger.postAll(ctx, func(ps postings) error { return errors.Join(ps.tx.DropHolder(g.holder), ps.bookHolds()) })
}

// Admit puts a hold on disk, and gives the request's call its key and its run.
// It waits for others' holds for at most patience. A refusal is a
// *limit.Refusal; after any error the call must not be made.
func (g *Gate) Admit(ctx context.Context, r *Request, patience time.Duration) (*Ticket, error) {
	t := &Ticket{number: g.calls.Add(1), hold: store.Hold{Workspace: r.Key.Workspace, Trigger: r.Trigger}}
	r.Call.Source, r.Call.Key = spend.Gateway, g.prefix+strconv.FormatUint(uint64(t.number), 36)
	r.Call.Run = spend.RunKey{ID: r.Call.Key}
	if len(r.Runs) > 0 {
		r.Call.Run = r.Runs[0].RunKey
	}
	if err := errors.Join(r.Call.Usage.Check(spend.MaxCallCount), r.Worst.Check(spend.MaxTotalsCount)); err != nil {
		return nil, fault.AsInvalid(err)
	}

	if err := g.place(ctx, t, r, patience); err != nil {
		return nil, err
	}
	return t, nil
}

// place asks for a hold, and asks again for as long as there is reason to wait.
func (g *Gate) place(ctx context.Context, t *Ticket, r *Request, patience time.Duration) error {
	began, given := time.Now(), r.Call.Labels
	for firm := false; ; firm = true {
		r.Call.Labels = given // so that it gets those which its run has by now
		r.awaitsLabels = time.Since(began) < min(patience, labelsPatience)
		r.overdue = time.Since(began) > overdueAfter
		err := g.send(&op{ticket: t, request: r, final: firm})
		refusal, refused := errors.AsType[*limit.Refusal](err)
		switch {
		case refused && !firm:
			continue
		case refused && (!refusal.Busy || time.Since(began) >= patience):
			return err
		case !refused && !errors.Is(err, errLabelsDue):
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
// sighting is the request's call with its true usage. If the database refuses,
// the gate goes on trying after it has said so.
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
		if !errors.Is(err, store.ErrLocked) || time.Since(began) > settlePatience {
			return err
		}
	}
}

func (g *Gate) send(e *op) error {
	done := make(chan struct{})
	e.done = done
	g.ops <- e
	<-done
	return e.err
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
				g.serve(nil)
				return
			}
			g.serve(g.gather(first))
		case <-ticker.C:
			if g.unsaved != nil || g.holder != 0 && g.leaseIsDue() {
				g.serve(nil)
			}
			g.book(g.unbooked)
			g.wake() // another process may have freed something
		}
	}
}

// gather takes the errands that wait, and lingers for as many as came together
// lately: a commit costs as much as a dozen errands. A lone caller never waits.
func (g *Gate) gather(first *op) []*op {
	batch := append(make([]*op, 0, g.batchTarget+1), first)
	deadline := time.Now().Add(maxLinger)
	for len(batch) < cap(g.ops) {
		var wait time.Duration
		if len(batch) < g.batchTarget {
			wait = min(linger, time.Until(deadline))
		}
		e := g.next(wait)
		if e == nil {
			break
		}
		batch = append(batch, e)
	}
	g.batchTarget = len(batch)
	return batch
}

// next returns an errand that is there or comes within a time, or else nil.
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
	case e := <-g.ops:
		return e
	case <-g.lingering.C:
		return nil
	}
}

// book drops its error: the holds stay on disk, and CatchUp tells of the fault.
func (g *Gate) book(due bool) {
	if due {
		err := g.ledger.postAll(context.Background(), postings.bookHolds)
		g.unbooked = err != nil
		g.turnAwayIfLocked(err)
	}
}

// turnAwayIfLocked answers the errands that queued while a write waited in vain
// for another process's lock. They would otherwise wait as long again.
func (g *Gate) turnAwayIfLocked(err error) {
	for errors.Is(err, store.ErrLocked) && len(g.ops) > 0 {
		e := <-g.ops
		if e.request == nil {
			g.keepUnsaved(e)
		}
		e.err = err
		close(e.done)
	}
}

// keepUnsaved has a settlement tried again with the next batch.
func (g *Gate) keepUnsaved(e *op) {
	if !slices.ContainsFunc(g.unsaved, func(kept *op) bool { return kept.ticket == e.ticket }) {
		g.unsaved = append(g.unsaved, &op{ticket: e.ticket, billed: e.billed})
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
