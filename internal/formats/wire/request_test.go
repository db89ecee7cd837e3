package wire_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

func TestAmbiguousRequestsAreRefused(t *testing.T) {
	for _, c := range []struct {
		endpoint
		body, want string
	}{
		{messages, `{"model":"cheap","model":"dear"}`, "given twice"},
		{messages, `{"model":"cheap","mod\u0065l":"dear"}`, "given twice"},
		{chat, `{"model":"cheap","Model":"dear"}`, "given twice"},
		{chat, `{"model":"m","max_tokens":1,"max_toKens":9}`, "given twice"},
		{chat, `{"model":"m","stream":false,"\u017ftream":true}`, "not the name of a setting"},
		{chat, `{"model":"m","stream":"true"}`, "true or false"},
		{chat, `{"model":"m","stream_options":{"include_usage":true,"include_usage":false}}`, "given twice"},
		{chat, `{"model":"cheap"}{"model":"dear"}`, "goes on"},
		{chat, `{"model":"m","max_tokens":"9"}`, "whole number"},
		{generate, `{"generationConfig":{"maxOutputTokens":1},"generation_config":{}}`, "given twice"},
		{converse, `{"inferenceConfig":{"maxTokens":1,"maxTokens":9}}`, "given twice"},
		{responses, `{"input":"hi"}`, "names no model"},
		{responses, `{"model":"m","input":[`, "cut short"},
		{generate, ``, "not a JSON object"},
	} {
		if _, err := c.read(c.body); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", c.body, err)
		}
	}
	if got, _ := chat.read(`{"mod\u0065l":"d\u0065ar"}`); got.Model != "dear" {
		t.Errorf("an escaped model is %q", got.Model)
	}
	if got := invoke.with(`"model":"cheap","stream":true`).request(t); got.Model != "us.anthropic.m" || got.Stream {
		t.Errorf("the body overruled the path: %+v", got)
	}
}

func TestWhatARequestAsksFor(t *testing.T) {
	type asks struct {
		output, searches, images int64
		cache                    wire.Cache
		service                  spend.Service
		unbounded, unmeterable   bool
	}
	unbounded, user := asks{unbounded: true}, func(key, part string) string { return `"` + key + `":[{"role":"user","content":[` + part + `]}]` }
	for e, want := range map[endpoint]asks{
		messages.with(`"max_tokens":9,"speed":"fast","inference_geo":"us"`):                    {output: 9, service: spend.Service{Fast: true, USOnly: true}},
		messages.with(`"system":[{"text":"x","cache_control":{"type":"ephemeral"}}]`):          {cache: wire.Cache5m},
		messages.with(`"tools":[{"name":"t","cache_control":{"ttl":"1h"}}]`):                   {cache: wire.Cache1h},
		messages.with(`"tools":[{"type":"web_search_20250305","max_uses":3}]`):                 {searches: 3},
		messages.with(`"tools":[{"type":"web_search_20250305"}]`):                              {searches: 20, unbounded: true},
		messages.with(`"tools":[{"type":"bash_20250124"},{"input_schema":{"url":"x"}}]`):       {},
		messages.with(`"tools":[{"type":"code_execution_20250825"}]`):                          unbounded,
		messages.with(`"context_management":{"edits":[{"type":"clear_thinking_20251015"}]}`):   {},
		messages.with(`"context_management":{"edits":[{"type":"compact_20260112"}]}`):          unbounded,
		messages.with(user("messages", `{"type":"tool_use","input":{"source":{"url":"x"}}}`)):  {},
		messages.with(user("messages", `{"content":[{"source":{"file_\u0069d":"f"}}]}`)):       unbounded,
		chat.with(`"max_completion_tokens":9,"n":3,"service_tier":"fast"`):                     {output: 27, service: spend.Service{Tier: "priority"}},
		chat.with(`"max_tokens":-1,"max_output_tokens":9`):                                     {},
		chat.with(`"modalities":["text","audio"]`):                                             {},
		chat.with(`"prompt_cache_options":{"ttl":"12h"}`):                                      {cache: wire.Cache12h},
		chat.with(user("messages", `{"image_url":{"url":"https://example.com/a.png"}}`)):       {cache: wire.Cache5m},
		responses.with(`"max_output_tokens":9,"previous_response_id":null,"background":false`): {output: 9},
		responses.with(`"previous_response_id":"r"`):                                           {cache: wire.Cache5m, unbounded: true},
		responses.with(`"input":[{"id":"msg_1"}]`):                                             {cache: wire.Cache5m, unbounded: true},
		responses.with(`"background":true`):                                                    {unmeterable: true},
		responses.with(`"tools":[{"type":"web_search"}],"max_tool_calls":2`):                   {searches: 2, cache: wire.Cache5m},
		images.with(`"prompt":"a cart","n":3`):                                                 {output: 24_000, images: 3},
		canvas.with(`"imageGenerationConfig":{"numberOfImages":4}`):                            {images: 4},
		converse.with(`"system":[{"cachePoint":{"ttl":"1h"}}],"serviceTier":{"type":"flex"}`):  {cache: wire.Cache1h, service: spend.Service{Tier: "flex"}},
		converse.with(user("messages", `{"video":{"source":{"s3Location":{}}}}`)):              unbounded,
		generate.with(`"generation_config":{"max_output_tokens":9,"candidateCount":2}`):        {output: 18},
		generate.with(`"cachedContent":"c"`):                                                   unbounded,
		generate.with(`"contents":{"parts":{"fileData":{"fileUri":"u"}}}`):                     unbounded,
		generate.with(`"tools":[{"googleSearch":{}}]`):                                         {searches: 20, unbounded: true},
	} {
		r := e.request(t)
		if got := (asks{r.MaxOutput, r.MaxWebSearches, r.MaxImages, r.Cache, r.Service, r.UnboundedReason+r.UnseenReason != "", r.UnmeterableReason != ""}); got != want {
			t.Errorf("%s: got %+v, want %+v", e, got, want)
		}
	}
}

func TestReferencedContentMayFillTheContextWindow(t *testing.T) {
	part := func(part string) string { return `"messages":[{"role":"user","content":[` + part + `]}]` }
	const ordinary, unbounded, full = "ordinary", "unbounded", "a full context"
	for e, want := range map[endpoint]string{
		responses.with(`"conversation":{"id":"c"}`):                                             full,
		responses.with(`"prompt":{"id":"p"}`):                                                   full,
		responses.with(`"input":[{"type":"reasoning","id":"r","content":[]}]`):                  full,
		responses.with(`"input":[{"content":[{"type":"input_file","file_url":"u"}]}]`):          full,
		responses.with(`"tools":[{"type":"file_search"}]`):                                      full,
		chat.with(`"extra_body":{"google":{"cached_content":"c"}}`):                             full,
		chat.with(`"data_sources":[{"type":"azure_search"}]`):                                   full,
		chat.with(part(`{"document_url":"u"}`)):                                                 full,
		messages.with(part(`{"source":{"url":"u"},"type":"document"}`)):                         full,
		messages.with(`"mcp_servers":[{"url":"u"}]`):                                            full,
		converse.with(part(`{"document":{"source":{"s3Location":{}}}}`)):                        full,
		generate.with(`"contents":{"parts":{"fileData":{"fileUri":"u"}}}`):                      full,
		generate.with(`"tools":[{"urlContext":{}}]`):                                            full,
		messages.with(part(`{"source":{"url":"u"},"type":"image"}`)):                            ordinary,
		generate.with(`"contents":{"parts":{"fileData":{"mimeType":"image/png"}}}`):             ordinary,
		responses.with(`"input":[{"type":"image_generation_call","id":"i"}]`):                   ordinary,
		responses.with(`"tools":[{"type":"tool_search"},{"type":"web_search"}]`):                unbounded,
		chat.with(`"search_parameters":{}`):                                                     unbounded,
		responses.with(`"input":[{"type":"reasoning","encrypted_content":"e","content":null}]`): ordinary,
		chat.with(`"extra_body":{"google":{"thinking_config":{}}},"preset":null`):               ordinary,
		generate.with(`"contents":{"parts":{"text":"hi","fileData":null}}`):                     ordinary,
	} {
		r, got := e.request(t), ordinary
		if r.UnboundedReason != "" {
			got = unbounded
		}
		if r.WorstPrompt > 1_000_000 {
			got = full
		}
		if got != want || r.ExpectedPrompt > 20_000 {
			t.Errorf("%s: got %s with %d tokens expected, want %s", e, got, r.ExpectedPrompt, want)
		}
	}
}

func TestMediaAreNotCountedAsText(t *testing.T) {
	for e, part := range map[endpoint]string{
		messages:  `"messages":[{"content":[{"type":"tool_result","content":[{"source":{"data":"%s","media_type":"image/png"}}]}]}]`,
		chat:      `"messages":[{"content":[{"image_url":{"url":"data:image/png;base64,%s"}}]}]`,
		responses: `"input":[{"type":"function_call_output","output":[{"image_url":"data:image/png;base64,%s"}]}]`,
		converse:  `"messages":[{"content":[{"image":{"source":{"bytes":"%s"}}}]}]`,
		generate:  `"contents":[{"parts":[{"inlineData":{"data":"%s","mimeType":"image/png"}}]}]`,
	} {
		for _, size := range []int{8, 1 << 20} {
			r := e.with(fmt.Sprintf(part, strings.Repeat("A", size))).request(t)
			if r.ExpectedPrompt < 1500 || r.ExpectedPrompt > 1600 || r.WorstPrompt < 5000 || r.WorstPrompt > 26_000 || r.UnboundedReason != "" {
				t.Errorf("%s, %d bytes: expected %d, worst %d", e, size, r.ExpectedPrompt, r.WorstPrompt)
			}
		}
	}
	text := messages.with(`"messages":[{"content":[{"source":{"media_type":"text/plain","data":"` + strings.Repeat("A", 40_000) + `"}}]}]`).request(t)
	if text.ExpectedPrompt/100 != 100 || text.WorstPrompt/1000 != 40 {
		t.Errorf("a plain document: expected %d, worst %d", text.ExpectedPrompt, text.WorstPrompt)
	}
}

func TestShapeIsWhatFollowsTheLastAnswer(t *testing.T) {
	const result, system, reminder = `"Exit code: 1\nWall time: 3 s\nno"`, "Be brief.", "<system-reminder>"
	for e, conversation := range map[endpoint]string{
		messages: `"messages":[{"role":"user","content":"old"},{"content":[{"type":"tool_use","id":"u"}],"role":"assistant"},
			{"content":[{"type":"tool_result","tool_use_id":"u","is_error":true,"content":%s},{"text":%[3]q},{"text":"go on"}],"role":"user"}],
			"system":[{"text":"x-anthropic-billing-header: cch=1"},{"text":%[2]q}],"tools":[{"name":"mcp__stock__count"}]`,
		chat: `"messages":[{"role":"system","content":%[2]q},{"role":"user","content":"old"},{"role":"assistant","tool_calls":[]},
			{"content":%[1]s,"role":"tool","tool_call_id":"u"},{"role":"system","content":%[3]q},{"role":"user","content":"go on"}],
			"tools":[{"function":{"name":"mcp__stock__count"}}]`,
		responses: `"input":[{"type":"additional_tools","role":"developer","tools":[{"name":"mcp__stock__count"}]},
			{"role":"developer","content":[{"text":%[2]q}]},{"role":"user","content":"old"},{"type":"function_call","call_id":"u"},
			{"type":"function_call_output","call_id":"u","output":%[1]s},{"role":"user","content":[{"text":%[3]q},{"text":"go on"}]}]`,
		converse: `"system":[{"text":%[2]q}],"toolConfig":{"tools":[{"toolSpec":{"name":"mcp__stock__count"}}]},"messages":[{"role":"assistant"},
			{"role":"user","content":[{"toolResult":{"toolUseId":"u","status":"error","content":%[1]s}},{"text":%[3]q},{"text":"go on"}]}]`,
		generate: `"contents":[{"parts":[{"text":"old"}],"role":"model"},{"parts":[{"functionResponse":{"name":"u","id":"made-up","response":%s}},{"text":%[3]q},{"text":"go on"}]}],
			"systemInstruction":{"parts":[{"text":%[2]q}]},"tools":[{"functionDeclarations":[{"name":"mcp__stock__count"}]}]`,
	} {
		r := e.with(fmt.Sprintf(conversation, result, system, reminder)).request(t)
		want := []spend.Input{
			{Author: spend.Tool, Text: digest.Result(jsonscan.New([]byte(result))), Use: digest.ID([]byte("u")), Failed: true},
			digest.Message(spend.Harness, 0, []byte(reminder)), digest.Message(spend.Person, 0, []byte("go on")),
		}
		if !reflect.DeepEqual(r.Shape.Inputs, want) {
			t.Errorf("%s: got inputs %+v, want %+v", e, r.Shape.Inputs, want)
		}
		startup := r.Shape.Startup
		if r.SystemHash != digest.Text([]byte(system)).Hash || startup.SystemBytes != int64(len(system)) || len(startup.MCPServers) != 1 || startup.MCPServers[0].Name != "stock" {
			t.Errorf("%s: got %+v", e, startup)
		}
	}
}

func TestAChatStreamIsAskedForItsUsage(t *testing.T) {
	const head = `{"model":"m", "stream":true`
	for rest, want := range map[string]string{
		"}\n":                        `,"stream_options":{"include_usage":true}}` + "\n",
		`,"stream_options":null}`:    `,"stream_options":{"include_usage":true}}`,
		`,"stream_options":{ }}`:     `,"stream_options":{"include_usage":true}}`,
		`,"stream_options":{"a":1}}`: `,"stream_options":{"include_usage":true,"a":1}}`,
		`,"stream_options":{"include_usage": false},"n":1}`: `,"stream_options":{"include_usage": true},"n":1}`,
		`,"stream_options":{"include_usage": true}}`:        `,"stream_options":{"include_usage": true}}`,
	} {
		if r, err := chat.read(head + rest); err != nil || string(r.Body) != head+want || r.HidesUsage != (rest != want) {
			t.Errorf("%s: got %s, %v", rest, r.Body, err)
		}
	}
}

func FuzzRequest(f *testing.F) {
	for i, e := range endpoints {
		f.Add(uint8(i), "{"+e.settings+`,"n":2,"max_tokens":5,"tools":[{"type":"web_search","max_uses":2}],"input":"a",`+
			`"messages":[{"role":"user","content":[{"text":"a","source":{"data":"AA"},"image_url":"data:"}]}],"contents":[{"parts":[{"text":"a"}]}]}`)
	}
	f.Fuzz(func(t *testing.T, which uint8, body string) {
		r, err := endpoints[int(which)%len(endpoints)].read(body)
		if err != nil {
			return
		}
		most := spend.Usage{Input: r.WorstPrompt, Output: r.MaxOutput, WebSearches: r.MaxWebSearches, Images: r.MaxImages}
		if most.Check(spend.MaxCallCount) != nil || r.ExpectedPrompt < 1 || r.ExpectedPrompt > r.WorstPrompt || r.Model == "" {
			t.Fatalf("got %+v", r)
		}
		if !r.HidesUsage {
			if string(r.Body) != body {
				t.Fatalf("the body became %s", r.Body)
			}
			return
		}
		if again, err := chat.read(string(r.Body)); err == nil && again.HidesUsage || json.Valid([]byte(body)) && !json.Valid(r.Body) {
			t.Fatalf("the body became %s", r.Body)
		}
	})
}

func BenchmarkRequest(b *testing.B) {
	line := `\tif err := cart.Add(\"apple\", 3); err != nil { return fmt.Errorf(\"adding: %w\", err) }\n// The total is kept in cents, so that no rounding creeps in.\n`
	turn := `{"role":"assistant","content":[{"type":"tool_use","id":"u","name":"Read","input":{"path":"cart.go"}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"u","content":"` + strings.Repeat(line, 25) + `"}]}`
	for name, conversation := range map[string]string{
		"1KB":         `{"role":"user","content":"` + strings.Repeat("word ", 200) + `"}`,
		"200KB prose": `{"role":"user","content":"` + strings.Repeat("word ", 40_000) + `"}`,
		"200KB agent": strings.Repeat(turn+",", 49) + turn,
	} {
		b.Run(name, func(b *testing.B) {
			body, route := []byte(`{"model":"m","max_tokens":9,"messages":[`+conversation+`]}`), messages.format.Route("POST", messages.path)
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				if _, err := messages.format.Request(route, nil, body); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
