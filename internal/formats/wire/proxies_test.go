package wire_test

import (
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

// These tests cover quirks of proxies and compatible servers that the providers themselves do not have.

const (
	opening = `data: {"type":"message_start","message":{"usage":{"input_tokens":1000,"output_tokens":1}}}` + "\n\n"
	closing = `data: {"type":"message_delta","usage":{"output_tokens":40}}` + "\n\n"
	word    = `data: {"choices":[{"delta":{"content":"x"}}]}` + "\n\n"
)

func TestUsageIsFoundHoweverItsEventIsLaidOut(t *testing.T) {
	for name, body := range map[string]string{
		"no last line break":     opening + strings.TrimSpace(closing),
		"data on two lines":      opening + strings.Replace(closing, `"usage"`, "\r\ndata: \"usage\"", 1),
		"after a broken event":   opening + "data: {\"type\":\n\n" + closing,
		"after a brace in words": opening + `data: {"type":"ping","text":"{"}` + "\n" + closing,
	} {
		for _, size := range []int{1, 7, len(body)} {
			got := messages.streamed().feed(t, nil, []byte(body), func() int { return size })
			if got.Usage != (spend.Usage{Input: 1000, Output: 40}) || got.Quality != spend.Final || got.Forwarded != body {
				t.Errorf("%s, in pieces of %d: got %+v", name, size, got)
			}
		}
	}
}

func TestALastLineWithoutABreakPassesOn(t *testing.T) {
	for _, body := range []string{word + "data: [DONE]", word + `data: {"choi`, "overloaded"} {
		if got := chat.streamed().feed(t, nil, []byte(body), atOnce).Forwarded; got != body {
			t.Errorf("%q came out as %q", body, got)
		}
	}
}

func TestFinalZerosKeepTheEarlierPromptCount(t *testing.T) {
	body := opening + strings.Replace(closing, `{"output`, `{"input_tokens":0,"output`, 1)
	if got := messages.streamed().feed(t, nil, []byte(body), atOnce); got.Usage != (spend.Usage{Input: 1000, Output: 40}) {
		t.Errorf("got %+v", got.Usage)
	}
}

func TestARunningCountIsFinalIfNoOutputFollows(t *testing.T) {
	const usage = `data: {"choices":[{"delta":{},"finish_reason":null}],"usage":{"prompt_tokens":9,"completion_tokens":4,"cost":0.25}}` + "\n\n"
	const done = "data: [DONE]\n\n"
	if got := chat.streamed().feed(t, nil, []byte(word+usage+done), atOnce); got.Quality != spend.Final || got.Billed == nil || *got.Billed != 25*spend.Cent {
		t.Errorf("got %+v, want the cost that was reported", got.Result)
	}
	for _, body := range []string{word + usage, usage + word + done} {
		if got := chat.streamed().feed(t, nil, []byte(body), atOnce); got.Quality == spend.Final || got.Billed != nil {
			t.Errorf("%q: got %+v, want an estimate", body, got.Result)
		}
	}
}
