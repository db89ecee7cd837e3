package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

func init() {
	benchmarks["savings"] = func(*flag.FlagSet) func(*session) error {
		return func(s *session) error {
			fmt.Println("These figures come from a scripted provider, and say nothing of the answers' quality.")
			return errors.Join(s.contextSavings(), s.tierSavings(), s.shadowVerdicts(), s.fallbacks())
		}
	}
}

const (
	topModel, middleModel, cheapModel = "claude-opus-5", "claude-sonnet-5", "claude-haiku-4-5"

	savingsTiers = "[tiers.anthropic]\neconomy = \"" + cheapModel + "\"\nstandard = \"" + middleModel +
		"\"\npremium = \"" + topModel + "\"\n"
)

// portion is a share of a whole, and amount a count.
type (
	portion float64
	amount  int64
)

func (p portion) String() string { return fmt.Sprintf("%.1f%%", 100*float64(p)) }
func (a amount) String() string  { return spend.Commas(int64(a)) }

// trial is some work that is done twice: without policies, and then with them.
type trial struct {
	name, policies string
	// script is told whether the policies are on. Its usage is then computed from the sizes.
	script func(call *scripted.Call, on bool) scripted.Script
	work   func(*gastoServer) error
	// whatIf has more arguments for `gasto whatif`. inspect examines the server with the policies.
	whatIf  []string
	inspect func(*gastoServer) error
}

// try returns both bills, and adds the goal that `gasto whatif` predicts the second.
func (s *session) try(t trial) (before, after spend.Money, err error) {
	var forecast struct {
		After spend.Money `json:"after_usd"`
	}
	before, err = s.billOf(t, false, func(g *gastoServer) error {
		file := filepath.Join(g.home, "policies.toml")
		args := append([]string{"whatif", file}, t.whatIf...)
		return cmp.Or(os.WriteFile(file, []byte(t.policies), 0o600), s.gastoJSON(g.home, &forecast, args...))
	})
	if err == nil {
		after, err = s.billOf(t, true, t.inspect)
	}
	atMost(s, "  whatif's error, "+t.name, max(forecast.After-after, after-forecast.After), after, 0.1)
	return before, after, err
}

func (s *session) billOf(t trial, on bool, inspect func(*gastoServer) error) (bill spend.Money, err error) {
	var cache scripted.Cache
	provider := httptest.NewServer(&scripted.Provider{Forgets: true, Script: func(call *scripted.Call) scripted.Script {
		script := t.script(call, on)
		if output := len(script.Text) / 4; script.Status == 0 {
			script.Usage = cache.Bill(call, int64(output+20*len(script.Uses)+1))
		}
		return script
	}})
	defer provider.Close()
	home, err := os.MkdirTemp(s.dir, "home")
	if err != nil {
		return 0, err
	}
	settings := fmt.Sprintf("[providers.anthropic]\nurl = %q\n[providers.openai]\nurl = %[1]q\n%s",
		provider.URL, savingsTiers)
	if on {
		settings += t.policies
	}
	if err := writeSettings(home, settings); err != nil {
		return 0, err
	}
	g, err := s.serveIn(home)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, g.stop()) }()
	if err := t.work(g); err != nil {
		return 0, fmt.Errorf("%s: %w", t.name, err)
	}
	time.Sleep(time.Second) // for the last shadow calls
	var report struct {
		Total struct {
			Cost spend.Money `json:"cost_usd"`
		}
	}
	if err = s.gastoJSON(g.home, &report, "report"); err == nil && inspect != nil {
		err = inspect(g)
	}
	return report.Total.Cost, err
}

// post sends a request through the gateway, with headers as names and values in turn.
func (g *gastoServer) post(path, body string, headers ...string) error {
	request, err := http.NewRequest(http.MethodPost, g.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Gasto-Key", g.key)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	var answer json.RawMessage
	err = errors.Join(json.NewDecoder(response.Body).Decode(&answer), response.Body.Close())
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, answer)
	}
	return err
}

// filler returns a text of about that many tokens. Each number gives a different text.
func filler(number, tokens int) string { return fmt.Sprint(number, strings.Repeat(" abc", tokens)) }

func (g *gastoServer) askTop(question string, headers ...string) error {
	body := fmt.Sprintf(`{"model":%q,"max_tokens":2000,"messages":[{"role":"user","content":%q}]}`, topModel, question)
	return g.post("/anthropic/v1/messages", body, headers...)
}

// tierSavings routes by task. Of every ten calls, six classify, three extract and one reasons.
func (s *session) tierSavings() error {
	type task struct {
		name          string
		input, output int
	}
	classify := task{"classify", 800, 5}
	extract := task{"extract", 2000, 300}
	reason := task{"reason", 2500, 700}
	mix := []task{classify, extract, classify, classify, extract, classify, reason, classify, classify, extract}
	before, after, err := s.try(trial{
		name: "tiers",
		policies: "[[policy]]\ntask = \"classify\"\ntier = \"economy\"\n" +
			"[[policy]]\ntask = \"extract\"\ntier = \"standard\"\n",
		script: func(call *scripted.Call, _ bool) scripted.Script {
			return scripted.Script{Text: filler(0, mix[(call.Number-1)%len(mix)].output)}
		},
		work: func(g *gastoServer) (err error) {
			for i := 0; i < 200 && err == nil; i++ {
				err = g.askTop(filler(i, mix[i%len(mix)].input), "Gasto-Task", mix[i%len(mix)].name)
			}
			return err
		},
	})
	atMost(s, "three kinds of task, with tiers", after, before, 0.6)
	return err
}

func (s *session) shadowVerdicts() (err error) {
	for _, rate := range []portion{0.985, 0.8} {
		var found struct {
			Trials []struct {
				Low    portion `json:"agreement_low"`
				High   portion `json:"agreement_high"`
				Advice string
			}
		}
		random := seeded()
		_, _, tryErr := s.try(trial{
			name:     fmt.Sprint("shadow at ", rate),
			policies: "[[policy]]\nshadow = \"economy\"\nshadow_sample = 1\n",
			script: func(call *scripted.Call, _ bool) scripted.Script {
				if call.Model == cheapModel && random() >= float64(rate) {
					return scripted.Script{Text: "billing"}
				}
				return scripted.Script{Text: "returns"}
			},
			work: func(g *gastoServer) (err error) {
				for i := 0; i < 600 && err == nil; i++ {
					err = g.askTop(filler(i, 500))
				}
				return err
			},
			inspect: func(g *gastoServer) error { return s.gastoJSON(g.home, &found, "shadow") },
		})
		if tryErr != nil || len(found.Trials) != 1 {
			return cmp.Or(tryErr, errors.New("the shadow run gave no verdict"))
		}
		t := found.Trials[0]
		atMost(s, fmt.Sprint("the interval's low end, at ", rate), t.Low, rate, 1)
		atLeast(s, fmt.Sprint("the interval's high end, at ", rate), t.High, rate, 1)
		fmt.Printf("a model that agrees %s of the time: %s\n", rate, t.Advice)
		if (t.Advice == "switch") != (rate > 0.95) {
			err = errors.Join(err, fmt.Errorf("at %s the advice was to %s", rate, t.Advice))
		}
	}
	return err
}

// seeded returns a source of random numbers that any goroutine may use.
func seeded() func() float64 {
	var mutex sync.Mutex
	source := rand.New(rand.NewPCG(1, 2))
	return func() float64 {
		mutex.Lock()
		defer mutex.Unlock()
		return source.Float64()
	}
}

func (s *session) fallbacks() error {
	const callers, each, budget = 20, 50, 2500 * time.Millisecond
	var mutex sync.Mutex
	var slowest time.Duration
	var answered amount
	random := seeded()
	_, _, err := s.try(trial{
		name: "fallback", policies: "[[policy]]\nfallback = true\n", whatIf: []string{"--throttled", "0.5"},
		script: func(call *scripted.Call, on bool) scripted.Script {
			if on && call.Model == topModel && random() < 0.5 {
				// Some waits fit the budget, and some do not.
				wait := fmt.Sprint(2600 * math.Pow(random(), 8))
				return scripted.Script{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After-Ms": {wait}}}
			}
			return scripted.Script{Text: filler(0, 200)}
		},
		work: func(g *gastoServer) error {
			slowest, answered = 0, 0
			var running sync.WaitGroup
			for range callers {
				running.Go(func() {
					for i := range each {
						began := time.Now()
						err := g.askTop(filler(i, 500))
						mutex.Lock()
						slowest = max(slowest, time.Since(began))
						if err == nil {
							answered++
						}
						mutex.Unlock()
					}
				})
			}
			running.Wait()
			return nil
		},
	})
	atLeast(s, "callers answered, with half the top tier throttled", answered, callers*each, 1)
	atMost(s, "the slowest call, against the latency budget", elapsed(slowest), elapsed(budget), 1)
	return err
}
