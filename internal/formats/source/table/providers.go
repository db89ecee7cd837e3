package table

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/statement"
	"github.com/gasto-dev/gasto/internal/spend"
)

// formats are tried in order.
var formats = []*Format{
	anthropicUsage, anthropicCost, anthropicCostPages, openAICost, openAIUsage,
	openRouterCalls, openRouterDays, cursorEvents, bedrockLog, liteLLMLog, langfuseObservations,
}

var anthropicScopes = map[string]string{
	"workspace_name": "workspace", "workspace_id": "workspace_id", "api_key_name": "api_key", "api_key_id": "api_key_id",
}

// anthropicUsage is the Console's export, and the pages of usage_report/messages.
var anthropicUsage = &Format{
	Name: "anthropic-usage", Title: "Anthropic's usage export", Statement: true, provider: "anthropic",
	signatures: []string{"usage_date_utc usage_input_tokens_no_cache", "starting_at uncached_input_tokens"},
	fields: map[field]string{
		timestamp: "usage_date_utc starting_at",
		tier:      "service_tier usage_type", speed: "speed", region: "inference_geo", contextWindow: "context_window",
		uncached: "usage_input_tokens_no_cache", cacheRead: "usage_input_tokens_cache_read",
		cacheWrite5m: "usage_input_tokens_cache_write_5m cache_creation.ephemeral_5m_input_tokens",
		cacheWrite1h: "usage_input_tokens_cache_write_1h cache_creation.ephemeral_1h_input_tokens",
		cacheWrite:   "usage_input_tokens_cache_write",
		output:       "usage_output_tokens", webSearches: "web_search_count server_tool_use.web_search_requests",
	},
	attributes: anthropicScopes,
	adjust:     adjustAnthropic,
}

var anthropicCost = &Format{
	Name: "anthropic-cost", Title: "Anthropic's cost export", Statement: true, provider: "anthropic",
	signatures: []string{
		"usage_date_utc cost_usd token_type",
		"usage_date_utc cost_usd cost_type",
		"usage_date_utc input_no_cache_usd total_usd",
	},
	fields: map[field]string{
		timestamp: "usage_date_utc", cost: "cost_usd total_usd", rowKind: "token_type cost_type",
	},
	attributes: anthropicScopes,
	redundant:  "listpriceusd|(input|output).*usd",
	adjust:     adjustAnthropic,
}

// anthropicCostPages is the pages of the API's cost_report, whose amounts are in cents.
var anthropicCostPages = &Format{
	Name: "anthropic-cost-report", Title: "Anthropic's cost report", Statement: true, provider: "anthropic",
	signatures: []string{"starting_at ending_at amount currency"},
	fields:     map[field]string{timestamp: "starting_at", cost: "amount", rowKind: "description token_type"},
	attributes: anthropicScopes,
	adjust: func(r *row) bool {
		if _, err := spend.ParseMoney(r.cells[cost]); err == nil {
			cents, _ := new(big.Rat).SetString(r.cells[cost])
			r.cells[cost] = cents.Quo(cents, big.NewRat(100, 1)).FloatString(9)
		}
		return adjustAnthropic(r)
	},
}

func adjustAnthropic(r *row) bool {
	useModelID(r)
	if isOneOf(r.cells[tier], "message", "messages") {
		r.cells[tier] = ""
	}
	return isStatementRow(r)
}

// isStatementRow reports whether a row belongs in the statement. A cost of zero does,
// since it says that the day's usage was free.
func isStatementRow(r *row) bool { return r.cells[cost] != "" || r.cells[rowKind] != "" || !r.idle() }

// useModelID replaces a model's display name, such as "Claude Sonnet 4.6", with its id.
func useModelID(r *row) {
	if model := &r.cells[label(spend.Model)]; strings.Contains(*model, " ") || strings.Trim(*model, "-") == "" {
		*model = statement.Model(*model)
	}
}

var openAIScopes = map[string]string{
	"organization_id": "organization_id", "project_id": "project_id", "user_id": "user_id", "api_key_id": "api_key_id",
}

// openAICost is the dashboard's export, and the pages of organization/costs.
var openAICost = &Format{
	Name: "openai-cost", Title: "OpenAI's cost export", Statement: true, provider: "openai",
	signatures: []string{"start_time amount_value", "start_time_iso amount_value"},
	fields: map[field]string{
		timestamp: "start_time start_time_iso", cost: "amount.value", currency: "amount.currency", rowKind: "line_item",
	},
	attributes: openAIScopes,
	adjust: func(r *row) bool {
		if item := lineItem().FindStringSubmatch(strings.ToLower(r.cells[rowKind])); item != nil {
			r.cells[label(spend.Model)] = strings.Replace(item[1], "-", ":", 1) + item[2]
		}
		return isStatementRow(r)
	},
}

// lineItem finds the model in a line item like "batch api | gpt-4o-2024-08-06, input".
// Its groups are the prefix of a fine-tuned model, and the model.
var lineItem = lazyPattern(`^(?:.*\| *)?(ft-)?([a-z][\w.:]*[-\d][\w.:-]*)(?:(?: \w+)*,.*)?$`)

// openAIUsage is the dashboard's export, and the pages of organization/usage.
var openAIUsage = &Format{
	Name: "openai-usage", Title: "OpenAI's usage export", Statement: true, provider: "openai",
	signatures: []string{
		"start_time num_model_requests",
		"start_time_iso num_model_requests",
		"start_time end_time start_time_iso end_time_iso",
	},
	fields: map[field]string{
		timestamp: "start_time start_time_iso", isBatch: "batch", requests: "num_model_requests",
		prompt: "input_tokens", cacheWrite: "input_cache_write_tokens",
		unit(spend.CacheWrite12h): "input_cache_write_12h_tokens",
		unit(spend.AudioInput):    "input_audio_tokens", unit(spend.AudioCacheRead): "input_cached_audio_tokens",
		unit(spend.ImageInput): "input_image_tokens", unit(spend.ImageCacheRead): "input_cached_image_tokens",
		unit(spend.AudioOutput): "output_audio_tokens", unit(spend.ImageOutput): "output_image_tokens",
		unit(spend.AudioSeconds): "seconds", unit(spend.Characters): "characters", unit(spend.Containers): "num_sessions",
	},
	attributes: openAIScopes,
	redundant:  ".*texttokens|inputcachewrite30mtokens",
	adjust: func(r *row) bool {
		r.cells[tier] = strings.TrimSuffix(r.cells[tier], "-tier") // as in flex-tier
		if isOneOf(r.cells[tier], "incentivized") {                // the free allowance for sharing data
			return false
		}
		if isOneOf(r.cells[isBatch], "true") {
			r.cells[tier] = "batch"
		}
		return !r.idle()
	},
}

// openRouterCalls is the export of the activity page, and lists of the API's generations.
var openRouterCalls = &Format{
	Name: spend.OpenRouterRecords, Title: "OpenRouter's export of calls", provider: "openrouter",
	signatures: []string{"generation_id cost_total", "native_tokens_prompt total_cost"},
	fields: map[field]string{
		callID: "generation_id id", timestamp: "created_at", rowKind: "is_byok", variant: "variant",
		cost: "cost_total total_cost", ownKeyCost: "byok_usage_inference upstream_inference_cost",
		prompt: "native_tokens_prompt tokens_prompt", output: "native_tokens_completion tokens_completion",
		cachedInput: "native_tokens_cached tokens_cached", durationMillis: "generation_time_ms generation_time",
		label(spend.Model): "model_permaslug model", label(spend.Agent): "app_name",
	},
	attributes: map[string]string{"api_key_name": "api_key_name"},
	redundant: "cost(websearch|cache|fileprocessing)|.*tokens(reasoning|completionimages)|" +
		"timetofirsttokenms|usage|cachediscount|providername",
	adjust: func(r *row) bool {
		if isOneOf(r.cells[rowKind], "false") { // without the user's own key, OpenRouter pays the upstream cost
			r.cells[ownKeyCost] = ""
		}
		if r.cells[cost] == "" && (isOneOf(r.cells[variant], "free") || !isZero(cmp.Or(r.cells[ownKeyCost], "0"))) {
			r.cells[cost] = "0"
		}
		if model := &r.cells[label(spend.Model)]; strings.HasPrefix(*model, "anthropic/") { // use the name that calls have
			*model = "anthropic/" + statement.Model(*model)
		}
		return true
	},
}

// openRouterDays is the daily export, and the answer of /activity.
var openRouterDays = &Format{
	Name: "openrouter-days", Title: "OpenRouter's daily activity", Statement: true, provider: "openrouter",
	signatures: []string{
		"date usage model_permaslug", "date usage byok_usage_inference", "date slug usage", "created_at__day total_usage",
	},
	fields: map[field]string{
		timestamp: "date created_at__day", cost: "usage total_usage", ownKeyCost: "byok_usage_inference byok_usage",
		requests: "requests", label(spend.Model): "model slug model_permaslug",
	},
	attributes: map[string]string{"served_by": "provider_name", "api_key_name": "api_key_name"},
	redundant:  "reasoningtokens",
	adjust: func(r *row) bool {
		useModelID(r)
		return !r.idle()
	},
}

// cursorEvents is the dashboard's export. Its four token counts do not overlap.
var cursorEvents = &Format{
	Name: "cursor", Title: "Cursor's usage export",
	signatures: []string{"input_w_cache_write input_w_o_cache_write"},
	fields: map[field]string{
		timestamp: "date", rowKind: "kind", cost: "cost_to_you cost",
		cacheWrite: "input_w_cache_write", uncached: "input_w_o_cache_write",
	},
	redundant: "totaltokens|apicost",
	adjust:    adjustCursor,
}

func adjustCursor(r *row) bool {
	kind := strings.ToLower(r.cells[rowKind])
	r.cells[label(spend.Client)] = "cursor"
	r.cells[label(spend.Provider)] = "cursor"
	r.cells[trigger] = string(spend.Chat)
	if model := &r.cells[label(spend.Model)]; strings.HasPrefix(strings.ToLower(*model), "claude") {
		if strings.HasSuffix(*model, "-fast") {
			r.cells[speed] = "fast"
		}
		*model = statement.Model(*model)
	}
	paid := &r.cells[cost]
	notCharged := strings.Contains(kind, "no charge") || strings.Contains(kind, "not charged")
	switch {
	case strings.Contains(kind, "api key"): // the model's own provider bills it
		r.cells[label(spend.Provider)] = ""
		if isZero(*paid) || isOneOf(*paid, "free", "included") {
			*paid = ""
		}
	case isOneOf(*paid, "free") || *paid == "" && kind == "free" || notCharged:
		*paid = "0"
	case strings.HasPrefix(strings.ToLower(*paid), "included"): // use list prices, as for any subscription
		*paid = ""
	case strings.HasPrefix(*paid, "<"): // less than a cent
		*paid = ""
	}
	return !r.idle()
}

// bedrockLog is Bedrock's model invocation log. Older logs have the cache's counts
// only in the response body.
var bedrockLog = &Format{
	Name: spend.BedrockRecords, Title: "Bedrock's invocation log", provider: "aws",
	signatures: []string{"schemaType modelId requestId", "modelId input.inputTokenCount"},
	fields: map[field]string{
		callID: "requestId", timestamp: "timestamp", errorCode: "errorCode", rowKind: "operation",
		responseID: "output.outputBodyJson.id output.outputBodyJson.message.id",
		tier:       "output.outputBodyJson.serviceTier.type",
		uncached:   "input.inputTokenCount", output: "output.outputTokenCount",
		cacheRead: "input.cacheReadInputTokenCount" + inBedrockResponse(
			"usage.cache_read_input_tokens", "usage.cacheReadInputTokens",
			"amazon-bedrock-invocationMetrics.cacheReadInputTokenCount"),
		cacheWrite: "input.cacheWriteInputTokenCount" + inBedrockResponse(
			"usage.cache_creation_input_tokens", "usage.cacheWriteInputTokens",
			"amazon-bedrock-invocationMetrics.cacheWriteInputTokenCount"),
		cacheWrite1h:       inBedrockResponse("usage.cache_creation.ephemeral_1h_input_tokens"),
		label(spend.Model): "modelId", label(spend.User): "identity.arn",
	},
	redundant: "(input|output)(input|output)bodyjson.*|requestmetadata.*",
	adjust: func(r *row) bool {
		user := &r.cells[label(spend.User)]
		*user = (*user)[strings.LastIndexByte(*user, '/')+1:]
		return !r.idle() && r.cells[rowKind] != "CountTokens" // counting tokens is free
	},
}

// inBedrockResponse returns the column names of some paths in a logged response, whole or streamed.
func inBedrockResponse(paths ...string) (names string) {
	for _, path := range paths {
		names += " output.outputBodyJson." + path + " output.outputBodyJson.message." + path
	}
	return names
}

// liteLLMLog is the proxy's spend logs, and its standard logging payload.
var liteLLMLog = &Format{
	Name: spend.LiteLLMRecords, Title: "LiteLLM's spend logs",
	signatures: []string{
		"request_id spend startTime call_type",
		"request_id spend startTime endTime api_key",
		"id response_cost startTime call_type",
	},
	fields: map[field]string{
		callID: "request_id id", runID: "session_id trace_id", timestamp: "startTime", rowKind: "cache_hit",
		cost: "spend response_cost", durationMillis: "request_duration_ms",
		cachedInput:        inLiteLLMUsage("prompt_tokens_details.cached_tokens", "cache_read_input_tokens"),
		cacheWrite:         inLiteLLMUsage("cache_creation_input_tokens", "prompt_tokens_details.cache_creation_tokens"),
		cacheWrite1h:       inLiteLLMUsage("prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens"),
		label(spend.Model): "model model_group", label(spend.Provider): "custom_llm_provider",
		label(spend.User): "user metadata.user_api_key_user_id end_user",
	},
	attributes: map[string]string{
		"team": "metadata.user_api_key_team_alias team_id", "api_key_name": "metadata.user_api_key_alias",
	},
	redundant: "totaltokens|savedcachecost|modelid|" +
		"(metadata|messages|response|proxyserverrequest|hiddenparams|modelmap|modelparameters|costbreakdown).*",
	adjust: func(r *row) bool {
		if isOneOf(r.cells[rowKind], "true") { // the proxy answered from its own cache
			return false
		}
		clearZeroCost(r)
		// For a failed request the proxy logs its own count of the prompt, which was not billed.
		refused := stateOf(r) == spend.Failed && r.cells[cost] == "" && isZero(cmp.Or(r.cells[output], "0"))
		return !refused && !r.idle()
	},
}

func inLiteLLMUsage(paths ...string) (names string) {
	for _, path := range paths {
		names += " metadata.usage_object." + path + " metadata.additional_usage_values." + path + " response.usage." + path
	}
	return names
}

// clearZeroCost is for tools that write a cost of zero when they know no price.
func clearZeroCost(r *row) {
	if isZero(r.cells[cost]) {
		r.cells[cost] = ""
	}
}

// langfuseObservations is the API's observations, and their exports from the web
// interface and to blob storage.
var langfuseObservations = &Format{
	Name: spend.LangfuseRecords, Title: "Langfuse's observations",
	signatures: []string{
		"traceId startTime type level",
		"traceId startTime type usageDetails",
		"traceId startTime type calculatedTotalCost",
		"traceId startTime type parentObservationId",
		"traceId startTime type providedModelName",
	},
	fields: map[field]string{
		callID: "id", outerCall: "parentObservationId", runID: "traceId", timestamp: "startTime", state: "level",
		cost: "costDetails.total calculatedTotalCost totalCost",
		input: inLangfuseUsage("input", "input_tokens", "prompt_tokens") +
			" usage.input inputUsage promptTokens inputTokens",
		output: inLangfuseUsage("output", "output_tokens", "completion_tokens") +
			" usage.output outputUsage completionTokens outputTokens",
		cacheRead: inLangfuseUsage("input_cached_tokens", "input_cache_read", "cache_read_input_tokens", "cached_tokens",
			"input_cached", "cached_content_token_count"),
		cacheWrite: inLangfuseUsage("input_cache_creation", "cache_creation_input_tokens", "input_cache_write_tokens",
			"input_cache_write"),
		cacheWrite5m: inLangfuseUsage("input_cache_creation_5m", "input_ephemeral_5m_input_tokens"),
		cacheWrite1h: inLangfuseUsage("input_cache_creation_1h", "input_ephemeral_1h_input_tokens"),
		reasoning: inLangfuseUsage("output_reasoning_tokens", "output_reasoning", "reasoning_tokens",
			"thoughts_token_count"),
		totalTokens: inLangfuseUsage("total", "total_tokens"),

		label(spend.Model): "providedModelName model", label(spend.Task): "name", label(spend.Agent): "traceName",
	},
	redundant: "(input|output|metadata|modelparameters|provided(usage|cost)details|costdetails|calculated|" +
		"usagepricing|trace).*|usagetotal|total(usage|tokens)|.*price|timetofirsttoken|tokenspersecond|" +
		"modelid|sessionid|projectid|createdat|promptversion",
	adjust: adjustLangfuse,
}

func inLangfuseUsage(keys ...string) (names string) {
	for _, key := range keys {
		names += " usageDetails." + key
	}
	return names
}

// adjustLangfuse assumes that the counts do not overlap, as Langfuse requires, unless
// their total shows that input and output include the other counts.
func adjustLangfuse(r *row) bool {
	number := func(f field) float64 {
		n, _ := strconv.ParseFloat(r.cells[f], 64) // an invalid number is reported later, when the row is read
		return n
	}
	if total := number(totalTokens); total > 0 && total == number(input)+number(output) {
		r.cells[reasoning] = ""
		if number(input) >= number(cacheRead)+number(cacheWrite) {
			r.cells[prompt] = r.cells[input]
		}
	}
	clearZeroCost(r)
	return !r.idle()
}
