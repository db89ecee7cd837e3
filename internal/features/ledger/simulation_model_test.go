package ledger

import (
	"fmt"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/spend"
)

// model is the books as the documentation describes them. It shares no rule
// with the meter, and keeps no sum that it can work out again.
type model struct {
	now      time.Time
	zone     *time.Location
	perToken spend.Money

	wallet
	budgets []limit.Budget
	runs    []*modelRun
	calls   []*modelCall
	flights []*flight
}

type modelRun struct {
	start  Start
	parent *modelRun
	state  spend.State
	// stopped says that its limit on cost ended it.
	stopped  bool
	approval string
	reserve  spend.Money
	loans    loans
}

type loans map[*modelRun]spend.Money

type modelCall struct {
	run    *modelRun // nil for a run of its own
	user   string
	at     time.Time
	tokens int64
	// chargedAt is the price of a token when the call was booked.
	chargedAt spend.Money
	// unconfirmed is what its hold had beyond the estimate that it was booked at.
	unconfirmed spend.Money
	// report is set while a reported call is open to correction.
	report *CallReport
}

// flight is a call that a gate admitted, and has not settled.
type flight struct {
	modelCall
	request *Request
	ticket  *Ticket // nil once its gate has crashed
	held    spend.Money
	loans   loans
	// overdraws names the caps under which only its expected cost fitted.
	overdraws []string
	expected  spend.Money
	// guessed says that it was booked as an estimate.
	guessed bool
}

func (r *modelRun) user() string { return r.start.Labels[spend.User] }

func (r *modelRun) root() *modelRun {
	if r != nil && r.parent != nil {
		return r.parent
	}
	return r
}

// draw takes up to an amount out of the reserves of a run and its parent.
func (r *modelRun) draw(amount spend.Money) loans {
	taken := loans{}
	for ; r != nil; r = r.parent {
		taken[r] = min(amount, r.reserve)
		r.reserve, amount = r.reserve-taken[r], amount-taken[r]
	}
	return taken
}

func (all loans) repay(most spend.Money) {
	for lender, amount := range all {
		if !lender.state.Ended() {
			lender.reserve += min(amount, most)
		}
	}
}

func (r *modelRun) end(state spend.State) {
	r.loans.repay(r.reserve)
	r.state, r.reserve, r.loans = state, 0, nil
}

func (m *model) cancel(run *modelRun) {
	for _, r := range m.runs {
		if (r == run || r.parent == run) && !r.state.Ended() {
			r.end(spend.Cancelled)
		}
	}
}

// holdsUp reports whether a run keeps those below it from spending.
func (r *modelRun) holdsUp() bool { return r != nil && (r.stopped || r.state == spend.Cancelled) }

func (m *model) price(tokens int64) spend.Money { return m.perToken * spend.Money(tokens) }

func (m *model) book(c *modelCall) {
	c.chargedAt, m.calls = m.perToken, append(m.calls, c)
	c.run.draw(m.price(c.tokens))
	m.pay(m.price(c.tokens))
}

func (m *model) correct(c *modelCall, tokens int64) {
	c.run.draw(max(m.price(tokens-c.tokens), 0))
	m.pay(c.chargedAt * spend.Money(tokens-c.tokens))
	c.tokens, c.unconfirmed = tokens, 0
}

func (m *model) period(per limit.Period, at time.Time) string {
	switch at = at.In(m.zone); per {
	case limit.Day:
		return at.Format(time.DateOnly)
	case limit.Week:
		return fmt.Sprint(at.ISOWeek())
	}
	return at.Format("2006-01")
}

type namedCap struct {
	name string
	limit.Cap
}

// standing sums what is spent, reserved and held by those whom a cap covers.
func (m *model) standing(name string, most spend.Money, covers func(*modelRun, string) bool, counts func(time.Time) bool) namedCap {
	c := namedCap{name, limit.Cap{Limit: most}}
	for _, call := range m.calls {
		if covers(call.run, call.user) && counts(call.at) {
			c.Spent += m.price(call.tokens)
			if m.now.Sub(call.at) < 32*24*time.Hour {
				c.Unconfirmed += call.unconfirmed
			}
		}
	}
	for _, run := range m.runs {
		if covers(run, run.user()) {
			c.Reserved += run.reserve
		}
	}
	for _, f := range m.flights {
		if covers(f.run, f.user) {
			c.Held += f.held
			if slices.Contains(f.overdraws, name) {
				c.Overdrawn += f.held - f.expected
			}
		}
	}
	return c
}

func (m *model) creditsCap() namedCap {
	c := m.standing("credits", m.granted-m.consumed-m.expired, func(*modelRun, string) bool { return true }, func(time.Time) bool { return true })
	c.Spent = 0 // the limit is what is left
	return c
}

func pays(b *limit.Budget, user string) bool { return b.Where == nil || b.Where["user"][0] == user }

func (m *model) budgetCap(b *limit.Budget, user string) namedCap {
	present := m.period(b.Per, m.now)
	c := m.standing(b.Name, b.Limit,
		func(_ *modelRun, spender string) bool { return pays(b, spender) && (b.Each == "" || spender == user) },
		func(at time.Time) bool { return m.period(b.Per, at) == present })
	c.Strict = b.Strict
	return c
}

// admits reports whether a cost fits under every cap on a user, and on a run's tree.
// It also names those under which it fits only as it is expected.
func (m *model) admits(user string, run *modelRun, expected, worst spend.Money) (overdraws []string, admitted bool) {
	caps := []namedCap{m.creditsCap()}
	for i := range m.budgets {
		if pays(&m.budgets[i], user) {
			caps = append(caps, m.budgetCap(&m.budgets[i], user))
		}
	}
	if root := run.root(); root != nil && root.start.Limits.Max != nil {
		c := m.standing(root.start.ID, spend.Money(root.start.Limits.Max[limit.MaxCost]),
			func(r *modelRun, _ string) bool { return r.root() == root }, func(time.Time) bool { return true })
		c.Reserved -= root.reserve // its own estimate is no claim on its own limit
		caps = append(caps, c)
	}
	for _, c := range caps {
		free := c.Limit - c.Spent - c.Unconfirmed - c.Reserved - c.Held
		switch {
		case expected > c.Limit-c.Spent-c.Unconfirmed:
			return nil, false
		case worst <= free || !c.Strict && worst <= free+c.Overdrawn:
		case c.Strict || c.Overdrawn > 0 || expected > free || worst <= free+c.Held:
			return nil, false
		default:
			overdraws = append(overdraws, c.name)
		}
	}
	return overdraws, true
}

// begin starts a run if it can be paid for.
func (m *model) begin(run *modelRun) bool {
	estimate := *run.start.Estimate
	run.loans = run.parent.draw(estimate)
	_, admitted := m.admits(run.user(), run.parent, max(estimate, 1), max(estimate, 1))
	if run.parent.holdsUp() || !admitted {
		run.loans.repay(estimate)
		return false
	}
	run.state, run.reserve, m.runs = spend.Running, estimate, append(m.runs, run)
	return true
}

// hold admits a call if it can be paid for.
func (m *model) hold(f *flight) bool {
	if f.run != nil && (f.run.state != spend.Running || f.run.parent.holdsUp()) {
		return false
	}
	worst := m.price(f.request.Worst.Input)
	f.loans, f.expected = f.run.draw(worst), m.price(f.tokens)
	overdraws, admitted := m.admits(f.user, f.run, f.expected, worst)
	if !admitted {
		f.loans.repay(worst)
		return false
	}
	f.held, f.overdraws = worst, overdraws
	m.flights = append(m.flights, f)
	return true
}

func (f *flight) release() {
	f.loans.repay(f.held)
	f.held, f.loans, f.overdraws = 0, nil, nil
}

// wallet is the credits.
type wallet struct {
	monthly, rolloverCap spend.Money
	billingDay           int
	renews               time.Time

	granted, consumed, expired, owed spend.Money
	lots                             []*lot // the first to burn first
}

type lot struct {
	size, left spend.Money
	expires    time.Time
	rolls      bool
}

var never = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func (w *wallet) grant(size spend.Money, expires time.Time, rolls bool) {
	repaid := min(w.owed, size)
	w.granted, w.owed, w.lots = w.granted+size, w.owed-repaid, append(w.lots, &lot{size, size - repaid, expires, rolls})
	slices.SortStableFunc(w.lots, func(a, b *lot) int { return a.expires.Compare(b.expires) })
}

func (w *wallet) pay(amount spend.Money) {
	w.consumed += amount
	if amount > 0 {
		for _, l := range w.lots {
			part := min(amount, l.left)
			l.left, amount = l.left-part, amount-part
		}
		w.owed += amount
		return
	}
	refund := max(-amount-w.owed, 0)
	w.owed = max(w.owed+amount, 0)
	for _, l := range slices.Backward(w.lots) {
		part := min(refund, l.size-l.left)
		l.left, refund = l.left+part, refund-part
	}
	w.expired += refund
}

// expire ends the lots that are due by a time, and returns what may roll over.
func (w *wallet) expire(by time.Time) (unused spend.Money) {
	for ; len(w.lots) > 0 && !w.lots[0].expires.After(by); w.lots = w.lots[1:] {
		if w.expired += w.lots[0].left; w.lots[0].rolls {
			unused += w.lots[0].left
		}
	}
	return unused
}

// renew begins a billing period.
func (m *model) renew(at time.Time) {
	rollover := min(m.expire(at), m.rolloverCap)
	m.renews = m.nextChange(at, m.billingPeriod)
	m.grant(rollover, m.renews, false)
	m.grant(m.monthly, m.renews, true)
}

func (m *model) moveTo(now time.Time) {
	for m.now = now; !m.renews.After(now); {
		m.renew(m.renews)
	}
	m.expire(now)
}

func (m *model) billingPeriod(at time.Time) any {
	year, month, day := at.Date()
	if lastDay := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day(); day < min(m.billingDay, lastDay) {
		month--
	}
	return year*12 + int(month)
}

// nextChange finds the calendar's boundaries by walking up to them, for at most a year.
func (m *model) nextChange(from time.Time, of func(time.Time) any) time.Time {
	at, present := from.In(m.zone).Truncate(15*time.Minute), of(from.In(m.zone))
	for of(at) == present && at.Sub(from) < 366*24*time.Hour {
		at = at.Add(15 * time.Minute)
	}
	return at
}
