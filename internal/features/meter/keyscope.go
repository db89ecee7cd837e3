package meter

import (
	"errors"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// KeyScope says what is a key's own: what came with it, and what came for the
// user that it is bound to, as by a telemetry key that a team shares. What
// came with no key is an admin's.
type KeyScope struct {
	*Posting
	key  *access.Key
	free map[spend.RunKey]bool
	// sessionIDs has the ids under which sessions are the key's, and keyHolders the
	// users to whom a key was ever bound, once they are needed.
	sessionIDs map[spend.RunKey]string
	keyHolders map[string]bool
}

func NewKeyScope(p *Posting, key *access.Key) *KeyScope {
	return &KeyScope{Posting: p, key: key, free: map[spend.RunKey]bool{}, sessionIDs: map[spend.RunKey]string{}}
}

func (c *KeyScope) owns(labels *spend.Labels) bool {
	user := c.key.Labels[spend.User]
	sender := labels.Get(access.KeyAttribute)
	return sender == c.key.Name || user != "" && labels[spend.User] == user || sender == "" && c.key.Role == access.Admin
}

// OwnsCall leaves aside what the gateway measured for a key without a user, as
// one that a team shares. No push changes that.
func (c *KeyScope) OwnsCall(call *spend.Call) bool {
	for s := range call.Sightings {
		if shared := s.Measured() && s.Labels[spend.User] == "" && fromSession(s); !shared && !c.owns(&s.Labels) {
			return false
		}
	}
	return true
}

func fromSession(s *spend.Sighting) bool { return spend.IsCodingClient(s.Labels[spend.Client]) }

var errSeenEnough = errors.New("seen enough")

// MayChange holds for a run that is the key's own, or nobody's yet.
func (c *KeyScope) MayChange(key spend.RunKey) bool {
	free, known := c.free[key]
	if known || key.ID == "" {
		return free || key.ID == ""
	}
	switch run := c.FindRun(key); {
	case run == nil:
		free = true
	case run.Managed || run.Labels.Get(access.KeyAttribute) != "" && !unclaimed(run):
		free = c.owns(&run.Labels)
	default: // its calls tell whose it is
		free = unclaimed(run) || c.owns(&run.Labels)
		err := c.Tx.EachPageOf(run.RowID, func(page *store.Page) error {
			if i := slices.IndexFunc(page.Calls, func(call *spend.Call) bool { return call.Kind != spend.Remainder }); i >= 0 {
				free = c.OwnsCall(page.Calls[i])
				return errSeenEnough
			}
			return nil
		})
		if !errors.Is(err, errSeenEnough) {
			c.Note(err)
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
