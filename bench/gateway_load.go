package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// chatRequest returns a conversation of about a size, in messages of 1 KB.
func chatRequest(size int, stream bool) []byte {
	text := strings.Repeat(`The cart adds up its items, and the test wants \"3\".\n`, 16)
	request := fmt.Appendf(nil, `{"model":"gpt-4o-mini","max_tokens":100,"stream":%t,"messages":[`, stream)
	for len(request)+3*len(text) < size {
		request = fmt.Appendf(request, `{"role":"user","content":"%[1]s"},{"role":"assistant","content":"%[1]s"},`, text)
	}
	request = fmt.Appendf(request, `{"role":"user","content":"%s"}]`, text)
	if stream {
		request = append(request, `,"stream_options":{"include_usage":true}`...)
	}
	return append(request, '}')
}

var answers atomic.Int64

// answerChat is a provider that does as little as it can. A stream has ten events.
func answerChat(w http.ResponseWriter, r *http.Request) {
	var opening [64]byte
	n, _ := io.ReadFull(r.Body, opening[:])
	_, _ = io.Copy(io.Discard, r.Body)
	id := fmt.Sprintf(`"id":"chatcmpl-%d","created":1,"model":"gpt-4o-mini"`, answers.Add(1))
	const usage = `"usage":{"prompt_tokens":250,"completion_tokens":20,"total_tokens":270}`
	if !bytes.Contains(opening[:n], []byte(`"stream":true`)) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{%s,"object":"chat.completion","choices":[{"index":0,"finish_reason":"stop",`+
			`"message":{"role":"assistant","content":"The total is now three."}}],%s}`, id, usage)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	events := slices.Repeat([]string{`"choices":[{"index":0,"delta":{"content":"word "},"finish_reason":null}]`}, 7)
	events = append(events, `"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]`, `"choices":[],`+usage)
	for _, event := range events {
		_, _ = fmt.Fprintf(w, "data: {%s,\"object\":\"chat.completion.chunk\",%s}\n\n", id, event)
		_ = http.NewResponseController(w).Flush()
	}
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}

// load calls a proxy over some connections for a time. It returns the proxy's
// processor time for each call, and the median latency.
func (p *proxy) load(request []byte, connections int, lasts time.Duration) (cpu, latency micros, err error) {
	before, err := p.cpuTime()
	latencies := make([][]micros, connections)
	errs := make([]error, connections)
	var callers sync.WaitGroup
	for i := range connections {
		callers.Go(func() {
			for began := time.Now(); time.Since(began) < lasts && errs[i] == nil; {
				start := time.Now()
				errs[i] = p.call(request)
				latencies[i] = append(latencies[i], micros(time.Since(start).Nanoseconds())/1000)
			}
		})
	}
	callers.Wait()
	time.Sleep(p.deferredWork)
	after, afterErr := p.cpuTime()
	all := slices.Concat(latencies...)
	p.calls += len(all)
	return (after - before) / micros(len(all)), median(all), errors.Join(err, afterErr, errors.Join(errs...))
}

func (p *proxy) call(body []byte) error {
	request, err := http.NewRequest(http.MethodPost, p.url+"/v1/chat/completions", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer made-up"}}
	for name, value := range p.headers {
		request.Header.Set(name, value)
	}
	response, err := loopback.Do(request)
	if err != nil {
		return err
	}
	answer, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || !bytes.Contains(answer, []byte("completion_tokens"))) {
		err = fmt.Errorf("%s answered %s: %.300s", p.name, response.Status, answer)
	}
	return errors.Join(err, response.Body.Close())
}

// cpuTime returns the user and system time of the proxy's process so far.
func (p *proxy) cpuTime() (micros, error) {
	if p.cmd == nil {
		return 0, nil
	}
	return cpuTimeOf(p.cmd.Process.Pid)
}

// cpuTimeOf returns the CPU time that a running process has used. It needs Linux.
func cpuTimeOf(pid int) (micros, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	const tick = 10_000 // µs
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')'):]))
	user, userErr := strconv.Atoi(fields[12])
	system, systemErr := strconv.Atoi(fields[13])
	return micros(user+system) * tick, errors.Join(userErr, systemErr)
}
