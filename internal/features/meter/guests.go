package meter

import (
	"cmp"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/merge"
	"github.com/gasto-dev/gasto/internal/spend"
)

// A key that is bound to one user is a guest in the sessions of any other who
// has a key. What it sends for one goes to a run of its own, ID+USER, so that
// it changes neither the host's labels, nor their limits, nor their hidden spend.

// ownedByOtherUser reports whether labels are those of another user who has a key.
func (c *KeyScope) ownedByOtherUser(labels *spend.Labels) bool {
	own, theirs := c.key.Labels[spend.User], labels[spend.User]
	// A name without a key may be this user's own, as another source spells it.
	return own != "" && theirs != "" && theirs != own && !c.owns(labels) && c.holdsKey(theirs)
}

// holdsKey reports whether a key was ever bound to the user.
func (c *KeyScope) holdsKey(user string) bool {
	if c.keyHolders == nil {
		keys, err := c.Tx.Keys()
		c.Note(err)
		c.keyHolders = map[string]bool{}
		for _, key := range keys {
			if key.Workspace == c.Workspace {
				c.keyHolders[key.Labels[spend.User]] = true
			}
		}
	}
	return c.keyHolders[user]
}

// RunFor returns the run to which the key's spend goes, given the one that it names.
func (c *KeyScope) RunFor(named spend.RunKey) spend.RunKey {
	if named.ID == "" || c.key.Labels[spend.User] == "" {
		return named
	}
	root := spend.RunKey{Client: named.Client, ID: cmp.Or(named.Scope, named.ID)}
	id, known := c.sessionIDs[root]
	if !known {
		seat := root
		for run := c.FindRun(seat); run != nil && c.ownedByOtherUser(&run.Labels); run = c.FindRun(seat) {
			seat.ID += "+" + c.key.Labels[spend.User]
		}
		id, c.sessionIDs[root] = seat.ID, seat.ID
	}
	if named.Scope != "" {
		named.Scope = id
	} else {
		named.ID = id
	}
	return named
}

func (c *KeyScope) isGuest(run spend.RunKey) bool { return c.RunFor(run) != run }

func (c *KeyScope) redirectRun(run *spend.Run) {
	if run.Born != 0 && c.isGuest(run.RunKey) {
		run.HiddenKnown = false // its snapshots are left out
	}
	run.RunKey, run.Parent = c.RunFor(run.RunKey), c.RunFor(run.Parent)
}

func (c *KeyScope) redirectCall(s *spend.Sighting) {
	s.Run = c.RunFor(s.Run)
	// A session's total is compared with the calls that name the session, so the session
	// is redirected too. Other clients need it unchanged, to match their sightings.
	client := s.Labels[spend.Client]
	if spend.TraitsOf(client).KeepsSessionTotal {
		s.Session = c.RunFor(spend.RunKey{Client: client, ID: s.Session}).ID
	}
}

// RedirectBatch moves a guest's runs and calls. It leaves out their snapshots, which
// count the host's spend too, and the host's calls that their log has copies of.
func (c *KeyScope) RedirectBatch(batch spend.Batch) spend.Batch {
	if c.key.Labels[spend.User] == "" {
		return batch
	}
	c.Note(c.Runs.seek(runsNamedIn(batch)...))
	mayBeCopy := func(s *spend.Sighting) bool { return s.Source == spend.Logs && c.isGuest(s.Run) }
	stored := c.callsLike(batch.Sightings, mayBeCopy)
	batch.Sightings = slices.DeleteFunc(batch.Sightings, func(s *spend.Sighting) bool {
		return mayBeCopy(s) && slices.ContainsFunc(stored.Originals(s), func(call *spend.Call) bool { return c.ownedByOtherUser(&call.Labels) })
	})
	batch.Snapshots = slices.DeleteFunc(batch.Snapshots, func(s spend.Snapshot) bool { return c.isGuest(s.Run) })
	for i := range batch.Runs {
		c.redirectRun(&batch.Runs[i])
	}
	for _, s := range batch.Sightings {
		c.redirectCall(s)
	}
	return batch
}

// runsNamedIn returns the runs that a batch would touch, some of them many times.
func runsNamedIn(batch spend.Batch) (keys []spend.RunKey) {
	for i := range batch.Runs {
		run := &batch.Runs[i]
		keys = append(keys, run.RunKey, run.Parent, spend.RunKey{Client: run.Client, ID: run.Scope})
	}
	for _, s := range batch.Sightings {
		keys = append(keys, s.Run, spend.RunKey{Client: s.Labels[spend.Client], ID: s.Session})
	}
	for i := range batch.Snapshots {
		keys = append(keys, batch.Snapshots[i].Run)
	}
	return keys
}

// callsLike returns the stored calls that some of the sightings may belong to.
func (c *KeyScope) callsLike(sightings []*spend.Sighting, chosen func(*spend.Sighting) bool) *merge.Set {
	const sources = spend.Logs | spend.Telemetry | spend.Gateway | spend.API
	var probes []merge.Hint
	for _, s := range sightings {
		if chosen(s) {
			probes = merge.Probes(probes, s, sources)
		}
	}
	set := merge.NewSet(sources, 0)
	if probes == nil {
		return set
	}
	pages, err := c.Tx.PagesHinted(probes)
	c.Note(err)
	for _, page := range pages {
		for i := 0; i < len(page.Calls) && page.Workspace == c.Workspace; i++ {
			set.Put(page.Calls[i])
		}
	}
	return set
}

// RedirectRequest records which key a call through the gateway came with. If the
// call names another user's session, the call and its runs move to a run of the key's own.
func (c *KeyScope) RedirectRequest(call *spend.Sighting, runs []spend.Run) {
	call.Reporter = c.key.GatewayReporter()
	if call.Run.Client == "" {
		return // the ledger refuses a declared run that is another key's
	}
	c.redirectCall(call)
	c.nameSession(call)
	for i := range runs {
		if run := &runs[i]; run.Client != "" {
			run.RunKey = c.RunFor(run.RunKey)
			if run.Parent.Client != "" {
				run.Parent = c.RunFor(run.Parent)
			}
		}
	}
}
