package diagnose

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/rules/replay"
	"github.com/gasto-dev/gasto/internal/spend"
)

// ruleCase is calls in and findings out. Every kind that it does not name must
// stay silent.
type ruleCase struct {
	About string
	// Finds has the least and the greatest share of the bill that each kind saves.
	Finds map[Kind][2]float64
	Warns []Kind
	// Says has words that the findings or the warnings must hold.
	Says []string
	Runs []runScript
}

// runScript describes alike runs.
type runScript struct {
	Copies, Depth                      int
	Client, Agent, Model, Instructions string
	// Startup is in tokens, and Creep is added to it for each copy. So is
	// MoreCalls to each stretch.
	Startup, Creep   int64
	MoreCalls        int
	Parts            *spend.Startup
	Cache            string // "none" or "1h"; five minutes unless told
	Bare             bool   // the source keeps no shapes
	Automated, Fails bool
	Fork             bool
	Stretches        []stretchScript
}

// stretchScript describes calls in a row. A list is gone through again and again.
type stretchScript struct {
	Calls int
	// Scales has the stretch tried at several lengths.
	Scales bool
	// Tools are written name/arguments/result, in which * differs every time. A
	// name that starts with ~ waits, and a result that starts with ! is a failure.
	Tools []string
	// Results are in tokens. With none, each adds 400 to the context.
	Results, Outputs []int64
	Seconds          int // from call to call
	// Message is the tokens of a person's message before each call, of which
	// the first Preamble are always the same.
	Message, Preamble int64
	Alone, Compacted  bool // each call, or the first, has a new history
	// Shared is the tokens that a new history still reads from the cache.
	Shared        int64
	Miss, Purpose string
	Searches      int64
}

var monday = spend.InstantOf(time.Date(2026, 12, 7, 9, 0, 0, 0, time.UTC))

func newBook(t testing.TB) *price.Book {
	t.Helper()
	book, err := price.NewBook(nil, price.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return book
}

func hashOf(text string) (hash spend.Hash) {
	for _, r := range text {
		hash = (hash ^ spend.Hash(r)) * 0x100000001b3
	}
	return hash + 1
}

func pick[T any](list []T, i int, otherwise T) T {
	if len(list) == 0 {
		return otherwise
	}
	return list[i%len(list)]
}

// actor plays a script against a provider's cache.
type actor struct {
	runScript
	book           *price.Book
	now            spend.Instant
	prompt, cached int64
	next           spend.Shape
	calls          []*spend.Call
}

func (a *actor) play(s stretchScript, i int) {
	gap := time.Duration(cmp.Or(s.Seconds, 8)) * time.Second
	call := &spend.Call{Sighting: spend.Sighting{At: a.now}}
	call.Run.Client = cmp.Or(a.Client, spend.ClaudeCode)
	call.Labels[spend.Model], call.Labels[spend.Purpose] = cmp.Or(a.Model, "claude-sonnet-4-6"), s.Purpose
	if call.Usage.Output = pick(s.Outputs, i, 350); s.Purpose != "" {
		call.Usage.Input = a.prompt
	} else {
		a.ask(call, s, i)
		a.answer(call, s, i, gap)
	}
	call.Cost, call.Basis = a.book.Price(&call.Sighting)
	if a.calls, a.now = append(a.calls, call), a.now.Add(gap); a.Bare {
		call.Shape = spend.Shape{}
	}
}

func (a *actor) ask(call *spend.Call, s stretchScript, i int) {
	call.Shape, a.next = a.next, spend.Shape{}
	if call.Shape.Compacted = s.Compacted && i == 0; call.Shape.Compacted || s.Alone || a.prompt == 0 {
		a.prompt, a.cached = a.Startup, min(a.cached, s.Shared)
	}
	if len(a.calls) == 0 {
		s.Message, call.Shape.Startup = max(s.Message, 10), a.Parts
	}
	if s.Message > 0 {
		input := spend.Input{At: a.now, Text: spend.Text{Bytes: 4 * s.Message, Hash: hashOf(fmt.Sprint(len(a.calls)))}}
		for n := 0; spend.StartBytes(n) <= input.Bytes; n++ {
			if input.Starts = append(input.Starts, uint32(input.Hash)); spend.StartBytes(n) <= 4*s.Preamble {
				input.Starts[n] = 1
			}
		}
		call.Shape.Inputs, a.prompt = append(call.Shape.Inputs, input), a.prompt+s.Message
	}
	if call.Shape.CacheMiss = s.Miss; s.Miss != "" {
		a.cached = 0
	}
	switch u := &call.Usage; a.Cache {
	case "none":
		u.Input = a.prompt
	case "1h":
		u.CacheRead, u.CacheWrite1h = a.cached, a.prompt-a.cached
	default:
		u.CacheRead, u.CacheWrite5m = a.cached, a.prompt-a.cached
	}
}

func (a *actor) answer(call *spend.Call, s stretchScript, i int, gap time.Duration) {
	if a.cached = a.prompt; gap > replay.LongCache || gap > replay.ShortCache && a.Cache != "1h" {
		a.cached = 0
	}
	id := len(a.calls)
	tool := strings.Split(strings.ReplaceAll(pick(s.Tools, i, "Edit/*/*"), "*", fmt.Sprint(id)), "/")
	if tool[0] == "" {
		a.prompt += call.Usage.Output
		return
	}
	name, waits := strings.CutPrefix(tool[0], "~")
	call.Usage.WebSearches = s.Searches
	size := pick(s.Results, i, 400)
	call.Shape.Uses = []spend.ToolUse{{ID: uint32(id), Name: name, At: a.now, Arguments: spend.Text{Hash: hashOf(tool[1])}, Waits: waits}}
	a.next.Inputs = []spend.Input{{
		Author: spend.Tool, At: a.now.Add(gap - time.Second), Use: uint32(id), Failed: tool[2][0] == '!',
		Text: spend.Text{Bytes: 4 * size, Hash: hashOf(tool[2])},
	}}
	a.prompt += size
}

func (c ruleCase) profiles(book *price.Book, scale int) (profiles []*Profile) {
	examiner := NewExaminer(book)
	for _, script := range c.Runs {
		for n := range max(script.Copies, 1) {
			a := actor{runScript: script, book: book, now: monday.Add(time.Duration(len(profiles)) * 24 * time.Hour)}
			a.Startup = cmp.Or(a.Startup, 12_000) + int64(n)*a.Creep
			subject := &Subject{Depth: a.Depth, Run: &spend.Run{Started: a.now, Trigger: spend.Chat}}
			subject.RunKey = spend.RunKey{Client: cmp.Or(a.Client, spend.ClaudeCode), ID: fmt.Sprint("run-", len(profiles))}
			subject.Labels[spend.Agent], subject.Labels[spend.Instructions], subject.Root = a.Agent, a.Instructions, subject.RunKey
			if a.Depth > 0 {
				subject.Root = profiles[0].RunKey
			}
			if a.Automated {
				subject.Trigger = spend.Automation
			}
			if a.Fails {
				subject.State = spend.Failed
			}
			if a.Fork {
				subject.Fork = &replay.Fork{Startup: 12_000}
			}
			for _, s := range a.Stretches {
				if s.Calls += n * a.MoreCalls; s.Scales {
					s.Calls = s.Calls * scale / 2
				}
				for i := range s.Calls {
					a.play(s, i)
				}
			}
			profiles = append(profiles, examiner.Examine(subject, a.calls, nil))
		}
	}
	return profiles
}

func (c ruleCase) check(t *testing.T, d *Diagnosis) {
	var said string
	for _, f := range d.Findings {
		said += fmt.Sprintln(f.Summary, f.Cure, f.Details, f.Evidence)
		if share, want := f.Saving.USD()/d.Total.USD(), c.Finds[f.Kind]; share < want[0] || share > want[1] {
			t.Errorf("%s saves %.3f of the bill, want %v", f.Kind, share, want)
		}
		if f.Cure == "" || f.Assumptions == "" || len(f.Evidence[0].Calls) == 0 {
			t.Errorf("%s lacks its cure, its assumptions or its proof: %+v", f.Kind, f)
		}
	}
	if len(d.Findings) != len(c.Finds) {
		t.Errorf("want %v, and found:\n%s", c.Finds, said)
	}
	var warned []Kind
	for _, w := range d.Warnings {
		said, warned = said+fmt.Sprintln(w.Key, w.Summary), append(warned, w.Kind)
	}
	if !slices.Equal(warned, c.Warns) {
		t.Errorf("warns of %v, want %v", warned, c.Warns)
	}
	for _, words := range c.Says {
		if !strings.Contains(said, words) {
			t.Errorf("no %q in:\n%s", words, said)
		}
	}
}

func TestRules(t *testing.T) {
	book := newBook(t)
	files, _ := filepath.Glob("testdata/*.toml")
	for _, r := range rules {
		if !slices.Contains(files, filepath.Join("testdata", string(r.kind)+".toml")) {
			t.Errorf("%s has no file of cases", r.kind)
		}
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		var cases struct{ Case []ruleCase }
		if err := cmp.Or(err, toml.NewDecoder(strings.NewReader(string(text))).DisallowUnknownFields().Decode(&cases)); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		if !slices.ContainsFunc(cases.Case, func(c ruleCase) bool { return c.Finds == nil && c.Warns == nil }) {
			t.Errorf("%s has no look-alike that stays silent", file)
		}
		for _, c := range cases.Case {
			for _, scale := range []int{2, 3, 4} { // in halves
				t.Run(fmt.Sprint(filepath.Base(file), "/", c.About, "/", scale), func(t *testing.T) {
					c.check(t, Diagnose(c.profiles(book, scale)))
				})
			}
		}
	}
}
