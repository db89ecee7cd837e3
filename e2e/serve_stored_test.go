package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

const batchCalls = 20

func TestKillLosesNothingThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	key := h.key("agent")
	var acknowledged sync.Map // of runs, each sent in one batch
	for round := range 3 {
		s := h.serve()
		var count atomic.Int64
		var senders sync.WaitGroup
		for sender := range 8 {
			senders.Go(func() {
				for i := 0; ; i++ {
					run := fmt.Sprint("run-", round, "-", sender, "-", i)
					a, err := s.try("POST", "/v1/logs", key, apiRequests(run, "req_"+run, batchCalls))
					if err != nil {
						return
					}
					if a.status == http.StatusOK {
						acknowledged.Store(run, true)
						count.Add(1)
					}
				}
			})
		}
		eventually(t, "the load is under way", func() bool { return count.Load() > 50 })
		s.kill()
		senders.Wait()
	}

	stored := h.by("run")
	for run := range acknowledged.Range {
		if _, kept := stored[run.(string)]; !kept {
			t.Errorf("%s was acknowledged, and is lost", run)
		}
	}
	for run, row := range stored {
		if row.Calls != batchCalls {
			t.Errorf("%s has %d of its %d calls", run, row.Calls, batchCalls)
		}
	}
	h.ok("check")
}

// A limit on the size of files stands in for a full disk.
func TestAFullDiskIsRefusedSoThatExportersRetry(t *testing.T) {
	t.Parallel()
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("there is no shell to set a limit with")
	}
	h := newSQLiteHome(t)
	key := h.key("agent")
	cmd := h.command("serve", "--listen", "127.0.0.1:0")
	cmd.Path, cmd.Args = shell, append([]string{"sh", "-c", `ulimit -f 2000 && exec "$@"`, "sh"}, cmd.Args...)
	s := h.start(cmd)

	var acknowledged atomic.Int64
	refused := make([]string, 6)
	var senders sync.WaitGroup
	for sender := range refused {
		senders.Go(func() {
			for i := 0; refused[sender] == "" && i < 1000; i++ {
				run := fmt.Sprint("run-", sender, "-", i)
				body := apiRequests(run, "req_"+run, batchCalls)
				if a, err := s.try("POST", "/v1/logs", key, body); a.status == http.StatusOK {
					acknowledged.Add(batchCalls)
				} else if refused[sender] = body; a.status != http.StatusServiceUnavailable || a.header.Get("Retry-After") == "" {
					t.Errorf("the answer is %+v, %v", a, err)
				}
			}
		})
	}
	senders.Wait()
	if calls := s.calls(key); calls != acknowledged.Load() || calls == 0 {
		t.Errorf("%d calls are stored, and %d were acknowledged", calls, acknowledged.Load())
	}
	s.kill()
	wantText(t, s.log.String(), "could not store an export")

	s = h.serve()
	for _, body := range refused {
		s.export(key, body)
	}
	if calls, want := s.calls(key), acknowledged.Load()+int64(len(refused))*batchCalls; calls != want {
		t.Errorf("%d calls are stored after the retries, want %d", calls, want)
	}
	h.ok("check")
}

// begin starts an export whose body the caller goes on to write.
func (s *runningServer) begin(key string) (body *io.PipeWriter, status <-chan int) {
	from, body := io.Pipe()
	request, err := http.NewRequest(http.MethodPost, s.url+"/v1/logs", from)
	must(s.t, err)
	request.Header = http.Header{"Gasto-Key": {key}, "Content-Type": {"application/json"}, "Expect": {"100-continue"}}
	s.t.Cleanup(func() { _ = body.Close() })
	answered := make(chan int, 1)
	go func() {
		defer close(answered)
		// The body is held back until the handler asks for it.
		if response, err := (&http.Transport{ExpectContinueTimeout: testTimeout}).RoundTrip(request); err == nil {
			answered <- response.StatusCode
			_ = response.Body.Close()
		}
	}()
	return body, answered
}

func TestOverloadIsRefusedSoThatExportersRetry(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	var slow []*io.PipeWriter
	for _, mebibytes := range []int{40, 15} { // for which the server makes room of 64 and 16
		body, _ := s.begin(s.admin)
		_, err := io.WriteString(body, strings.Repeat(" ", mebibytes<<20))
		must(t, err)
		slow = append(slow, body)
	}
	body := apiRequests("s", "req_a", 1) + strings.Repeat(" ", 50<<20)
	a := s.send("POST", "/v1/logs", s.admin, body)
	if wantStatus(t, "one too many", a, http.StatusTooManyRequests); a.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	for _, body := range slow {
		must(t, body.Close())
	}
	eventually(t, "the retry is taken", func() bool { return s.send("POST", "/v1/logs", s.admin, body).status == http.StatusOK })
}

func TestSIGTERMLetsRequestsFinish(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	content := apiRequests("s", "req_a", 3)
	body, status := s.begin(s.admin)
	_, err := io.WriteString(body, content[:100])
	must(t, err)
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Skip("this system cannot send SIGTERM:", err)
	}
	eventually(t, "the port is closed", func() bool {
		conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", strings.TrimPrefix(s.url, "http://"))
		return err != nil || conn.Close() != nil
	})
	_, err = io.WriteString(body, content[100:])
	must(t, err)
	must(t, body.Close())
	if got := <-status; got != http.StatusOK {
		t.Errorf("the request under way got %d", got)
	}
	if <-s.exited; s.cmd.ProcessState.ExitCode() != 0 || s.total().Calls != 3 {
		t.Errorf("%s, with %d calls\n%s", s.cmd.ProcessState, s.total().Calls, s.log)
	}
}

func TestADrainHasItsLimit(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve("--drain", "100ms")
	body, _ := s.begin(s.admin)
	_, err := io.WriteString(body, "{")
	must(t, err)
	if status := s.stop(); status != 0 {
		t.Errorf("exit status %d", status)
	}
	wantText(t, s.log.String(), "cut off")
}

func TestAPortInUseIsExplained(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve()
	o := newHome(t).run("serve", "--listen", strings.TrimPrefix(s.url, "http://"))
	if wantText(t, o.stderr, "--listen"); o.status != 1 || strings.Contains(o.stderr, "gasto_") {
		t.Errorf("exit status %d\n%s", o.status, o.stderr)
	}
}
