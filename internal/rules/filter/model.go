package filter

import (
	"regexp"
	"strings"
	"sync"

	"github.com/gasto-dev/gasto/internal/rules/price"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// Model is the dimension of the model that answered.
	Model = "model"
	// RequestedModel is the attribute with the name in a call's request, where
	// its spelling does not show the model: an alias, a deployment or a router.
	RequestedModel = "requested_model"

	// maxModels bounds the cache of names, which come from outside.
	maxModels = 4096
)

// model is what a name says, whoever spelled it.
type model struct {
	name string
	// snapshot has the digits of a date or a build, if the name has one.
	snapshot string
}

// covers reports whether a filter's model means a call's. A name without a
// snapshot may stand for any, on either side.
func (m model) covers(call model) bool {
	return m.name == call.name && (m.snapshot == call.snapshot || m.snapshot == "" || call.snapshot == "")
}

// SameModel reports whether two names are of one model, in any of its snapshots.
func SameModel(one, other string) bool {
	return one == other || parseModel(one).name == parseModel(other).name
}

// SetModel labels a call with its model, and with the name in its request if
// that is no spelling of the same.
func SetModel(labels *spend.Labels, name, requested string) {
	labels[spend.Model] = name
	if requested != "" && !SameModel(name, requested) {
		labels.Set(RequestedModel, requested)
	} else if labels.Get(RequestedModel) != "" {
		attributes := labels.Attributes()
		attributes.Del(RequestedModel)
		labels[spend.Attributes] = attributes.Encode()
	}
}

// parsed spares each call and each line of a report the parsing of its model.
var parsed = struct {
	sync.RWMutex
	models map[string]model
}{models: map[string]model{}}

func parseModel(id string) model {
	parsed.RLock()
	m, known := parsed.models[id]
	parsed.RUnlock()
	if known {
		return m
	}
	id = strings.Clone(id) // or it would keep what it was cut from in memory
	m = spellings().read(id)
	parsed.Lock()
	defer parsed.Unlock()
	if len(parsed.models) >= maxModels {
		clear(parsed.models)
	}
	parsed.models[id] = m
	return m
}

// speller knows how sellers and libraries spell models, beyond price.Canonical.
// That keeps apart some names of one model, as their prices may differ.
type speller struct {
	decoration, date, build *regexp.Regexp
	respellings             []respelling
}

type respelling struct {
	from *regexp.Regexp
	to   string
}

var spellings = sync.OnceValue(func() *speller {
	re := regexp.MustCompile
	return &speller{
		// A library's "openai:" in front, or a router's variant or a moving alias behind.
		decoration: re(`^(openai|azure|azure_openai|anthropic|bedrock|google[-_a-z]*|groq|mistral|xai|deepseek|openrouter|ollama):` +
			`|([-:@]latest|:(free|beta|thinking|extended|online|nitro|floor|exacto|batch))+$`),
		date:  re(`[-@](\d{8}|\d{4}-\d\d-\d\d)\b`),
		build: re(`^(.+?)-(\d\d-\d{4}|\d\d-\d\d|\d{4}|\d{6})$|^(gemini-.+)-(00\d)$`),
		respellings: []respelling{
			{re(`^databricks-|-maas$|(-1)?:0$`), ""},
			{re(`^(nova-.+)-v1$`), "$1"},
			{re(`^(r1|v3.*)$`), "deepseek-$1"}, // Bedrock has the maker as a prefix, which is gone by now
			{re(`^gpt-35-`), "gpt-3.5-"},
			{re(`^(meta-)?llama-?v?(\d)`), "llama-$2"},
			{re(`(\d)[-_p](\d)($|[-:])`), "$1.$2$3"},
			// Anthropic writes versions with dashes, and has put them last since Claude 4.
			{re(`^claude-([4-9](\.\d)?)-([a-z]+)`), "claude-$3-$1"},
			{re(`^claude-([a-z]+)-(3(\.\d)?)\b`), "claude-$2-$1"},
			{re(`^(claude-.*\d)\.0\b`), "$1"},
			{re(`^(claude-.*\d)\.(\d)`), "$1-$2"},
		},
	}
})

func (s *speller) read(id string) (m model) {
	id = s.decoration.ReplaceAllString(strings.ToLower(strings.TrimSpace(id)), "")
	m.name = price.Canonical(id)
	if date := s.date.FindStringSubmatch(id); date != nil {
		m.snapshot = date[1]
	} else if build := s.build.FindStringSubmatch(m.name); build != nil {
		m.name = build[1] + build[3]
		m.snapshot = build[2] + build[4]
	}
	m.snapshot = strings.ReplaceAll(m.snapshot, "-", "")
	for _, r := range s.respellings {
		m.name = r.from.ReplaceAllString(m.name, r.to)
	}
	return m
}
