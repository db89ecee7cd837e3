package meter

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// maxAhead allows for a laptop whose clock is wrong by a zone.
const maxAhead = 48 * time.Hour

// Inbox is where a key's pushes go.
type Inbox struct {
	Identity string `json:"id" doc:"Names the server's database and the key's workspace"`
	Probe    string `json:"probe,omitempty" doc:"Tells the database from a copy of it"`
}

// Receipt is a server's answer to a push.
type Receipt struct {
	New     int64        `json:"new_calls"`
	Refused []RefusedRun `json:"refused_runs"`
}

// RefusedRun is a run of which nothing in a push was stored.
type RefusedRun struct {
	Client string `json:"client"`
	Scope  string `json:"scope,omitempty"`
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Key returns the run's key.
func (r RefusedRun) Key() spend.RunKey {
	return spend.RunKey{Client: r.Client, Scope: r.Scope, ID: r.ID}
}

// Why a run is refused. They do not say whose it is, which an agent key may not know.
const (
	reasonTaken    = "the server has it, or one of its calls, from another key; push with that key, or with one that is bound to the same user"
	reasonNegative = "it has a negative cost, which only an import on the server may have"
	reasonAhead    = "it is dated in the future; it will be taken when that time has come"
)

// Receive records a push under its key's labels, but for the runs that the key
// may not change.
func (m *Meter) Receive(ctx context.Context, key *access.Key, batch spend.Batch) (receipt Receipt, err error) {
	key.BindBatch(batch)
	err = m.post(ctx, key.Workspace, func(p *posting) error {
		in := inbox{claimant: newClaimant(p.ledger, key), reasons: map[spend.RunKey]string{}, refused: []RefusedRun{}}
		batch := in.seatBatch(batch)
		in.checkRuns(batch)
		if err := in.checkCalls(p, batch.Sightings); err != nil {
			return err
		}
		recorded, err := p.record(in.accepted(batch))
		receipt = Receipt{recorded.New, in.refused}
		return cmp.Or(err, invalid(p.checkRoom()))
	})
	return receipt, err
}

// claimant says what is a key's own: what came with it, and what came for the
// user that it is bound to, as by a telemetry key that a team shares. What
// came with no key is an admin's.
type claimant struct {
	*ledger
	key  *access.Key
	free map[spend.RunKey]bool
	// seats has the ids under which sessions are the key's, and keyHolders the
	// users to whom a key was ever bound, once they are needed.
	seats      map[spend.RunKey]string
	keyHolders map[string]bool
}

func newClaimant(l *ledger, key *access.Key) *claimant {
	return &claimant{ledger: l, key: key, free: map[spend.RunKey]bool{}, seats: map[spend.RunKey]string{}}
}

func (c *claimant) owns(labels *spend.Labels) bool {
	user := c.key.Labels[spend.User]
	sender := labels.Get(access.KeyAttribute)
	return sender == c.key.Name || user != "" && labels[spend.User] == user || sender == "" && c.key.Role == access.Admin
}

// ownsCall leaves aside what the gateway measured for a key without a user, as
// one that a team shares. No push changes that.
func (c *claimant) ownsCall(call *spend.Call) bool {
	for s := range call.Sightings {
		if shared := s.Measured() && s.Labels[spend.User] == "" && fromSession(s); !shared && !c.owns(&s.Labels) {
			return false
		}
	}
	return true
}

func fromSession(s *spend.Sighting) bool { return spend.IsCodingClient(s.Labels[spend.Client]) }

var errSeenEnough = errors.New("seen enough")

// mayChange holds for a run that is the key's own, or nobody's yet.
func (c *claimant) mayChange(key spend.RunKey) bool {
	free, known := c.free[key]
	if known || key.ID == "" {
		return free || key.ID == ""
	}
	switch run := c.find(key); {
	case run == nil:
		free = true
	case run.Managed || run.Labels.Get(access.KeyAttribute) != "" && !unclaimed(run):
		free = c.owns(&run.Labels)
	default: // its calls tell whose it is
		free = unclaimed(run) || c.owns(&run.Labels)
		err := c.tx.EachPageOf(run.RowID, func(page *store.Page) error {
			if i := slices.IndexFunc(page.Calls, func(call *spend.Call) bool { return call.Kind != spend.Remainder }); i >= 0 {
				free = c.ownsCall(page.Calls[i])
				return errSeenEnough
			}
			return nil
		})
		if !errors.Is(err, errSeenEnough) {
			c.note(err)
		}
	}
	c.free[key] = free
	return free
}

// unclaimed holds for a run that was only mentioned, or that a client's telemetry
// told of without saying whose it is.
func unclaimed(run *store.Run) bool {
	return run.Labels == spend.Labels{} || run.Client != "" && run.Born == 0 && run.Labels[spend.User] == ""
}

// inbox sorts out one push.
type inbox struct {
	*claimant
	reasons map[spend.RunKey]string
	refused []RefusedRun
}

func (in *inbox) refuse(run spend.RunKey, reason string) {
	if in.reasons[run] == "" {
		in.reasons[run], in.refused = reason, append(in.refused, RefusedRun{run.Client, run.Scope, run.ID, reason})
	}
}

// claim refuses a run unless the key may change it, and all that it would touch.
func (in *inbox) claim(run spend.RunKey, touched ...spend.RunKey) {
	for _, key := range append(touched, run, spend.RunKey{Client: run.Client, ID: run.Scope}) {
		if !in.mayChange(key) {
			in.refuse(run, reasonTaken)
		}
	}
}

func (in *inbox) checkRuns(batch spend.Batch) {
	latest := in.now.Add(maxAhead)
	for i := range batch.Runs {
		run := &batch.Runs[i]
		in.claim(run.RunKey, run.Parent)
		if max(run.Born, run.Started, run.Ended) > latest {
			in.refuse(run.RunKey, reasonAhead)
		}
	}
	// Counters that began together are read together.
	twins, err := in.tx.RunsCountingLike(in.workspace, batch.Snapshots)
	in.note(err)
	for _, snapshot := range batch.Snapshots {
		in.claim(snapshot.Run, slices.Clip(twins[snapshot.Epoch])...)
		if snapshot.At > latest {
			in.refuse(snapshot.Run, reasonAhead)
		}
	}
	negative := func(amount *spend.Money) bool { return amount != nil && *amount < 0 }
	for _, s := range batch.Sightings {
		in.claim(s.Run, spend.RunKey{Client: s.Labels[spend.Client], ID: s.Session})
		if negative(s.Billed) || negative(s.ClientEstimate) {
			in.refuse(s.Run, reasonNegative)
		} else if s.At > latest {
			in.refuse(s.Run, reasonAhead)
		}
	}
}

// checkCalls merges on copies of the stored calls, to see whose would change.
func (in *inbox) checkCalls(p *posting, sightings []*spend.Sighting) error {
	set, err := p.candidates(sightings)
	clear(p.homes)
	if err != nil {
		return err
	}
	for _, s := range sightings {
		if in.reasons[s.Run] != "" {
			continue
		}
		matches := set.Match(s)
		anothers := func(call *spend.Call) bool { return !in.ownsCall(call) }
		if slices.ContainsFunc(matches, anothers) || slices.ContainsFunc(set.Originals(s), anothers) {
			in.refuse(s.Run, reasonTaken)
		} else {
			set.Add(s, matches)
		}
	}
	return nil
}

func (in *inbox) accepted(batch spend.Batch) spend.Batch {
	return spend.Batch{
		Sightings: slices.DeleteFunc(slices.Clone(batch.Sightings), func(s *spend.Sighting) bool { return in.reasons[s.Run] != "" }),
		Runs:      slices.DeleteFunc(slices.Clone(batch.Runs), func(r spend.Run) bool { return in.reasons[r.RunKey] != "" }),
		Snapshots: slices.DeleteFunc(slices.Clone(batch.Snapshots), func(s spend.Snapshot) bool { return in.reasons[s.Run] != "" }),
	}
}
