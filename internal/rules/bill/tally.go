package bill

import "github.com/gasto-dev/gasto/internal/spend"

// Use is usage at its price.
type Use struct {
	At     spend.Instant
	Labels spend.Labels
	Cost   spend.Money
}

// Tally takes a period's usage in order of time, and keeps only what its bill needs.
type Tally struct {
	fixed   []Cost
	covered []*covered
	metered spend.Money
	users   map[string]bool
}

// covered is the usage that a subscription covers.
type covered struct {
	Subscription
	cost spend.Money
	// draws are those on its pools, of which the first few came before the period.
	draws   []draw
	earlier int
}

// draw is automated use.
type draw struct {
	at   spend.Instant
	user string
	cost spend.Money
}

// NewTally returns a tally of nothing.
func (d Declared) NewTally() *Tally {
	t := &Tally{fixed: d.Fixed, users: map[string]bool{}}
	for _, s := range d.Subscriptions {
		t.covered = append(t.covered, &covered{Subscription: s})
	}
	return t
}

// AddEarlier takes usage in the period's first month before its start, which
// has drawn on the pools.
func (t *Tally) AddEarlier(u *Use) {
	if c := t.cover(u); c != nil {
		c.earlier = len(c.draws)
	}
}

// Add takes usage of the period.
func (t *Tally) Add(u *Use) {
	if user := u.Labels[spend.User]; user != "" {
		t.users[user] = true
	}
	if c := t.cover(u); c != nil {
		c.cost += u.Cost
	} else {
		t.metered += u.Cost
	}
}

// cover returns the first subscription that covers some usage, and notes its draw there.
func (t *Tally) cover(u *Use) *covered {
	for _, c := range t.covered {
		if !c.Term.holds(u.At) || !c.Covers.Matches(&u.Labels) {
			continue
		}
		if c.Pool != nil && u.Labels[spend.Mode] == spend.Automated {
			c.draws = append(c.draws, draw{u.At, u.Labels[spend.User], u.Cost})
		}
		return c
	}
	return nil
}
