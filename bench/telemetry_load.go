package main

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

const (
	batchCalls = 100
	// sessionCalls is about how many calls a session makes before a new one takes its place.
	sessionCalls = 200
	// history is the time over which the calls are dated, up to the present.
	history = 90 * 24 * time.Hour
)

// These placeholders in a template are overwritten for each batch. That is cheaper than
// encoding a batch, so the senders leave the processors to the receiver.
var (
	requestMark = []byte(strings.Repeat("R", 24))
	sessionMark = []byte(strings.Repeat("S", 36))
	timeMark    = []byte("TTTTTTTT")
)

// exporters send Claude Code's api_request events, each with a random request id.
type exporters struct {
	senders, sessions int
	template          []byte
	// These have the offsets of each call's placeholders in the template.
	requests, sessionIDs, times []int

	start   time.Time
	between time.Duration
	batches atomic.Int64
	// slowest is the longest wait for an acknowledgement so far.
	slowest elapsed
}

func newExporters(senders, sessions, calls int) *exporters {
	template, _ := (&plog.ProtoMarshaler{}).MarshalLogs(templateBatch()) // it has no way to fail
	return &exporters{
		senders: senders, sessions: sessions, template: template,
		requests: offsets(template, requestMark), sessionIDs: offsets(template, sessionMark),
		times: offsets(template, timeMark),
		start: time.Now().Add(-history), between: history / time.Duration(calls),
	}
}

func templateBatch() plog.Logs {
	logs := plog.NewLogs()
	resource := logs.ResourceLogs().AppendEmpty()
	for _, pair := range [][2]string{
		{"service.name", "claude-code"}, {"service.version", "2.1.358"}, {"os.type", "linux"}, {"team", "platform"},
	} {
		resource.Resource().Attributes().PutStr(pair[0], pair[1])
	}
	scope := resource.ScopeLogs().AppendEmpty()
	scope.Scope().SetName("com.anthropic.claude_code.events")
	for i := range int64(batchCalls) {
		record := scope.LogRecords().AppendEmpty()
		record.SetTimestamp(pcommon.Timestamp(binary.LittleEndian.Uint64(timeMark)))
		record.Body().SetStr("claude_code.api_request")
		model, purpose := "claude-sonnet-4-5", "repl_main_thread"
		if i%7 == 0 {
			model, purpose = "claude-haiku-4-5", "agent_summary"
		}
		a := record.Attributes()
		for _, pair := range [][2]string{
			{"user.id", strings.Repeat("3052ac2a", 8)}, {"session.id", string(sessionMark)}, {"terminal.type", "tmux"},
			{"event.name", "api_request"}, {"prompt.id", "8cd8c7ab-986a-46f6-8184-de1c84938e14"}, {"model", model},
			{"request_id", "req_" + string(requestMark)}, {"speed", "normal"}, {"query_source", purpose},
		} {
			a.PutStr(pair[0], pair[1])
		}
		a.PutInt("event.sequence", i)
		a.PutInt("input_tokens", 10+i)
		a.PutInt("output_tokens", 200+7*i)
		a.PutInt("cache_read_tokens", 20_000+900*i)
		a.PutInt("cache_creation_tokens", 900+i)
		a.PutInt("duration_ms", 1500+31*i)
		a.PutDouble("cost_usd", 0.0276)
	}
	return logs
}

func offsets(in, mark []byte) (all []int) {
	for from := 0; ; {
		i := bytes.Index(in[from:], mark)
		if i < 0 {
			return all
		}
		all = append(all, from+i)
		from += i + len(mark)
	}
}

// fill turns a copy of the template into the next batch.
func (e *exporters) fill(body []byte) {
	batch := e.batches.Add(1) - 1
	// There is one team for each sender. The teams take turns, and each starts new sessions now and then.
	team := batch % int64(e.senders)
	age := batch / int64(e.senders) * batchCalls / int64(e.sessions) / sessionCalls
	var random [12]byte
	var sessions []string
	for i := range e.sessions {
		id := rand.NewPCG(uint64(age), uint64(team)<<32+uint64(i))
		sessions = append(sessions, fmt.Sprintf("%016x-ab-%016x", id.Uint64(), id.Uint64()))
	}
	for i := range batchCalls {
		binary.LittleEndian.PutUint64(random[:], rand.Uint64())
		binary.LittleEndian.PutUint32(random[8:], rand.Uint32())
		hex.Encode(body[e.requests[i]:], random[:])
		copy(body[e.sessionIDs[i]:], sessions[i%e.sessions])
		at := e.start.Add(e.between * time.Duration(batch*batchCalls+int64(i)))
		binary.LittleEndian.PutUint64(body[e.times[i]:], uint64(at.UnixNano()))
	}
}

// send sends a number of calls as fast as they are acknowledged.
func (e *exporters) send(url, key string, calls int) (rate, error) {
	if calls%batchCalls != 0 {
		return 0, fmt.Errorf("%d calls do not make whole batches of %d", calls, batchCalls)
	}
	var left atomic.Int64
	left.Store(int64(calls / batchCalls))
	failures := make([]error, e.senders)
	slowest := make([]elapsed, e.senders)
	var sending sync.WaitGroup
	start := time.Now()
	for i := range failures {
		sending.Go(func() {
			body := bytes.Clone(e.template)
			for failures[i] == nil && left.Add(-1) >= 0 {
				e.fill(body)
				sent := time.Now()
				_, failures[i] = ask(http.MethodPost, url+"/v1/logs", key, bytes.NewReader(body))
				slowest[i] = max(slowest[i], elapsed(time.Since(sent)))
			}
		})
	}
	sending.Wait()
	e.slowest = max(e.slowest, slices.Max(slowest))
	return rate(float64(calls) / time.Since(start).Seconds()), errors.Join(failures...)
}
