package table

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
	"github.com/gasto-dev/gasto/internal/spend"
)

// field is something that a column can hold.
type field int

const (
	callID field = iota
	runID
	parentID
	timestamp
	timeOfDay
	trigger
	state
	errorCode
	tier
	currency
	detail // the whole of a row that gasto exported, as JSON

	// Only a Format has columns for these.
	responseID
	outerCall // the id of the record that contains this one
	rowKind   // the format's own category for the row
	isBatch
	variant
	speed
	region
	contextWindow

	cost
	ownKeyCost  // what the user's own provider key is billed for the call, in addition to cost
	input       // includes the cached tokens only if the row also has cachedInput
	uncached    // input that never includes the cached tokens
	prompt      // input that always includes the cached tokens
	cachedInput // read from the cache, and counted in the input too
	cacheRead
	cacheWrite
	cacheWrite5m
	cacheWrite1h
	output
	reasoning // billed as output, but not included in the output count
	webSearches
	images
	firstUnit // a field for each spend.Unit follows
)

// These fields are numbers, but are not billed.
const (
	durationMillis = firstUnit + field(spend.UnknownCalls) + iota
	requests
	totalTokens

	// A field for each spend.Dim follows, and then one for each attribute.
	firstLabel
	firstAttribute = firstLabel + field(spend.Attributes)
)

func unit(u spend.Unit) field { return firstUnit + field(u) }

func label(d spend.Dim) field { return firstLabel + field(d) }

func (f field) isNumber() bool { return f >= cost && f < firstLabel }

func (f field) isMoney() bool { return f == cost || f == ownKeyCost }

// usualNames lists the column names of each field: its own name, then the others with the
// most likely first. A column whose name ends in "?" may also hold prose, so only its
// numbers are used.
var usualNames = [firstAttribute]string{
	callID:   "id call_id request_id response_id message_id generation_id",
	runID:    "run_id run session_id session trace_id conversation_id thread_id",
	parentID: "parent_run_id parent_run parent",
	timestamp: "timestamp started_at start_time datetime created_at created ts date day " +
		"timestamp_utc date_utc usage_date_utc",
	timeOfDay: "time",
	trigger:   "trigger trigger_type",
	state:     "state status outcome",
	errorCode: "error_code error_type",
	tier:      "service_tier",
	currency:  "currency",
	detail:    syncformat.DetailColumn,

	cost:     "cost_usd total_cost_usd total_cost cost usd spend_usd spend amount_usd response_cost cost_total",
	input:    "input_tokens tokens_input tokens_in in_tokens input_token_count input?",
	uncached: "uncached_input_tokens input_uncached_tokens",
	prompt:   "prompt_tokens tokens_prompt prompt_token_count",
	cachedInput: "cached_tokens cached_input_tokens input_cached_tokens cached_prompt_tokens tokens_cached " +
		"prompt_tokens_details.cached_tokens input_tokens_details.cached_tokens cached_content_token_count",
	cacheRead: "cache_read_tokens cache_read_input_tokens tokens_cache_read cache_read",
	cacheWrite: "cache_write_tokens cache_creation_input_tokens cache_creation_tokens cache_write_input_tokens " +
		"tokens_cache_write cache_write cache_create",
	cacheWrite5m: "cache_write_5m_tokens cache_write_5m cache_creation.ephemeral_5m_input_tokens",
	cacheWrite1h: "cache_write_1h_tokens cache_write_1h cache_creation.ephemeral_1h_input_tokens",
	output: "output_tokens completion_tokens tokens_output tokens_out out_tokens tokens_completion " +
		"output_token_count candidates_token_count output?",
	reasoning:      "thoughts_tokens thoughts_token_count",
	webSearches:    "web_searches web_search_requests server_tool_use.web_search_requests",
	images:         "images?",
	durationMillis: "duration_ms latency_ms",

	firstLabel + field(spend.Model):         "model model_id model_name model_version",
	firstLabel + field(spend.Provider):      "provider vendor provider_name",
	firstLabel + field(spend.Client):        "client",
	firstLabel + field(spend.ClientVersion): "client_version",
	firstLabel + field(spend.Mode):          "mode",
	firstLabel + field(spend.Project):       "project project_name project_id",
	firstLabel + field(spend.Branch):        "branch git_branch",
	firstLabel + field(spend.User):          "user user_name user_id user_email",
	firstLabel + field(spend.Agent):         "agent agent_name agent_id agent_type",
	firstLabel + field(spend.Task):          "task task_type task_name task_id",
	firstLabel + field(spend.Skill):         "skill",
	firstLabel + field(spend.Plugin):        "plugin",
	firstLabel + field(spend.MCPServer):     "mcp_server",
	firstLabel + field(spend.Purpose):       "purpose",
	firstLabel + field(spend.Instructions):  "instructions_version prompt_version",
}

func (f field) String() string {
	switch {
	case f >= firstAttribute:
		return "an attribute"
	case f >= firstUnit && f < durationMillis:
		return spend.Unit(f - firstUnit).String()
	}
	name, _, _ := strings.Cut(usualNames[f], " ")
	return cmp.Or(strings.TrimSuffix(name, "?"), "a cell")
}

// meaning is the field that a column holds. If several columns fill one field in a
// row, the one with the lowest rank is used.
type meaning struct {
	field       field
	rank        int
	numbersOnly bool
}

var usualMeanings = sync.OnceValue(func() map[string]meaning {
	meanings := map[string]meaning{}
	for f, names := range usualNames {
		for rank, name := range strings.Fields(names) {
			meanings[normalizeName(name)] = meaning{field(f), rank, strings.HasSuffix(name, "?")}
		}
	}
	for u := range spend.UnknownCalls {
		meanings[normalizeName(u.String())] = meaning{field: unit(u), numbersOnly: true}
	}
	// A column with just one of these names is seldom something that a provider bills.
	delete(meanings, spend.Pages.String())
	delete(meanings, spend.Characters.String())
	delete(meanings, spend.Containers.String())
	return meanings
})

// normalizeName maps "Input Tokens", inputTokens and input_tokens to the same name.
func normalizeName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, normalizeText(name))
}

// usualMeaning looks a column up in usualNames. It also finds a name inside the objects
// that providers and loggers wrap it in, as in usage.input_tokens.
func usualMeaning(name string) (meaning, bool) {
	if m, ok := usualMeanings()[normalizeName(name)]; ok {
		return m, true
	}
	wrapper, inner, _ := strings.Cut(name, ".")
	if !slices.Contains([]string{"usage", "usagemetadata", "tokenusage", "metadata", "response"}, normalizeName(wrapper)) {
		return meaning{}, false
	}
	m, ok := usualMeaning(inner)
	m.rank += 100 // after every name that is not wrapped
	return m, ok
}

// Mapping is what the user's --column and --set flags say. The zero value says nothing.
type Mapping struct {
	fields     map[string]field // the field of each column, by its normalized name
	named      map[field]string // the column of each field, or "" if the user says that there is none
	fixed      map[field]string // the value of a field in the rows that have none
	attributes []string
	layout     *layout // the columns of the table's format, or nil for a custom table
}

// Name says which column holds a field, or that none does if column is "". A field
// that gasto does not know is an attribute, such as a team.
func (m *Mapping) Name(fieldName, column string) error {
	f, err := m.field(fieldName)
	if err != nil {
		return err
	}
	if other, taken := m.fields[normalizeName(column)]; taken && other != f {
		return fmt.Errorf("the column %q is named for two fields; choose one", column)
	}
	m.named[f] = column
	if column != "" {
		m.fields[normalizeName(column)] = f
	}
	return nil
}

// Set gives a field a value in the rows that have none.
func (m *Mapping) Set(fieldName, value string) error {
	f, err := m.field(fieldName)
	if err != nil {
		return err
	}
	if f == callID || f.isNumber() {
		return fmt.Errorf("%s cannot be the same in every row; it needs a column", f)
	}
	m.fixed[f] = normalizeText(value)
	return nil
}

func (m *Mapping) field(name string) (field, error) {
	if m.fields == nil {
		m.fields = map[string]field{}
		m.named = map[field]string{}
		m.fixed = map[field]string{}
	}
	if usual, ok := usualMeanings()[normalizeName(name)]; ok {
		return usual.field, nil
	}
	if u, ok := spend.UnitNamed(name); ok {
		return unit(u), nil
	}
	if d, ok := spend.DimNamed(name); ok && d < spend.Attributes {
		return label(d), nil
	}
	// A typo in the name of an amount must not become an attribute, or its money would be left out.
	p := normalizeName(name)
	if p == "" || strings.Contains(p, "token") || strings.Contains(p, "cost") || strings.Contains(p, "cache") {
		return 0, fmt.Errorf("%q is not a field; those for amounts are %s, %s, %s, %s, %s and %s",
			name, input, cachedInput, cacheRead, cacheWrite, output, cost)
	}
	return m.attribute(name), nil
}

func (m *Mapping) attribute(name string) field {
	if !slices.Contains(m.attributes, name) {
		m.attributes = append(m.attributes, name)
	}
	return firstAttribute + field(slices.Index(m.attributes, name))
}

// meaning returns what a column holds, according to the user, or else the table's
// format, or else the column's name.
func (m *Mapping) meaning(column string) (meaning, bool) {
	known, ok := m.defaultMeaning(column)
	if f, named := m.fields[normalizeName(column)]; named {
		if ok && m.layout != nil && broader(known.field) == broader(f) {
			f = known.field // the format's field is more specific
		}
		return meaning{field: f, rank: math.MinInt}, true
	}
	_, overruled := m.named[known.field]
	if m.layout != nil && m.named[broader(known.field)] != "" {
		overruled = true
	}
	return known, ok && !overruled
}

// defaultMeaning returns what a column holds if the user says nothing about it.
func (m *Mapping) defaultMeaning(column string) (meaning, bool) {
	if m.layout == nil {
		return usualMeaning(column)
	}
	if known, ok := m.layout.meanings[normalizeName(column)]; ok {
		return known, true
	}
	if m.layout.isRedundant(column) || strings.Contains(column, ".") {
		return meaning{}, false
	}
	return usualMeaning(column)
}

// broader returns the field that a user would name for a format's more specific field.
func broader(f field) field {
	switch f {
	case uncached, prompt:
		return input
	case cachedInput:
		return cacheRead
	case cacheWrite5m:
		return cacheWrite
	}
	return f
}
