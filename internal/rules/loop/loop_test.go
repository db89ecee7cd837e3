package loop

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

// saved passes a detector through JSON, as a hook does between two steps.
func saved(t *testing.T, d Detector) (loaded Detector) {
	t.Helper()
	text, err := json.Marshal(d)
	if err == nil {
		err = json.Unmarshal(text, &loaded)
	}
	if err != nil || len(text) > 1024 {
		t.Fatalf("%d bytes of state: %v", len(text), err)
	}
	return loaded
}

func TestSteps(t *testing.T) {
	// A step is its action and its result. The action w waits, and ! is a person.
	for steps, want := range map[string]Repetition{
		"a1 a1 a1":                               {},
		"a1 a1 a1 a1":                            {Cycle, 1, 4},
		"b2 a1 a1 a1 a1 a1 a1 a1 a1":             {Cycle, 1, 8},
		"a1 a1 a1 a1 b1":                         {},
		"a1 a1 ! a1 a1":                          {},
		"a1 a2 a3 a4":                            {},
		"a1 b1 c1 d1":                            {},
		strings.Repeat("a1 b2 ", 4):              {Cycle, 2, 8},
		strings.Repeat("a1 a1 b2 ", 4):           {Cycle, 3, 12},
		strings.Repeat("a1 b1 c1 d1 e1 ", 4):     {Cycle, 5, 20},
		strings.Repeat("a1 b1 c1 d1 e1 f1 ", 4):  {},
		strings.Repeat("a1 b1 c1 d1 w1 ", 4):     {Cycle, 5, 20},
		"w1 w1 w1 w1":                            {Polling, 1, 4},
		"w1 w2 w3 w4":                            {Polling, 1, 4},
		"w1 a1 w1 a2 w1 a3 w1 a4":                {Polling, 2, 8},
		"w1 a1 w1 b1 w1 c1 w1 d1 w1 e1 w1 f1 w1": {},
	} {
		var d Detector
		var got Repetition
		for step := range strings.FieldsSeq(steps) {
			if d = saved(t, d); step == "!" {
				d.Interrupt()
				continue
			}
			use := spend.ToolUse{Name: step[:1], Arguments: spend.Text{Hash: 1<<63 + 1}, Waits: step[0] == 'w'}
			got = d.Step(StepOf(&use, &spend.Input{Text: spend.Text{Hash: spend.Hash(step[1])}}))
		}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", steps, got, want)
		}
	}
}

func TestTurns(t *testing.T) {
	for name, test := range map[string]struct {
		turn func(i int64) Turn
		want Kind
	}{
		"drafts and verdicts":   {func(i int64) Turn { return Turn{OutputTokens: 30 + i%2*(700+i)} }, Judging},
		"two models":            {func(i int64) Turn { return Turn{Role: spend.Hash(i % 2), OutputTokens: 200} }, Judging},
		"the same reproach":     {func(int64) Turn { return Turn{Prompt: 7, OutputTokens: 200} }, Judging},
		"a batch of questions":  {func(i int64) Turn { return Turn{Prompt: spend.Hash(i + 1), OutputTokens: 2 + i%3} }, ""},
		"a person who thinks":   {func(i int64) Turn { return Turn{At: spend.Instant(i * 200_000), OutputTokens: 30 + i%2*700} }, ""},
		"three parts, in order": {func(i int64) Turn { return Turn{Role: spend.Hash(i % 3), OutputTokens: 200} }, ""},
	} {
		var d Detector
		for i := range int64(2 * MinJudgedRounds) {
			d = saved(t, d)
			if got, last := d.Turn(test.turn(i)).Kind, i == 2*MinJudgedRounds-1; last && got != test.want || !last && got != "" {
				t.Errorf("%s: turn %d is %q", name, i, got)
			}
		}
	}
}
