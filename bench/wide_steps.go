package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// stage is a home on which the script is played.
type stage struct {
	*session
	team      *team
	home, run string
	provider  *httptest.Server
	telemetry *exporters
	// These are set while a server runs.
	server     *gastoServer
	key, alert string
	// fresh is what NEW stands for in this round.
	fresh string
}

func (s *session) newStage(t *team) (*stage, error) {
	home, err := os.MkdirTemp(s.dir, "home")
	if err != nil {
		return nil, err
	}
	st := &stage{
		session: s, team: t, home: home, run: t.batch.Runs[0].ID,
		provider: httptest.NewServer(http.HandlerFunc(answerChat)), telemetry: newExporters(1, 4, 10*batchCalls),
	}
	return st, errors.Join(
		writeSettings(home, fmt.Sprintf("[providers.openai]\nurl = %q\n", st.provider.URL)),
		os.WriteFile(filepath.Join(home, "policy.toml"), []byte("[[policy]]\nmask_results_after = 5\n"), 0o600))
}

func (st *stage) close() error {
	st.provider.Close()
	return st.discard(st.home)
}

// play runs a part's steps for some rounds, and leaves out those that do not apply.
func (st *stage) play(p part, rounds int) (timings []timing, err error) {
	if p.name == "server" {
		if err := st.startServer(); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, st.server.interrupt()) }()
	}
	for _, step := range p.steps {
		if !strings.HasPrefix(step, "migrating:") || st.postgres.address != nil {
			timings = append(timings, timing{step: step})
		}
	}
	for round := range rounds {
		st.fresh = fmt.Sprint("new-", round)
		for i := range timings {
			took, err := st.take(timings[i].step)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", timings[i].step, err)
			}
			timings[i].rounds = append(timings[i].rounds, took)
		}
	}
	return timings, nil
}

func (st *stage) startServer() (err error) {
	var made struct{ Key string }
	var raised struct{ Alerts []struct{ ID string } }
	if err := errors.Join(st.gastoJSON(st.home, &made, "keys", "create", "--role", "admin"), st.gastoJSON(st.home, &raised, "alerts", "--all")); err != nil {
		return err
	} else if len(raised.Alerts) == 0 {
		return errors.New("the small budget has raised no alert")
	}
	st.key, st.alert = made.Key, raised.Alerts[0].ID
	st.server, err = st.serveIn(st.home)
	return err
}

func (st *stage) take(step string) (elapsed, error) {
	names := []string{"RUN", st.run, "HOME", st.home, "GASTO", st.gasto, "NEW", st.fresh}
	if st.server != nil {
		names = append(names, "URL", st.server.url, "KEY", st.key, "ALERT", st.alert)
	}
	words := strings.Fields(step)
	for i := range words {
		words[i] = strings.NewReplacer(names...).Replace(words[i])
	}
	if way := ways[words[0]]; way != nil {
		return way(st, words[2:])
	} else if words[0] == "gasto" {
		p := st.gastoIn(st.home, words[1:]...)
		p.stdin = fmt.Sprintf(`{"session_id":%q,"hook_event_name":"PreToolUse"}`, st.run)
		return p.timed()
	}
	return st.request(words[0], words[1], strings.Join(words[2:], " "))
}

// ways has the commands that need more than to be run in the home.
var ways = map[string]func(st *stage, args []string) (elapsed, error){
	// Its output goes to HOME/saved.csv.
	"saving:": func(st *stage, args []string) (elapsed, error) {
		p := st.gastoIn(st.home, args...)
		took, err := p.timed()
		return took, errors.Join(err, os.WriteFile(filepath.Join(st.home, "saved.csv"), p.stdout, 0o600))
	},
	// It runs in an empty home.
	"elsewhere:": func(st *stage, args []string) (elapsed, error) {
		other := filepath.Join(st.dir, "elsewhere")
		took, err := st.gastoIn(other, args...).timed()
		return took, errors.Join(err, st.discard(other))
	},
	// It runs in a home whose gasto.db is this round's backup.
	"migrating:": func(st *stage, args []string) (elapsed, error) {
		other := filepath.Join(st.dir, "elsewhere")
		if err := errors.Join(writeSettings(other, ""), os.Rename(filepath.Join(st.home, "backup-"+st.fresh), filepath.Join(other, "gasto", "gasto.db"))); err != nil {
			return 0, err
		}
		took, err := st.gastoIn(other, args...).timed()
		return took, errors.Join(err, st.discard(other))
	},
	// It has an empty server in GASTO_URL.
	"pushing:": func(st *stage, args []string) (elapsed, error) {
		server, err := st.serveEmpty()
		if err != nil {
			return 0, err
		}
		p := st.gastoIn(st.home, args...)
		p.env = append(p.env, "GASTO_URL="+server.url, "GASTO_KEY="+server.key)
		took, err := p.timed()
		return took, errors.Join(err, server.stop(), st.discard(server.home))
	},
	// It is timed until it is ready.
	"serving:": func(st *stage, args []string) (elapsed, error) {
		start := time.Now()
		server, err := st.start(st.home, args...)
		if err != nil {
			return 0, err
		}
		took := elapsed(time.Since(start))
		return took, server.interrupt()
	},
	// It may exit with 1, to say what it found.
	"checking:": func(st *stage, args []string) (elapsed, error) {
		p := st.gastoIn(st.home, append(args, "--json")...)
		took, err := p.timed()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 && json.Valid(p.stdout) {
			err = nil
		}
		return took, err
	},
}

func (st *stage) request(method, path, text string) (elapsed, error) {
	client := loopback
	contentType := "application/json"
	body := []byte(text)
	if made := madeBodies[text]; made != nil {
		var err error
		if body, err = made.make(st); err != nil {
			return 0, err
		}
		contentType = made.contentType
	} else if !strings.HasPrefix(path, "/api/") {
		contentType = "application/x-www-form-urlencoded"
	}
	if strings.HasSuffix(path, "/Export") {
		client, contentType, body = overHTTP2, "application/grpc", grpcMessage(body)
	}
	start := time.Now()
	_, err := askWith(client, contentType, method, st.server.url+path, st.key, bytes.NewReader(body))
	return elapsed(time.Since(start)), err
}
