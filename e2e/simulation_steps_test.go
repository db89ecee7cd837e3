package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

const (
	datedGPT4o = "gpt-4o-2024-08-06"
	// maxCallCost is the most that any request below can cost, and so also limits its hold.
	maxCallCost = 0.105
)

var gpt4oNames = []string{"gpt-4o", datedGPT4o, "GPT-4o"}

func (s *simulation) step() {
	choose(s, []func(){
		s.callAndWait, s.callAndWait, s.callAndWait, s.callAndWait, s.callAndGoOn, s.callAndGoOn, s.answerOne, s.answerOne,
		s.abandonOne, s.cutStream, s.reportEqualCounts, s.lie, s.changeSession, s.raiseLimit, func() {
			choose(s, []func(){s.crash, s.changeSession})()
		},
	})()
}

func (s *simulation) callAndWait() {
	if call := s.start(false); call != nil {
		s.finish(call)
	}
}

func (s *simulation) callAndGoOn() {
	if call := s.start(false); call != nil {
		s.note("in flight", call.payer)
	}
}

func (s *simulation) cutStream() {
	if call := s.start(true); call != nil {
		s.note("cut", call.payer)
		call.lost = true
		s.finish(call)
	}
}

// start sends a call, and returns it once the provider has it, or nil if it is
// refused. Its counts are drawn from a few values, so that payers often have equal counts.
func (s *simulation) start(cut bool) *providerCall {
	call := &providerCall{
		payer: choose(s, []string{firstPayer, secondPayer, coder}), input: choose(s, []int64{40, 80}), output: choose(s, []int64{1000, 4000}),
		release: make(chan struct{}), answered: make(chan struct{}),
	}
	script := scripted.Script{Usage: spend.Usage{Input: call.input, Output: call.output}, Text: "ok", Gate: call.release}
	if cut {
		script.Fault, script.After = scripted.Cut, 1
	}
	model, path, limit := choose(s, gpt4oNames), chatPath, 10_000
	if call.payer == coder {
		model, path, limit = "claude-sonnet-4-6", messagesPath, 6_000
		call.session, call.cost = s.session, float64(3*call.input+15*call.output)/1e6
	} else {
		script.Model, call.cost = datedGPT4o, (2.5*float64(call.input)+10*float64(call.output))/1e6
	}
	s.mutex.Lock()
	s.next = script
	s.mutex.Unlock()

	body := fmt.Sprintf(`{"model":%q,"max_tokens":%d,"stream":%t,"messages":[{"role":"user","content":%q}]}`, model, limit, cut, strings.Repeat("word ", 60))
	status := s.post(call, path, body)
	select {
	case <-s.arrived:
		s.admitted(call)
		if call.payer != coder && model != datedGPT4o {
			s.note("answered under another name", model)
		}
		return call
	case <-call.answered:
		s.refused(call, *status)
		return nil
	}
}

// post sends a call's request, and sets the status before the call counts as answered.
func (s *simulation) post(call *providerCall, path, body string) (status *int) {
	ctx, hangUp := context.WithCancel(s.t.Context())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+path, strings.NewReader(body))
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.keys[call.payer])
	if call.session != nil {
		request.Header.Set("X-Claude-Code-Session-Id", call.session.id)
	}
	call.hangUp, status = hangUp, new(int)
	client := s.client
	go func() {
		defer close(call.answered)
		if response, err := client.Do(request); err == nil {
			*status = response.StatusCode
			_, _ = io.Copy(io.Discard, response.Body) // a cut answer is one of the cases
			_ = response.Body.Close()
		}
	}()
	return status
}

func (s *simulation) admitted(call *providerCall) {
	s.calls, s.flying = append(s.calls, call), append(s.flying, call)
	var requests []scripted.Call
	eventually(s.t, "the provider has noted the call", func() bool {
		requests = s.provider.Calls()
		return len(requests) == s.throughGateway()
	})
	call.requestID, call.responseID = requests[len(requests)-1].RequestID, requests[len(requests)-1].ResponseID

	budget := budgetOf(call)
	if budget == nil {
		return
	}
	most := s.limits[budget.name]
	if !s.strict {
		most += maxCallCost
	}
	if billed, _ := s.bill(budget); billed > most+1e-9 {
		s.fail("a call of %s brought the provider's bill under the budget %s to $%v, of $%v", call.payer, budget.name, billed, s.limits[budget.name])
	}
}

func (s *simulation) throughGateway() (calls int) {
	for _, call := range s.calls {
		if call.payer != reporter && call.payer != tracer {
			calls++
		}
	}
	return calls
}

// refused checks that the payer's own calls explain a refusal.
func (s *simulation) refused(call *providerCall, status int) {
	budget := budgetOf(call)
	if budget == nil || status != http.StatusPaymentRequired && status != http.StatusServiceUnavailable {
		s.fail("a call of %s got status %d", call.payer, status)
		return
	}
	if _, atMost := s.bill(budget); atMost+maxCallCost <= s.limits[budget.name] {
		s.fail("%s was refused with at most $%v of $%v spent", call.payer, atMost, s.limits[budget.name])
	}
	s.note("refused", call.payer, status)
	if call.session != nil {
		s.note("refused by a late label")
	}
}

// finish lets the provider answer a call, and waits until gasto has settled it.
func (s *simulation) finish(call *providerCall) {
	close(call.release)
	call.release = nil
	s.flying = slices.DeleteFunc(s.flying, func(other *providerCall) bool { return other == call })
	<-call.answered
	s.note("answered", call.payer, call.cost)
}

func (s *simulation) answerOne() {
	if len(s.flying) > 0 {
		s.finish(choose(s, s.flying))
	}
}

// abandonOne has a caller hang up before the provider answers and bills.
func (s *simulation) abandonOne() {
	if len(s.flying) == 0 {
		return
	}
	call := choose(s, s.flying)
	s.note("abandoned", call.payer)
	call.hangUp()
	<-call.answered
	s.finish(call)
	eventually(s.t, "the abandoned call is booked", func() bool {
		var report struct{ Total sum }
		s.get(&report, "/api/v1/report", s.adminKey)
		return report.Total.Calls-s.callsOf(liar) >= int64(len(s.calls)-len(s.flying))
	})
}

func (s *simulation) callsOf(payer string) int64 {
	var report struct{ Total sum }
	s.get(&report, "/api/v1/report?where=user%3D"+payer, s.adminKey)
	return report.Total.Calls
}

func (s *simulation) crash() {
	if len(s.flying) > 0 {
		s.note("crash with calls in flight", len(s.flying))
	}
	s.kill()
	for len(s.flying) > 0 {
		s.flying[0].lost = true
		s.finish(s.flying[0])
	}
	s.runningServer = s.serve()
}

func (s *simulation) raiseLimit() {
	name := choose(s, []string{"model", "team"})
	s.limits[name] += 0.125
	s.note("limit raised", name, s.limits[name])
	s.ok("budgets", "set", name, "--limit", fmt.Sprintf("%.3f", s.limits[name]))
}

func (s *simulation) changeSession() {
	if !s.session.labelled {
		s.labelSession()
		return
	}
	s.session = &codingSession{id: s.id("session")}
}

// labelSession sends Claude Code's telemetry for a call that was answered, which names its team and user.
func (s *simulation) labelSession() {
	told := slices.IndexFunc(s.calls, func(call *providerCall) bool { return call.session == s.session && call.release == nil && !call.lost })
	if told < 0 {
		s.promptTelemetry(s.session.id, "pay")
	} else {
		call := s.calls[told]
		s.claudeEvent("pay", "event.name", "api_request", "session.id", s.session.id, "user.email", coder, "model", "claude-sonnet-4-6",
			"request_id", call.requestID, "input_tokens", call.input, "output_tokens", call.output, "query_source", "repl_main_thread")
	}
	s.session.labelled = true
	s.note("late label", s.session.id, told)
	if slices.ContainsFunc(s.flying, func(call *providerCall) bool { return call.session == s.session }) {
		s.note("late label with calls in flight")
	}
}

// otlpAttributes takes alternating names and values.
func otlpAttributes(pairs ...any) string {
	var attributes []string
	for pair := range slices.Chunk(pairs, 2) {
		kind := "intValue"
		if _, isText := pair[1].(string); isText {
			kind = "stringValue"
		}
		attributes = append(attributes, fmt.Sprintf(`{"key":%q,"value":{%q:"%v"}}`, pair[0], kind, pair[1]))
	}
	return "[" + strings.Join(attributes, ",") + "]"
}

// latestGPT4oCall returns the latest call of gpt-4o that has ended at the gateway, or nil.
func (s *simulation) latestGPT4oCall() *providerCall {
	for _, call := range slices.Backward(s.calls) {
		if (call.payer == firstPayer || call.payer == secondPayer) && call.release == nil && !call.lost {
			return call
		}
	}
	return nil
}

// reportEqualCounts has a payer report, without ids, its own call that looks just like another payer's.
func (s *simulation) reportEqualCounts() {
	like := s.latestGPT4oCall()
	if like == nil {
		return
	}
	payer := choose(s, []string{reporter, tracer})
	s.calls = append(s.calls, &providerCall{payer: payer, cost: like.cost})
	if payer == reporter {
		s.note("equal counts by the API", like.payer)
		s.report(reporter, fmt.Sprintf(`"input_tokens":%d,"output_tokens":%d`, like.input, like.output))
		return
	}
	s.note("equal counts in a span", like.payer)
	now := time.Now().UnixNano()
	body := fmt.Sprintf(`{"resourceSpans":[{"resource":{"attributes":%s},"scopeSpans":[{"spans":[
		{"traceId":"%032x","spanId":"%016x","name":"chat","startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":%s}]}]}]}`,
		otlpAttributes("service.name", "app"), s.Uint64(), s.Uint64(), now-1e6, now,
		otlpAttributes("gen_ai.operation.name", "chat", "gen_ai.request.model", "gpt-4o", "gen_ai.usage.input_tokens", like.input, "gen_ai.usage.output_tokens", like.output))
	wantStatus(s.t, "the span", s.send("POST", "/v1/traces", s.keys[tracer], body), 200)
}

// lie reports a false cost under the id of a call that the gateway measured.
func (s *simulation) lie() {
	call := s.latestGPT4oCall()
	if call == nil {
		return
	}
	counts := fmt.Sprintf(`"response_id":%q,"input_tokens":%d,"output_tokens":%d`, call.responseID, call.input, call.output)
	if s.IntN(2) == 0 {
		s.note("a report of no cost", call.payer)
		s.report(call.payer, counts+`,"cost_usd":0`)
		return
	}
	s.note("a report on another's call", call.payer)
	s.report(liar, counts+`,"cost_usd":500`)
}

// report reports a call of gpt-4o through the API, in a run that reserves nothing.
func (s *simulation) report(payer, members string) {
	run := s.id("run")
	wantStatus(s.t, "the start", s.send("POST", "/api/v1/runs", s.keys[payer], fmt.Sprintf(`{"id":%q,"queued":true}`, run)), 200)
	wantStatus(s.t, "the report", s.send("POST", "/api/v1/runs/"+run+"/calls", s.keys[payer], `{"id":"c","model":"gpt-4o",`+members+`}`), 200)
}
