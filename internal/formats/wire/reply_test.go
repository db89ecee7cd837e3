package wire_test

import (
	"bytes"
	"net/http"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
	_ "github.com/gasto-dev/gasto/internal/testsupport/seeded"
)

var script = scripted.Script{
	Usage:     spend.Usage{Input: 101, CacheRead: 2003, CacheWrite5m: 307, CacheWrite1h: 409, Output: 53, WebSearches: 2, Images: 2},
	Reasoning: 11, Text: `A "cart" \ é {[` + "\n", Pieces: 3,
	Uses: []scripted.Use{{Name: "shell", Arguments: `{"command":"ls \"a\\\\\""}`}},
}

// withoutDetail keeps only the counts that the scripted provider tracks.
func withoutDetail(u spend.Usage) spend.Usage {
	u.Detail = ""
	return u
}

func TestAnySplitGivesTheSameResult(t *testing.T) {
	for _, e := range endpoints {
		header, call := e.play(t, script)
		whole := e.feed(t, header, call.Reply, atOnce)
		if withoutDetail(whole.Usage) != call.Served || whole.Quality != spend.Final || !whole.Ending {
			t.Errorf("%s: got %+v, want %+v", e, whole.Result, call.Served)
		}
		rapid.Check(t, func(r *rapid.T) {
			body := call.Reply
			if rapid.Bool().Draw(r, "cut") {
				body = body[:rapid.IntRange(0, len(body)).Draw(r, "length")]
			}
			sizes, i := rapid.SliceOfN(rapid.IntRange(1, 600), 1, 8).Draw(r, "sizes"), 0
			got := e.feed(t, header, body, func() int { i++; return sizes[i%len(sizes)] })
			if want := e.feed(t, header, body, atOnce); !reflect.DeepEqual(got, want) {
				r.Fatalf("%s: got %+v, want %+v", e, got, want)
			}
		})
	}
}

func TestOnlyTheUsageThatNobodyAskedForIsHidden(t *testing.T) {
	for _, e := range endpoints {
		header, call := e.play(t, script)
		want := string(call.Reply)
		if e.request(t).HidesUsage {
			events := strings.SplitAfter(want, "\n\n")
			want = strings.Replace(want, events[len(events)-3], "", 1) // before [DONE]
		}
		for _, size := range []int{1, 7, len(call.Reply)} {
			if got := e.feed(t, header, call.Reply, func() int { return size }).Forwarded; got != want {
				t.Errorf("%s in pieces of %d: got %s", e, size, got)
			}
		}
	}
	// OpenRouter sends usage unasked, beside a choice. Azure opens with no choices.
	others := ": OPENROUTER PROCESSING\r\n\r\ndata: {\"choices\":[],\"usage\":null}\r\n\r\n" +
		`data: {"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":1}}` + "\r\n\r\n"
	if got := chat.streamed().feed(t, nil, []byte(others), atOnce).Forwarded; got != others {
		t.Errorf("got %q", got)
	}
}

func TestTheResultIsCompleteWhenTheEndIsAnnounced(t *testing.T) {
	for _, e := range endpoints {
		header, call := e.play(t, script)
		reply, at := e.format.Reply(e.request(t), http.StatusOK, header), 0
		for ; at < len(call.Reply) && !reply.Complete(); at++ {
			reply.Feed(call.Reply[at : at+1])
		}
		if got := reply.Result(); !reflect.DeepEqual(got, e.feed(t, header, call.Reply, atOnce).Result) || len(bytes.Trim(call.Reply[at:], "]\r\n")) > 0 {
			t.Errorf("%s: ended before %q with %+v", e, call.Reply[at:], got)
		}
	}
}

func TestACutStreamIsEstimatedFromWhatCame(t *testing.T) {
	long := scripted.Script{Usage: spend.Usage{Input: 5000, Output: 1000}, Text: strings.Repeat("word", 1000), Pieces: 100}
	for _, e := range streams {
		header, call := e.play(t, long)
		got := e.feed(t, header, call.Reply[:len(call.Reply)/2], atOnce)
		prompt := map[spend.Quality]int64{spend.Partial: 5000, spend.Guessed: e.request(t).ExpectedPrompt}[got.Quality]
		if got.Ending || !got.Charged || prompt == 0 || got.Usage.Input != prompt || got.Usage.Output < 450 || got.Usage.Output > 850 {
			t.Errorf("%s: got %+v", e, got.Result)
		}
	}
}

func TestMissingUsageIsGuessed(t *testing.T) {
	for _, e := range endpoints {
		header, call := e.play(t, scripted.Script{Text: strings.Repeat("word", 100), NoUsage: true})
		got := e.feed(t, header, call.Reply, atOnce)
		var right bool
		switch e.request(t).Endpoint {
		case wire.Images:
			right = got.Usage == spend.Usage{Images: 1} && got.Quality == spend.Final
		case wire.Embeddings:
			right = got.Usage == spend.Usage{Input: e.request(t).ExpectedPrompt} && got.Quality == spend.Guessed
		default:
			right = got.Usage.Input > 0 && got.Usage.Output/10 == 10 && got.Quality == spend.Guessed
		}
		if !right {
			t.Errorf("%s: got %+v", e, got.Result)
		}
	}
}

func TestProviderQuirks(t *testing.T) {
	type bill struct {
		usage   spend.Usage
		service spend.Service
		billed  spend.Money
		extra   int64
		free    bool
	}
	events := func(values ...string) string { return "data: " + strings.Join(values, "\n\ndata: ") + "\n\n" }
	for name, c := range map[string]struct {
		endpoint
		body string
		want bill
	}{
		"a delta keeps what it does not repeat": {messages.streamed(), events(
			`{"type":"message_start","message":{"usage":{"input_tokens":3,"cache_creation_input_tokens":9,"cache_creation":{"ephemeral_1h_input_tokens":9},"output_tokens":1,"speed":"fast"}}}`,
			`{"usage":{"input_tokens":null,"output_tokens":7,"iterations":[{"type":"compaction","input_tokens":180},{"type":"message","input_tokens":3}]},"type":"message_delta"}`),
			bill{usage: spend.Usage{Input: 3, CacheWrite1h: 9, Output: 7}, service: spend.Service{Fast: true}, extra: 180}},
		"a downgraded tier": {chat.with(`"service_tier":"priority"`), `{"service_tier":"default","usage":{"prompt_tokens":3}}`, bill{usage: spend.Usage{Input: 3}}},
		"a tier that the reply does not name": {chat.with(`"service_tier":"flex"`), `{"usage":{"prompt_tokens":3}}`,
			bill{usage: spend.Usage{Input: 3}, service: spend.Service{Tier: "flex"}}},
		"OpenRouter's cost": {chat, "\n \n" + `{"usage":{"prompt_tokens":3,"cost":1e-5,"cost_details":{"upstream_inference_cost":2}}}`,
			bill{usage: spend.Usage{Input: 3}, billed: 10_000}},
		"OpenRouter with one's own key": {chat, `{"usage":{"prompt_tokens":3,"cost":0.1,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}}`,
			bill{usage: spend.Usage{Input: 3}, billed: 210 * spend.Cent}},
		"reasoning counted apart": {chat, `{"usage":{"prompt_tokens":3,"completion_tokens":2,"total_tokens":12,"completion_tokens_details":{"reasoning_tokens":7}}}`,
			bill{usage: spend.Usage{Input: 3, Output: 9}}},
		"an error under a good status": {chat, `{"error":{"message":"no"}}`, bill{free: true}},
		"a failure before any work": {responses.streamed(), events(`{"type":"response.created","response":{"usage":null}}`, `{"type":"response.failed","response":{"error":{}}}`),
			bill{free: true}},
		"a page opened is no search": {responses, `{"output":[{"type":"web_search_call","action":{"type":"open_page"}},{"type":"web_search_call"}],"usage":{"input_tokens":3}}`,
			bill{usage: spend.Usage{Input: 3, WebSearches: 1}}},
		"streamed images": {images.streamed().with(`"n":2`), events(
			`{"type":"image_generation.completed","usage":{"input_tokens":3,"output_tokens":7}}`, `{"type":"image_generation.completed","usage":{"output_tokens":7}}`),
			bill{usage: spend.Usage{Input: 3, Output: 14, Images: 2}}},
		"thoughts among the candidates": {generate, `{"usageMetadata":{"promptTokenCount":3,"toolUsePromptTokenCount":1,"candidatesTokenCount":9,"thoughtsTokenCount":7,"totalTokenCount":13}}`,
			bill{usage: spend.Usage{Input: 4, Output: 9}}},
	} {
		r := c.feed(t, nil, []byte(c.body), atOnce)
		got := bill{usage: withoutDetail(r.Usage), service: r.Service, free: !r.Charged}
		if r.Billed != nil {
			got.billed = *r.Billed
		}
		for _, step := range r.Extra {
			got.extra += step.Usage.Tokens()
		}
		if got != c.want || r.Quality != spend.Final {
			t.Errorf("%s: got %+v, want %+v", name, r.Result, c.want)
		}
	}
}

func TestARepeatHashesTheSameStreamedOrNot(t *testing.T) {
	long := script
	long.Text, long.Pieces = strings.Repeat("A cart. ", 1000), 50
	for whole, stream := range map[endpoint]endpoint{
		messages: messages.streamed(), chat: chat.streamed(), responses: responses.streamed(),
		converse: converseStream, invoke: invokeStream, generate: generateEvents,
	} {
		shape := func(e endpoint) spend.Shape {
			header, call := e.play(t, long)
			return e.feed(t, header, call.Reply, atOnce).Shape
		}
		if got, want := shape(stream), shape(whole); !reflect.DeepEqual(got, want) || len(got.Uses) != 1 || got.Answer.Bytes != 8000 {
			t.Errorf("%s: got %+v, want %+v", stream, got, want)
		}
	}
}

func TestALargeReplyIsReadInLittleMemory(t *testing.T) {
	bulky := script
	bulky.Bulk = 2 << 20
	for _, e := range []endpoint{embeddings, titan, embed, images, canvas, responses, responses.streamed(), generate, generateEvents} {
		header, call := e.play(t, bulky)
		reply := e.format.Reply(e.request(t), http.StatusOK, header)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for body := call.Reply; len(body) > 0; body = body[min(len(body), 32<<10):] {
			reply.Feed(body[:min(len(body), 32<<10)])
		}
		runtime.ReadMemStats(&after)
		got, allocated := reply.Result(), after.TotalAlloc-before.TotalAlloc
		if withoutDetail(got.Usage) != call.Served || !reply.Complete() || allocated > 2<<20 || !reflect.DeepEqual(got, e.feed(t, header, call.Reply, atOnce).Result) {
			t.Errorf("%s: %d bytes took %d, and gave %+v", e, len(call.Reply), allocated, got)
		}
	}
}

func FuzzReply(f *testing.F) {
	for i, e := range endpoints {
		_, call := e.play(f, script)
		f.Add(uint8(i), uint8(i), call.Reply)
		f.Add(uint8(i), uint8(0), []byte(`data: {"choices":[{"delta":{"content":"}"}}],`+"\n"+`data: "usage":{"prompt_tokens":7,"completion_tokens":9}}`+"\n\n"))
	}
	f.Fuzz(func(t *testing.T, which, size uint8, body []byte) {
		e := endpoints[int(which)%len(endpoints)]
		got, want := e.feed(t, nil, body, func() int { return int(size) + 1 }), e.feed(t, nil, body, atOnce)
		if !reflect.DeepEqual(got.Result, want.Result) || got.Ending != want.Ending || got.Usage.Check(spend.MaxCallCount) != nil {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		if !e.request(t).HidesUsage && got.Forwarded != string(body) {
			t.Fatalf("passed on %q", got.Forwarded)
		}
	})
}

func BenchmarkReply(b *testing.B) {
	short := scripted.Script{Usage: script.Usage, Text: strings.Repeat("word ", 40), Pieces: 20, Bulk: 1 << 20}
	for name, e := range map[string]endpoint{
		"messages": messages, "messages stream": messages.streamed(), "chat": chat, "chat stream": chat.streamed(),
		"embeddings": embeddings, "images": images,
	} {
		b.Run(name, func(b *testing.B) {
			header, call := e.play(b, short)
			request := e.request(b)
			b.SetBytes(int64(len(call.Reply)))
			for b.Loop() {
				reply := e.format.Reply(request, http.StatusOK, header)
				reply.Feed(call.Reply)
				reply.Result()
			}
		})
	}
}
