package otlp

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/rules/trace"
	"github.com/gasto-dev/gasto/internal/spend"
)

// placed returns what a delivery of one trace comes to.
func placed(service string, spans ...testSpan) Delivery {
	d := Traces(tracesOf(service, spans...), now)
	d.Batch = trace.Place(d.Sightings)
	return d
}

func with(base, more attributes) attributes {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

func TestVocabularies(t *testing.T) {
	want := spend.Usage{Input: 10, CacheRead: 60, CacheWrite5m: 30, Output: 9}
	for name, span := range map[string]attributes{
		"conventions": {
			"gen_ai.operation.name": "chat", "gen_ai.request.model": "alias", "gen_ai.response.model": "m", "gen_ai.provider.name": "openai",
			"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 9, "gen_ai.usage.reasoning.output_tokens": 4,
			"gen_ai.usage.cache_read.input_tokens": 60, "gen_ai.usage.cache_write.input_tokens": 30,
		},
		"older names, and input without the cache": {
			"gen_ai.request.model": "m", "gen_ai.system": "OpenAI", "gen_ai.usage.prompt_tokens": 10, "gen_ai.usage.completion_tokens": 9,
			"gen_ai.usage.cache_read_input_tokens": 60, "gen_ai.usage.cache_creation_input_tokens": 30,
		},
		"OpenInference": {
			"openinference.span.kind": "LLM", "llm.model_name": "m", "llm.provider": "openai",
			"llm.token_count.prompt": 100, "llm.token_count.completion": 9, "llm.token_count.total": 109,
			"llm.token_count.prompt_details.cache_read": 60, "llm.token_count.prompt_details.cache_write": 30,
		},
		"Vercel": {
			"ai.operationId": "ai.streamText.doStream", "ai.model.id": "m", "ai.model.provider": "openai.responses",
			"ai.usage.inputTokens": 100, "gen_ai.usage.input_tokens": 100, "ai.usage.outputTokens": 9,
			"ai.usage.cachedInputTokens": 60, "ai.usage.inputTokenDetails.cacheWriteTokens": 30,
		},
		"Pydantic AI": {
			"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", "gen_ai.system": "openai",
			"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 9, "gen_ai.usage.details.accepted_prediction_tokens": 700,
			"gen_ai.usage.details.input_tokens": 10, "gen_ai.usage.details.cache_read_tokens": 60, "gen_ai.usage.details.cache_write_tokens": 30,
		},
		"Langfuse": {
			"langfuse.observation.type": "generation", "langfuse.observation.model.name": "m", "gen_ai.system": "openai",
			"langfuse.observation.usage_details": `{"input":10,"input_cached_tokens":60,"input_cache_creation":30,"output":5,"output_reasoning_tokens":4}`,
		},
		"Genkit": {
			"genkit:metadata:subtype": "model", "genkit:name": "openai/m", "gen_ai.system": "openai",
			"genkit:output": `{"message":{"content":[{"usage":{"prompt_tokens":7}}]},"usage":{"inputTokens":100,"outputTokens":9},` +
				`"raw":{"usage":{"prompt_tokens":100,"completion_tokens":9,"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}}}`,
		},
	} {
		s := only(t, placed("app", testSpan{id: 1, attributes: span}))
		if s.Usage != want || s.Labels[spend.Model] != "m" || s.Labels[spend.Provider] != "openai" || s.DurationMillis != 1000 {
			t.Errorf("%s: got %+v", name, s)
		}
	}
}

func TestWhatASpanSaysOfItsUsage(t *testing.T) {
	const (
		usage    = "gen_ai.usage."
		noCache  = spend.LacksCacheRead | spend.LacksCacheWrite
		regional = "eu.anthropic.claude-sonnet-4-5-20250929-v1:0"
	)
	of := func(model string) attributes {
		return attributes{"gen_ai.operation.name": "chat", "gen_ai.request.model": model, usage + "input_tokens": 9000, usage + "output_tokens": 100}
	}
	claude := of("claude-sonnet-4-5")
	cached := with(claude, attributes{usage + "cache_read.input_tokens": 6000, usage + "cache_write.input_tokens": 0})
	inside, beside := spend.Usage{Input: 3000, CacheRead: 6000, Output: 100}, spend.Usage{Input: 9000, CacheRead: 6000, Output: 100}
	plain := spend.Usage{Input: 9000, Output: 100}
	audio := inside
	audio.Set(spend.AudioInput, 2000)
	audio.Set(spend.AudioCacheRead, 500)
	thoughts := audio
	thoughts.Output = 140

	for name, c := range map[string]struct {
		scope string
		span  attributes
		want  spend.Usage
		lacks spend.Lacks
	}{
		"a library that adds the cache":  {"com.anthropic.sdk.go", cached, inside, 0},
		"one that does not":              {"@traceloop/instrumentation-anthropic", with(cached, attributes{usage + "total_tokens": 9100}), beside, 0},
		"an unknown one":                 {"app", cached, inside, spend.LacksWholePrompt},
		"an unknown one, with its total": {"app", with(cached, attributes{usage + "total_tokens": 15100}), beside, 0},
		"no cache counts":                {"app", of("gpt-4.1"), plain, spend.LacksCacheRead},
		"none from Claude":               {"app", claude, plain, noCache | spend.LacksWholePrompt},
		"no counts":                      {"app", attributes{"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}, spend.Usage{}, spend.LacksUsage},
		"the cache only in Bedrock's total": {
			"@arizeai/openinference-instrumentation-bedrock", with(of(regional), attributes{"llm.token_count.total": 15100}),
			spend.Usage{Input: 15000, Output: 100}, noCache,
		},
		"Bedrock's counts with no total": {"@arizeai/openinference-instrumentation-bedrock", cached, beside, 0},
		"audio of no direction": {
			"pydantic-ai", with(of("gpt-audio"), attributes{usage + "details.audio_tokens": 90}), plain, 0,
		},
		"writes without a lifetime": {
			"gen_ai", with(cached, attributes{usage + "cache_write.input_tokens": 700}),
			spend.Usage{Input: 2300, CacheRead: 6000, CacheWrite5m: 700, Output: 100}, spend.LacksLifetime,
		},
		"with one": {
			"app", with(cached, attributes{usage + "cache_write.input_tokens": 700, "anthropic.usage.cache_creation.ephemeral_1h_input_tokens": 700}),
			spend.Usage{Input: 2300, CacheRead: 6000, CacheWrite1h: 700, Output: 100}, 0,
		},
		"the provider's metadata": {
			"ai", with(claude, attributes{"ai.response.providerMetadata": `{"anthropic":{"usage":{"input_tokens":9000,"output_tokens":1,"cache_read_input_tokens":6000,"cache_creation_input_tokens":0}}}`}),
			beside, 0,
		},
		"usage as Python prints it": {
			"litellm", with(of("gpt-4.1"), attributes{"metadata.usage_object": `{'prompt_tokens': 9000, 'completion_tokens': 100, 'prompt_tokens_details': {'audio_tokens': None, 'cached_tokens': 6000}}`}),
			inside, 0,
		},
		"an answer that only looks like usage": {
			"app", with(of("gpt-4.1"), attributes{"output.value": `{"usage":{"prompt_tokens":5000000}}`}), plain, spend.LacksCacheRead,
		},
		"details as text": {
			"langsmith", with(of("gpt-4.1"), attributes{usage + "input_token_details": "{'audio': 0, 'cache_read': 6000}"}), inside, 0,
		},
		"counts that are no numbers": {
			"ai", with(of("gpt-4.1"), attributes{usage + "input_tokens": math.NaN(), usage + "output_tokens": nil}), spend.Usage{}, spend.LacksUsage,
		},
		"audio": {
			"app", with(of("gpt-audio"), attributes{usage + "cache_read.input_tokens": 6000, usage + "audio.input_tokens": 2500, usage + "audio.cache_read.input_tokens": 500}),
			audio, 0,
		},
		"reasoning beside the output": {
			"app", with(of("gemini-2.5-flash"), attributes{usage + "reasoning_tokens": 40, usage + "total_tokens": 9140}),
			spend.Usage{Input: 9000, Output: 140}, spend.LacksCacheRead,
		},
		"Google's own answer": {
			"gcp.vertex.agent", with(of("gemini-2.5-flash"), attributes{"gcp.vertex.agent.llm_response": `{"usageMetadata":{"promptTokenCount":9000,"candidatesTokenCount":100,` +
				`"thoughtsTokenCount":40,"cachedContentTokenCount":6000,"promptTokensDetails":[{"modality":"TEXT","tokenCount":6500},{"modality":"AUDIO","tokenCount":2500}],` +
				`"cacheTokensDetails":[{"modality":"AUDIO","tokenCount":500}]}}`}),
			thoughts, 0,
		},
	} {
		s := only(t, placed("app", testSpan{id: 1, scope: c.scope, attributes: c.span}))
		if s.Usage != c.want || s.Lacks() != c.lacks || (s.Quality == spend.Final) != (c.lacks == 0) {
			t.Errorf("%s: got %+v, lacking %06b, of quality %d", name, s.Usage, s.Lacks(), s.Quality)
		}
	}

}

func TestTheModelThatPricesASpan(t *testing.T) {
	const (
		bare   = "claude-sonnet-4-5-20250929"
		global = "global.anthropic." + bare + "-v1:0"
		llama  = "us.meta.llama4-scout-17b-instruct-v1:0"
	)
	for _, c := range []struct {
		want string
		span attributes
	}{
		{global, attributes{"gen_ai.request.model": global, "gen_ai.response.model": bare}},
		{global, attributes{"gen_ai.request.model": "arn:aws:bedrock:us-east-1:123456789012:inference-profile/" + global, "gen_ai.response.model": bare}},
		{bare, attributes{"gen_ai.request.model": "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1", "gen_ai.response.model": bare}},
		{llama, attributes{"gen_ai.system": "aws.bedrock", "gen_ai.request.model": llama, "gen_ai.response.model": "llama4-scout"}},
		{global, attributes{"llm.provider": "aws", "llm.model_name": bare, "llm.invocation_parameters": `{"model":"` + global + `"}`}},
		{global, attributes{"llm.provider": "aws", "llm.model_name": "anthropic", "input.value": `{"messages":[],"modelId":"` + global + `"}`}},
		{bare, attributes{"llm.provider": "aws", "llm.model_name": "anthropic", "output.value": `{"model":"` + bare + `"}`}},
		{bare, attributes{"request_data": `{"messages":[],"model":"` + bare + `"}`}},
	} {
		s := only(t, placed("app", testSpan{id: 1, attributes: with(c.span, attributes{"gen_ai.usage.input_tokens": 5})}))
		if s.Labels[spend.Model] != c.want {
			t.Errorf("%v gave %s, want %s", c.span, s.Labels[spend.Model], c.want)
		}
	}
}

func TestWhatASpansNameSays(t *testing.T) {
	uncounted := attributes{"openinference.span.kind": "LLM", "llm.model_name": "m"}
	for name, calls := range map[string]int{
		"anthropic.messages.count_tokens": 0, "OpenAI._prepare_chat_with_tools": 0, "chat accounts/fireworks/models/m": 1,
	} {
		if got := placed("app", testSpan{id: 1, name: name, attributes: uncounted}).Sightings; len(got) != calls {
			t.Errorf("%s gave %d calls, want %d", name, len(got), calls)
		}
	}
	agent := attributes{"openinference.span.kind": "AGENT", "graph.node.id": "Senior Writer"}
	for want, span := range map[string]testSpan{
		"Senior Writer": {id: 1, name: "Senior Writer._execute_core", scope: "openinference.instrumentation.crewai", attributes: agent},
		"writer":        {id: 1, name: "writer", attributes: agent},
		"":              {id: 1, name: "/home/ana/plan.txt", attributes: agent},
	} {
		if s := only(t, placed("app", span, testSpan{id: 2, parent: 1, attributes: chat(5)})); s.Labels[spend.Agent] != want {
			t.Errorf("%s gave the agent %q, want %q", span.name, s.Labels[spend.Agent], want)
		}
	}
}

func TestInventedIDsAreDropped(t *testing.T) {
	const uuid = "c5e319c7-4b51-47d2-8fa8-178eda4c0001"
	for _, c := range []struct {
		model, id string
		kept      bool
	}{
		{"gpt-4.1", "chatcmpl-668ba01e2be7ea9fdb8b", true},
		{"deepseek-chat", uuid, true},
		{"claude-sonnet-4-5", "chatcmpl-" + uuid, false},
		{"gemini-2.5-flash", "aitxt-Zq3vXb81", false},
		{"m", "run-" + uuid, false},
	} {
		s := only(t, placed("app", testSpan{id: 1, attributes: with(chat(5), attributes{"gen_ai.request.model": c.model, "gen_ai.response.id": c.id})}))
		if (s.ResponseID == c.id) != c.kept {
			t.Errorf("%s of %s became %q", c.id, c.model, s.ResponseID)
		}
	}
}

func TestSpansThatAreNoCalls(t *testing.T) {
	for _, span := range []attributes{
		{"openinference.span.kind": "CHAIN", "llm.model_name": "m", "llm.token_count.prompt": 5},
		{"ai.operationId": "ai.embed", "ai.model.id": "m", "ai.usage.tokens": 5},
		{"gen_ai.usage.input_tokens": 5},
		{"output.value": `{"model":"m","usage":{"prompt_tokens":5,"completion_tokens":1}}`},
		{"gen_ai.operation.name": "chat"},
		{"gen_ai.operation.name": "invoke_agent", "gen_ai.request.model": "m"},
	} {
		if d := placed("app", testSpan{id: 1, attributes: span}); len(d.Sightings) != 0 {
			t.Errorf("%v is a call", span)
		}
	}
	for service, scope := range map[string]string{"claude-code": "", "codex_exec": "", "gemini-cli": "", "renamed": "com.anthropic.claude_code.tracing"} {
		if d := placed(service, testSpan{id: 1, scope: scope, attributes: chat(5)}); len(d.Sightings) != 0 || len(d.NeedLogs) != 1 {
			t.Errorf("a span of %s gave %+v", service, d)
		}
	}
}

func TestSpansInACircle(t *testing.T) {
	agent := attributes{"gen_ai.operation.name": "invoke_agent"}
	var got []int64
	for _, s := range placed("app",
		testSpan{id: 1, parent: 2, attributes: chat(5)}, testSpan{id: 2, parent: 1, attributes: chat(5)}, testSpan{id: 3, parent: 3, attributes: chat(7)},
		testSpan{id: 4, parent: 5, attributes: agent}, testSpan{id: 5, parent: 4, attributes: agent}, testSpan{id: 6, parent: 5, attributes: chat(9)},
	).Sightings {
		if s.Span.Includes == nil {
			got = append(got, s.Usage.Prompt())
		}
	}
	if want := []int64{5, 7, 9}; !slices.Equal(got, want) {
		t.Errorf("got calls of %v, want %v", got, want)
	}
}

func TestSpansFromTheFuture(t *testing.T) {
	const hour = 3600
	if s := only(t, placed("app", testSpan{id: 1, start: 5 * hour, attributes: chat(5)})); s.At != now || s.DurationMillis != 1000 {
		t.Errorf("a clock that is wrong by a zone gave %+v", s)
	}
	if d := placed("app", testSpan{id: 1, start: 100 * hour, attributes: chat(5)}); d.Rejected != 1 || len(d.Sightings) != 0 {
		t.Errorf("got %+v, want a rejection", d)
	}
}

func TestMetadataBecomesDimensions(t *testing.T) {
	s := only(t, placed("app",
		testSpan{id: 1, attributes: attributes{"metadata": `{"tenant":"acme","seats":5,"langgraph_node":"x","thread_id":"t1","note":"a whole sentence that someone typed"}`}},
		testSpan{id: 3, parent: 1, attributes: attributes{"metadata": `{"chatTitle":"Quit my job","source":"/home/ana/cv.pdf","asked":"请帮我写一封辞职信吧","list":"[\"a\"]"}`}},
		testSpan{id: 2, parent: 3, attributes: with(chat(5), attributes{"ai.telemetry.metadata.team": "payments", "ai.telemetry.metadata.userId": "ana"})},
	))
	if s.Labels[spend.Attributes] != "seats=5&team=payments&tenant=acme" || s.Labels[spend.User] != "ana" || s.Run.ID != "t1" {
		t.Errorf("got %q in the run %v", s.Labels, s.Run)
	}
}

func TestSecretsAreKnownByTheirForm(t *testing.T) {
	// They are put together here, so that no scanner takes them for real.
	random := "Zq3vXb81LmTe9Rk2" + "WpYd7Hs4"
	for _, secret := range []string{
		"postgres://app:hunter2@db/shop", "redis://:hunter2@cache", "https://" + random + "@git.example/shop", "app:hunter2@tcp(db)/shop",
		"Server=db;User Id=sa;Password=hunter2", "host=db password=hunter2", "https://files.example/a?sig=hunter2", "jdbc:oracle:thin:app/hunter2@db",
		"app/hunter2@db:1521/shop", "https://shop.example/api/run?code=hunter2", "postgres%3A%2F%2Fapp%3Ahunter2%40db", "mysql -uroot -phunter2",
		"psql --password hunter2", "Authorization=Bearer%20hunter2", "Token hunter2", "Basic YXBwOmh1bnRlcjI=",
		"Bearer hunter2", "sk-" + "ant-api03-abcdefghijklmnop", "ghp" + "_abcdefghijklmnopqrstuvwxyz", "AKIA" + "ABCDEFGHIJKLMNOP",
		"xoxb" + "-1234567890-abcdefghijklmnop", "eyJhbGciOiJIUzI1NiJ9" + ".e30.abc", "gasto_" + "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
	} {
		span := with(chat(5), attributes{"ai.telemetry.metadata.x": secret, "user.id": secret, "session.id": secret, "gen_ai.agent.name": secret})
		s := only(t, placed(secret, testSpan{id: 1, attributes: span}))
		if kept := strings.Join(s.Labels[:], " ") + s.Labels.Get("x") + s.Run.ID; strings.Contains(kept, secret) {
			t.Errorf("%q is kept", secret)
		}
	}
	for _, key := range []string{random, strings.Repeat("9f3a", 8)} {
		if mayKeep("x", key) {
			t.Errorf("%q is kept", key)
		}
	}
	for _, plain := range []string{
		"payments", "ana@example.com", "https://git.example/shop", "c5e319c7-4b51-47d2-8fa8-178eda4c0001", "CustomerSupportEscalationAgent2",
		"feature/PAY-1234-retry-webhook", "risk-assessment-and-reporting", "arn:aws:iam::123456789012:role/shop", "design:v2",
		"Basic Plan", "Token Team", "vertex_ai/claude-sonnet-4-5@20250929", "git@git.example:shop/api.git", "50% trial",
	} {
		if !mayKeep("x", plain) {
			t.Errorf("%q is dropped", plain)
		}
	}
	for _, name := range []string{"PGPASSWORD", "clientsecret", "APITOKEN", "db.pw", "creds", "jwt", "privatekey"} {
		if mayKeep(name, "hunter2") {
			t.Errorf("%s is kept", name)
		}
	}
	if !mayKeep("git.commit", strings.Repeat("9f3a", 10)) {
		t.Error("a commit is dropped")
	}
}

func TestACompactionIsBilledBesideItsAnswer(t *testing.T) {
	const iterations = `{"id":"msg_1","usage":{"input_tokens":5,"cache_read_input_tokens":0,"output_tokens":2,"iterations":[` +
		`{"type":"compaction","input_tokens":900,"output_tokens":70},{"type":"message","input_tokens":5,"output_tokens":2}]}}`
	for _, more := range []attributes{
		{"output.value": iterations},
		{"gen_ai.response.id": "msg_1", "anthropic.usage.compaction.input_tokens": 900, "anthropic.usage.compaction.output_tokens": 70},
	} {
		calls := placed("app", testSpan{id: 1, attributes: with(chat(5), more)}).Sightings
		if len(calls) != 2 || calls[0].Usage.Input != 5 || calls[1].Usage != (spend.Usage{Input: 900, Output: 70}) ||
			calls[1].ResponseID != "msg_1#1" || calls[1].Labels[spend.Purpose] != spend.PurposeCompact {
			t.Errorf("%v gave %+v", more, calls)
		}
	}

	cached := attributes{"gen_ai.usage.cache_read.input_tokens": 3, "anthropic.usage.compaction.input_tokens": 900}
	if step := placed("app", testSpan{id: 1, attributes: with(chat(5), cached)}).Sightings[1]; step.Quality != spend.Guessed {
		t.Errorf("a compaction whose cache is unknown gave %+v", step)
	}
}

func TestWhatASpanSaysOfItsService(t *testing.T) {
	claude := with(chat(5), attributes{"gen_ai.request.model": "claude-sonnet-4-6"})
	for want, more := range map[spend.Service]attributes{
		{}:               {"server.address": "aiplatform.googleapis.com", "gen_ai.usage.text.input_tokens": 5, "gen_ai.usage.scent_tokens": 0},
		{Regional: true}: {"server.address": "us-east5-aiplatform.googleapis.com"},
		{Declined: true}: {"gen_ai.response.finish_reasons": `["refusal"]`},
		{Unknown: "field gen_ai.usage.scent_tokens"}: {"gen_ai.usage.scent_tokens": 5},
	} {
		if s := only(t, placed("app", testSpan{id: 1, attributes: with(claude, more)})); s.Service != want || want.Declined && s.Quality != spend.Partial {
			t.Errorf("%v gave %+v", more, s)
		}
	}
}

func TestAudioThatTheInputHasNoRoomForWasCached(t *testing.T) {
	counts := attributes{"gen_ai.usage.cache_read.input_tokens": 8000, "gen_ai.usage.audio.input_tokens": 9000}
	usage := only(t, placed("app", testSpan{id: 1, attributes: with(chat(10_000), counts)})).Usage
	if usage.Count(spend.AudioInput) != 2000 || usage.Count(spend.AudioCacheRead) != 7000 {
		t.Errorf("got %+v", usage)
	}
}

func TestARefusalIsBilledByItsCategory(t *testing.T) {
	for category, billed := range map[string]bool{"cyber": false, "bio": true} {
		for _, refusal := range []attributes{
			{"anthropic.message.stop_reason": "refusal", "anthropic.message.stop_details.category": category},
			{"output.value": `{"stop_reason":"refusal","stop_details":{"category":"` + category + `"}}`},
		} {
			if s := only(t, placed("app", testSpan{id: 1, attributes: with(chat(5), refusal)})); !s.Service.Declined || s.Service.DeclineBilled != billed {
				t.Errorf("%v gave %+v", refusal, s.Service)
			}
		}
	}
}
