package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"time"
)

// gastoServer is a running `gasto serve`.
type gastoServer struct {
	url, key string
	home     string
	cmd      *exec.Cmd
}

func (s *session) serveEmpty() (*gastoServer, error) {
	home, err := os.MkdirTemp(s.dir, "home")
	if err != nil {
		return nil, err
	}
	return s.serveIn(home)
}

func (s *session) serveIn(home string) (*gastoServer, error) {
	return s.start(home, "serve", "--listen", "127.0.0.1:0", "--json")
}

// start starts a command that serves, and waits until it has printed its URL.
func (s *session) start(home string, args ...string) (*gastoServer, error) {
	p := s.gastoIn(home, args...)
	p.env = append(p.env, "TMPDIR="+s.dir) // for a demo's database
	cmd := exec.Command(p.args[0], p.args[1:]...)
	cmd.Env = p.env
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	var started struct{ URL, Key string }
	if err := json.NewDecoder(stdout).Decode(&started); err != nil {
		return nil, fmt.Errorf("gasto %s did not start: %w", args[0], errors.Join(err, cmd.Wait()))
	}
	return &gastoServer{url: started.URL, key: started.Key, home: home, cmd: cmd}, nil
}

// stop kills the server, and removes its home.
func (g *gastoServer) stop() error {
	err := g.cmd.Process.Kill()
	_ = g.cmd.Wait() // Its error only reports the kill.
	return errors.Join(err, os.RemoveAll(g.home))
}

// interrupt ends the server as Ctrl-C does.
func (g *gastoServer) interrupt() error {
	err := g.cmd.Process.Signal(os.Interrupt)
	_ = g.cmd.Wait() // A server that had not begun to serve exits with an error.
	return err
}

// report returns how long a report took, and how many calls it counted.
func (g *gastoServer) report(query string) (took elapsed, calls int, err error) {
	start := time.Now()
	body, err := ask(http.MethodGet, g.url+"/api/v1/report?"+query, g.key, nil)
	if err != nil {
		return 0, 0, err
	}
	var report struct{ Total struct{ Calls int } }
	err = json.Unmarshal(body, &report)
	return elapsed(time.Since(start)), report.Total.Calls, err
}

// checkCalls fails unless every call that was acknowledged is counted exactly once.
func (g *gastoServer) checkCalls(want int) error {
	took, calls, err := g.report("by=month")
	if err == nil && calls != want {
		err = fmt.Errorf("%d calls were acknowledged, and %d are stored", want, calls)
	}
	if took > elapsed(100*time.Millisecond) {
		fmt.Printf("a report of all %d calls took %s\n", calls, took)
	}
	return err
}

// loopback follows no redirect, so that a form is timed without the page after it.
var loopback = &http.Client{
	Transport:     &http.Transport{MaxIdleConnsPerHost: 256},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

const protobuf = "application/x-protobuf"

// ask makes a request that must succeed. Its body, if any, is protobuf.
func ask(method, url, key string, body io.Reader) ([]byte, error) {
	return askIn(protobuf, method, url, key, body)
}

func askIn(contentType, method, url, key string, body io.Reader) ([]byte, error) {
	return askWith(loopback, contentType, method, url, key, body)
}

func askWith(client *http.Client, contentType, method, url, key string, body io.Reader) ([]byte, error) {
	request, err := http.NewRequestWithContext(context.Background(), method, url, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+key)
	request.Header.Set("Content-Type", contentType)
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	answer, err := io.ReadAll(response.Body)
	grpcStatus := cmp.Or(response.Header.Get("Grpc-Status"), response.Trailer.Get("Grpc-Status"), "0")
	if grpcStatus != "0" {
		err = fmt.Errorf("%s: gRPC status %s", url, grpcStatus)
	} else if err == nil && response.StatusCode != http.StatusOK && response.StatusCode != http.StatusSeeOther {
		err = fmt.Errorf("%s: %s: %.1000s", url, response.Status, answer)
	}
	return answer, errors.Join(err, response.Body.Close())
}
