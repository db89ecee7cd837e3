package gateway

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/anthropic"
	"github.com/gasto-dev/gasto/internal/formats/wire/openai"
	"github.com/gasto-dev/gasto/internal/rules/capacity"
	"github.com/gasto-dev/gasto/internal/spend"
)

func worstOf(t testing.TB, format wire.Format, path, body string) (worst spend.Usage, unbounded bool) {
	t.Helper()
	request, err := format.Request(format.Route(http.MethodPost, path), http.Header{}, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	_, worst, reason := usageBounds(&request, capacity.Of(request.Model))
	return worst, reason != ""
}

func TestModelLimitsBoundARequestWithoutLimits(t *testing.T) {
	for body, want := range map[string]struct {
		prompt, output int64
		unbounded      bool
	}{
		`{"model":"gpt-4o","previous_response_id":"r"}`:                          {128_000, 16_384, false},
		`{"model":"gpt-4o-2024-08-06","conversation":"c","max_output_tokens":9}`: {128_000, 9, false},
		`{"model":"house-model","previous_response_id":"r"}`:                     {1_100_000, 128_000, true},
		`{"model":"gpt-4o","conversation":"c","tools":[{"type":"mcp"}]}`:         {128_000 + 20*30_000, 16_384, true},
	} {
		worst, unbounded := worstOf(t, openai.Format, "/v1/responses", body)
		if worst.Prompt() != want.prompt || worst.Output != want.output || unbounded != want.unbounded {
			t.Errorf("%s: got %+v, unbounded: %t", body, worst, unbounded)
		}
	}
}

func TestOmittingALimitNeverLowersTheHold(t *testing.T) {
	type api struct {
		format     wire.Format
		path, body string
		limit      string
	}
	for _, a := range []api{
		{anthropic.Format, "/v1/messages", `{"model":"claude-sonnet-4-6","max_tokens":9,"tools":[{"type":"web_search_20250305"%s}]}`, "max_uses"},
		{anthropic.Format, "/v1/messages", `{"model":"claude-haiku-4-5","max_tokens":9,"tools":[{"type":"web_fetch_20250910"%s}]}`, "max_uses"},
		{openai.Format, "/v1/responses", `{"model":"gpt-5","tools":[{"type":"web_search"},{"type":"image_generation"}]%s}`, "max_tool_calls"},
	} {
		for _, limit := range []int{1, 5, 8, 20, 21, 1000} {
			// Spaces keep the two bodies at one length.
			member := fmt.Sprintf(`,%q:%d`, a.limit, limit)
			limited, _ := worstOf(t, a.format, a.path, fmt.Sprintf(a.body, member))
			open, unbounded := worstOf(t, a.format, a.path, fmt.Sprintf(a.body, fmt.Sprintf("%*s", len(member), "")))
			if open.Max(limited) != open || !unbounded {
				t.Errorf("%s: %+v with a limit of %d, and %+v with none", a.body, limited, limit, open)
			}
		}
	}
}

func TestAnEstimateLiesBetweenWhatWasSeenAndWhatWasHeld(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := func(name string, most int64) int64 { return rapid.Int64Range(0, most).Draw(t, name) }
		u := incompleteReply{
			worst:       spend.Usage{Input: count("worst prompt", 500_000), Output: count("worst output", 128_000)},
			promptKnown: rapid.Bool().Draw(t, "prompt known"), ended: rapid.Bool().Draw(t, "ended"),
			stops: rapid.Bool().Draw(t, "stops"), reasons: rapid.Bool().Draw(t, "reasons"),
			lasted: time.Duration(count("seconds", 600)) * time.Second, guessedOutput: count("guess", 16_000),
		}
		u.seen = spend.Usage{Input: count("prompt", u.worst.Input), Output: count("output", u.worst.Output)}
		order := []spend.Usage{u.seen, u.likely(), u.possible(), u.worst}
		for i, usage := range order[1:] {
			if usage.Max(order[i]) != usage {
				t.Fatalf("seen, fair, possible and worst are %+v", order)
			}
		}
	})
}
