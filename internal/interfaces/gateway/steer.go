package gateway

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/edit"
	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/rules/policy"
	"github.com/gasto-dev/gasto/internal/spend"
)

// steered is an exchange under policies, which may take several calls.
type steered struct {
	*exchange
	plan  policy.Plan
	tiers policy.Tiers

	// These are the request as it came.
	route      wire.Route
	whole      []byte
	askedPath  string
	asked      *wire.Request
	askedBytes int
	admission  ledger.Request

	// body is decoded and trimmed, and still names the model that was asked for.
	body     []byte
	deeds    string
	attempts int
	// counted says that the run has counted an attempt as its call.
	counted bool
}

// steer does for a request what the policies say.
func (x *exchange) steer(route wire.Route, plain []byte, request *wire.Request, admission *ledger.Request) error {
	plan, err := x.planFor(request, admission)
	if err != nil {
		return err
	}
	s := &steered{
		exchange: x, plan: plan,
		route: route, whole: plain, askedPath: x.path, asked: request, askedBytes: len(plain), admission: *admission, body: plain,
	}
	if edit.Converses(request) {
		s.tiers = x.provider.Policies.Tiers[x.provider.Name]
	}
	x.resends = s.plan.Retry != nil || s.plan.Shadow != nil || s.plan.Context != nil
	if s.plan.Context != nil {
		if trimmed := edit.Trim(request, plain, s.plan.Context); len(trimmed) < len(plain) {
			s.body, s.deeds = trimmed, policy.Trimmed.After(s.deeds)
		}
	}

	model := request.Model
	if routed := s.modelOf(s.plan.Tier); routed != "" && s.tierOf(model) != s.plan.Tier {
		model = routed
		s.deeds = policy.Routed.After(s.deeds)
	}
	if err = s.answer(model); errors.Is(err, errTrimmed) {
		s.body, s.deeds = s.whole, strings.TrimPrefix(strings.TrimPrefix(s.deeds, string(policy.Trimmed)), "+")
		return s.answer(model)
	}
	return err
}

// planFor returns the parts of the policies that apply to this one request.
func (x *exchange) planFor(request *wire.Request, admission *ledger.Request) (policy.Plan, error) {
	labels, err := x.features.Ledger.LabelsWithin(x.r.Context(), admission)
	filter.SetModel(&labels, labels[spend.Model], request.Model) // a policy may name a deployment
	plan := x.provider.Policies.For(x.provider.Name, &labels, request.Tools > 0 && request.Messages > 1)
	if !edit.Converses(request) {
		plan = policy.Plan{Retry: plan.Retry}
	}
	if plan.Shadow != nil && rand.Float64() >= plan.Shadow.Sample {
		plan.Shadow = nil
	}
	return plan, err
}

// errTrimmed says that a provider rejects a trimmed request. Signed thinking or
// a citation may rest on what was cut, so only the caller's own bytes can show
// whether the error is the caller's.
var errTrimmed = errors.New("the provider refuses a trimmed history")

// modelOf returns a tier's model, if it has one that can take the request.
func (s *steered) modelOf(tier policy.Tier) string {
	if model := s.tiers[tier]; edit.Suits(s.route, model) {
		return model
	}
	return ""
}

func (s *steered) tierOf(id string) policy.Tier {
	return cmp.Or(s.tiers.Of(id), s.tiers.Of(s.model(id)))
}

// answer asks a model, and while that is throttled each tier below it. If none
// answers, the caller hears the first one's refusal, as it would have without.
func (s *steered) answer(model string) error {
	refused, err := s.try(model, s.plan.Retry)
	if refused == nil || err != nil {
		return err
	}
	defer refused.close()
	deeds := s.deeds
	for tier := s.tiers.Below(s.tierOf(model)); s.plan.Retry.Fallback && s.modelOf(tier) != ""; tier = s.tiers.Below(tier) {
		s.deeds = policy.Degraded.After(s.deeds)
		again, err := s.try(s.modelOf(tier), &policy.Retry{Attempts: 1})
		if again == nil && (err == nil || errors.Is(err, errCut)) {
			return err
		}
	}
	s.deeds = deeds
	s.tell(refused.Header, model)
	return s.relay(refused, func(chunk []byte, _ bool) ([]byte, error) { return chunk, nil })
}

// try asks one model, as often as retry allows, and relays its answer. If the
// model stays throttled nothing is relayed, and its last refusal is returned.
func (s *steered) try(model string, retry *policy.Retry) (refused *upstream, err error) {
	request, admission, err := s.variant(s.exchange, model)
	if err != nil {
		return nil, err
	}
	c := &call{exchange: s.exchange, request: request}
	if err := s.admit(c, admission); err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(c.settle(), err) }()

	for first, n := time.Now(), 1; ; n++ {
		s.attempts++
		up, err := c.ask(request.Body)
		if err != nil {
			return nil, err
		}
		if up.StatusCode == http.StatusBadRequest && policy.Trimmed.In(s.deeds) && !policy.Degraded.In(s.deeds) {
			up.close()
			return nil, errTrimmed
		}
		if retry == nil || !s.declined(c, up) {
			defer up.close()
			return nil, s.deliver(c, up, model)
		}
		wait, again := retry.Backoff(policy.Throttling{
			Attempts: n, Elapsed: time.Since(first), Latest: time.Since(c.began), Asked: retryAfter(up.Header),
		}, rand.Float64())
		if !again || up.Header.Get("X-Should-Retry") == "false" {
			return up, nil
		}
		s.deeds = policy.Retried.After(s.deeds)
		if c.renew(admission, s.deeds) != nil || !s.pause(wait) {
			return up, s.r.Context().Err()
		}
	}
}

// admit places a call's hold. To its run it is the same call as any before it.
func (s *steered) admit(c *call, admission *ledger.Request) error {
	if s.counted {
		if err := s.features.Ledger.Withdraw(s.r.Context(), admission); err != nil {
			return err
		}
	}
	err := c.admit(admission, s.provider.Wait.Duration)
	s.counted = err == nil
	return err
}

// renew readies a throttled call for another attempt. One that was billed is
// booked, and the next has a hold of its own; one that was not leaves its hold.
func (c *call) renew(admission *ledger.Request, deeds string) error {
	if c.billed() != nil {
		if err := cmp.Or(c.settle(), c.admit(admission, 0)); err != nil {
			return err
		}
	}
	c.reply, c.sighting.Labels[spend.Policy] = nil, deeds
	return nil
}

// pause reports false if the caller has left meanwhile.
func (s *steered) pause(wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-s.r.Context().Done():
		return false
	}
}

// variant returns the request for a model, and aims an exchange at it.
func (s *steered) variant(x *exchange, model string) (*wire.Request, *ledger.Request, error) {
	request, admission := s.asked, s.admission
	if s.attempts > 0 || s.deeds != "" {
		body := s.body
		x.path = s.askedPath
		if model != s.asked.Model {
			x.path, body = edit.Model(s.route, s.askedPath, body, model)
		}
		x.r.Header.Del("Content-Encoding")
		if s.attempts > 0 {
			x.r.Header.Del("Idempotency-Key") // which stands for the first body
		}
		edited, err := x.provider.format.Request(x.provider.format.Route(x.r.Method, x.path), x.r.Header, body)
		if err != nil {
			return nil, nil, refusal{wire.BadRequest, err.Error()}
		}
		// The loop breaker and `gasto why` go by what the agent itself sent.
		request, edited.Shape = &edited, s.asked.Shape
		admission.Call.Service = request.Service
		admission.Call.Labels[spend.Model] = x.model(model)
		bound(&admission, request)
	}
	admission.Call.Labels[spend.Tier], admission.Call.Labels[spend.Policy] = s.tierOf(model).String(), s.deeds
	return request, &admission, nil
}

// deliver relays an answer, and notes what its saving is measured from.
func (s *steered) deliver(c *call, up *upstream, model string) error {
	s.tell(up.Header, model)
	change := policy.Edit{Call: c.sighting.Key, At: c.sighting.At, AskedSize: c.request.ExpectedPrompt, SentSize: c.request.ExpectedPrompt}
	if policy.Trimmed.In(s.deeds) {
		change.AskedSize = s.asked.ExpectedPrompt
	}
	if model != s.asked.Model {
		change.AskedModel = s.model(s.asked.Model)
	}
	if up.StatusCode == http.StatusOK && (change.AskedModel != "" || change.SentSize != change.AskedSize) {
		s.note(s.key.Workspace, change)
	}
	if s.plan.Shadow != nil && up.StatusCode == http.StatusOK && !policy.Degraded.In(s.deeds) {
		return s.relayAndShadow(c, up, model)
	}
	s.whole, s.body, s.asked.Body, c.request.Body = nil, nil, nil, nil
	s.unclaim()
	return s.relay(up, c.take)
}

// tell says in an answer's header what was done.
func (s *steered) tell(header http.Header, model string) {
	if tier := s.tierOf(model); tier != policy.NoTier {
		header.Set("Gasto-Tier", tier.String())
	}
	if s.deeds != "" {
		header.Set("Gasto-Policy", s.deeds)
		header.Set("Gasto-Model", model)
	}
	if s.attempts > 1 {
		header.Set("Gasto-Attempts", strconv.Itoa(s.attempts))
	}
	if policy.Trimmed.In(s.deeds) {
		header.Set("Gasto-Trimmed-Bytes", strconv.Itoa(s.askedBytes-len(s.body)))
	}
	if policy.Degraded.In(s.deeds) {
		header.Set("Gasto-Degraded", "true")
		header.Set("Gasto-Confidence-Penalty", strconv.FormatFloat(s.plan.Retry.Penalty, 'f', -1, 64))
	}
}
