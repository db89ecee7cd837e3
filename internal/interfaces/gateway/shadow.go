package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/answertext"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// maxShadows is how many shadow calls are under way at once. A sample that
	// comes while there are as many is left out.
	maxShadows = 32
	// maxComparedBytes is the longest reply that is kept to be compared.
	maxComparedBytes = 1 << 20
)

// shadows is the shadow calls that are under way.
type shadows struct {
	running sync.WaitGroup

	mutex sync.Mutex
	count int

	// budgets is held while a budget is read, so callers never take it.
	budgets sync.Mutex
	held    map[policy.Scope]spend.Money
}

// enter counts a call in, if there is room, and with -1 out.
func (s *shadows) enter(change int) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.count+change > maxShadows {
		return false
	}
	s.count += change
	return true
}

// heard is a call with the whole of its reply, which is nil if that is too long.
type heard struct {
	*call
	header http.Header
	body   []byte
}

func (h *heard) take(chunk []byte, last bool) ([]byte, error) {
	if h.body != nil && len(h.body)+len(chunk) <= maxComparedBytes {
		h.body = append(h.body, chunk...)
	} else {
		h.body = nil
	}
	return h.call.take(chunk, last)
}

// whole reports whether a call was answered in full.
func whole(billed []spend.Sighting) bool { return billed != nil && !billed[0].Failed }

func (g *Gateway) cost(billed []spend.Sighting) (cost spend.Money) {
	for i := range billed {
		amount, _ := g.features.Meter.Book().Price(&billed[i])
		cost += amount
	}
	return cost
}

// gist returns the part of the answer that is compared, if it has one.
func (h *heard) gist(rule *policy.Shadow) (any, bool) {
	switch answer := answertext.Read(h.header, h.body); rule.Compare {
	case policy.SameFields:
		return answer.Fields(rule.Fields)
	case policy.SameTool:
		return answer.Tools(), h.body != nil
	default:
		return answer.Label()
	}
}

// relayAndShadow relays an answer, and then leaves the same question to a shadow.
func (s *steered) relayAndShadow(c *call, up *upstream, model string) error {
	first := &heard{c, up.Header.Clone(), []byte{}}
	if err := s.relay(up, first.take); err != nil {
		return err
	}
	// With stored conversations or hosted tools, a second call could act in the world.
	candidate := s.modelOf(s.plan.Shadow.Tier)
	if candidate == "" || s.tierOf(model) == s.plan.Shadow.Tier || s.asked.Unbounded != "" || s.asked.Unseen != "" || !s.shadows.enter(1) {
		return nil
	}
	x := &exchange{Gateway: s.Gateway, provider: s.provider, key: s.key, r: s.r.Clone(s.closing), claimed: s.claimed, resends: true}
	s.claimed = 0
	s.shadows.running.Go(func() {
		defer s.shadows.enter(-1)
		defer x.unclaim()
		err := s.shadow(x, first, s.plan.Shadow.Trial(s.provider.Name, s.model(model), candidate))
		if _, capped := errors.AsType[*limit.Refusal](err); err != nil && !capped && s.closing.Err() == nil {
			s.log.Warn("a shadow call failed", "provider", s.provider.Name, "model", candidate, "error", err)
		}
	})
	return nil
}

// shadow asks the candidate, and keeps the verdict. The call is a run of its
// own, and so no step of the caller's, nor under that run's limits.
func (s *steered) shadow(x *exchange, first *heard, trial policy.Trial) error {
	rule := s.plan.Shadow
	wanted, comparable := first.gist(rule)
	firstBill := first.billed()
	if !comparable || !whole(firstBill) {
		return nil
	}
	request, admission, err := s.variant(x, trial.Candidate)
	if err != nil {
		return err
	}
	admission.Runs = nil
	admission.Trigger = spend.Automation
	admission.Call.Session = ""
	labels := first.sighting.Labels
	labels[spend.Model], labels[spend.Tier], labels[spend.Purpose] = x.model(trial.Candidate), rule.Tier.String(), spend.PurposeShadow
	labels[spend.Client], labels[spend.ClientVersion], labels[spend.Policy] = "", "", ""
	admission.Call.Labels = labels
	release, err := x.holdForShadow(trial.Scope, admission, rule.DailyBudget)
	if release == nil {
		return err
	}
	defer release()

	second := &heard{call: &call{exchange: x, request: request}, body: []byte{}}
	if err := second.admit(admission, 0); err != nil {
		return err
	}
	status, err := second.listen()
	bill := second.billed()
	tally := policy.Tally{Spent: s.cost(bill)}
	switch {
	case whole(bill):
		if warm := policy.Warm(bill[0].Usage, firstBill[0].Usage, request.Cache != wire.NoCache); warm != bill[0].Usage {
			bill[0].Usage, bill[0].Billed = warm, nil
		}
		tally.Cost = s.cost(firstBill)
		tally.CandidateCost = s.cost(bill)
		tally.Differed = 1
		if got, _ := second.gist(rule); answertext.Same(wanted, got) {
			tally.Agreed, tally.Differed = 1, 0
		}
	case status == http.StatusBadRequest: // it cannot take the request, while one that is busy has not said
		tally.Differed = 1
	case err == nil:
		err = errors.New("it gave no whole answer: " + http.StatusText(status))
	}
	return cmp.Or(x.features.Explainer.NoteVerdict(context.Background(), x.key.Workspace, trial, rule.Agreement, tally), err)
}

// listen makes a call that nobody waits for, and settles it.
func (h *heard) listen() (status int, err error) {
	defer func() { err = cmp.Or(h.settle(), err) }()
	up, err := h.ask(h.request.Body)
	if err != nil {
		return 0, err
	}
	defer up.close()
	h.header = up.Header
	for piece := make([]byte, smallBytes); err == nil; {
		n, readErr := up.Body.Read(piece)
		_, err = h.take(piece[:n], readErr != nil)
		err = cmp.Or(err, readErr)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return up.StatusCode, err
}

// holdForShadow sets a call's cost aside in its policy's budget for the day. It
// returns nil if there is no room, or no price to count the call by.
func (x *exchange) holdForShadow(scope policy.Scope, admission *ledger.Request, budget spend.Money) (release func(), err error) {
	most := admission.Call
	if admission.Unbounded == "" {
		most.Usage = admission.Worst
	}
	amount, basis := x.features.Meter.Book().Price(&most)
	if basis == spend.Unpriced {
		return nil, errors.New("the model has no price, so its budget cannot be kept; see `gasto prices set --help`")
	}
	s := &x.shadows
	s.budgets.Lock()
	defer s.budgets.Unlock()
	spent, err := x.features.Explainer.ShadowSpent(x.closing, x.key.Workspace, scope)
	if err != nil || spent+s.held[scope]+amount > budget {
		return nil, err
	}
	if s.held == nil {
		s.held = map[policy.Scope]spend.Money{}
	}
	s.held[scope] += amount
	return func() {
		s.budgets.Lock()
		defer s.budgets.Unlock()
		s.held[scope] -= amount
	}, nil
}
