package price

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// modelPrices is a model's prices as the catalogue writes them.
type modelPrices struct {
	// Prices is one set of prices, or a list of conditionalPrices.
	Prices   json.RawMessage     `json:"prices"`
	Variants []conditionalPrices `json:"price_variants,omitempty"`
}

type conditionalPrices struct {
	When       map[string]any `json:"when,omitempty"`
	Constraint *struct {
		StartDate string `json:"start_date,omitempty"`
		StartTime string `json:"start_time,omitempty"`
		EndTime   string `json:"end_time,omitempty"`
	} `json:"constraint,omitempty"`
	Prices map[string]json.RawMessage `json:"prices"`
}

var catalogueKeys = [unitCount]string{
	input: "input_mtok", cacheRead: "cache_read_mtok", cacheWrite5m: "cache_write_mtok",
	cacheWrite1h: "cache_write_1h_mtok", output: "output_mtok", imageOutput: "output_image_mtok",
	audioInput: "input_audio_mtok", imageInput: "input_image_mtok", videoInput: "input_video_mtok",
	audioCacheRead: "cache_audio_read_mtok", imageCacheRead: "cache_image_read_mtok",
	videoCacheRead: "cache_video_read_mtok",
	audioOutput:    "output_audio_mtok", videoOutput: "output_video_mtok",
	reasoningOutput: "output_reasoning_mtok", citationOutput: "output_citation_mtok",
	image:     "image_each", // which only gaps.json has
	webSearch: "web_searches_kcount", fileSearch: "storage_searches_kcount", request: "requests_kcount",
	audioSecond: "audio_hours", character: "input_mchars", textMessage: "input_text_messages_kcount",
	page: "input_document_kpages", annotatedPage: "input_annotated_document_kpages",
}

// tariff is all of one model's prices in the catalogue.
type tariff struct {
	standard []priceList            // the last one that is in force applies
	tiers    map[string][]priceList // by service tier; the first one that is in force applies
}

// priceList is a set of prices, and when it is in force.
type priceList struct {
	since       spend.Instant
	from, until time.Duration // the hours of the day in UTC; all day if equal
	rates       [unitCount]steppedRate
	named       units // the units that have a rate
}

// steppedRate is a rate that may rise with the size of the prompt.
type steppedRate struct {
	Base  *spend.Money `json:"base"`
	Steps []step       `json:"tiers"`
}

type step struct {
	Above int64        `json:"start"`
	Rate  *spend.Money `json:"price"`
}

// tariff checks and converts the prices. It returns nil for a model that is
// billed only in units that gasto does not count.
func (m *modelPrices) tariff() (*tariff, error) {
	standard := make([]conditionalPrices, 1)
	var target any = &standard[0].Prices
	if bytes.HasPrefix(m.Prices, []byte("[")) {
		target = &standard
	}
	if json.Unmarshal(m.Prices, target) != nil || len(standard) == 0 {
		return nil, errors.New("it has no prices")
	}
	t := &tariff{tiers: map[string][]priceList{}}
	for _, c := range standard {
		s, err := c.priceList()
		if err != nil {
			return nil, err
		}
		if len(c.Prices) == 0 { // how the catalogue writes a free model
			s.named = 1<<input | 1<<output
			s.rates[input].Base = new(spend.Money)
			s.rates[output].Base = new(spend.Money)
		}
		t.standard = append(t.standard, s)
	}
	for _, c := range m.Variants {
		s, err := c.priceList()
		if err != nil {
			return nil, err
		}
		if tier, ok := cmp.Or(c.When["service_tier"], c.When["processing"]).(string); ok && len(c.When) == 1 {
			t.tiers[tier] = append(t.tiers[tier], s)
		}
	}
	if !slices.ContainsFunc(t.standard, func(s priceList) bool { return s.named&(tokenUnits|measureUnits) != 0 }) {
		return nil, nil
	}
	return t, nil
}

func (c *conditionalPrices) priceList() (s priceList, err error) {
	if c.Prices == nil {
		return s, errors.New("it has no prices")
	}
	for u, key := range catalogueKeys {
		text := c.Prices[key]
		if key == "" || text == nil || string(text) == "null" {
			continue
		}
		s.rates[u], err = parseRate(text)
		if err != nil {
			return s, fmt.Errorf("%s: %w", key, err)
		}
		s.named |= 1 << u
	}
	switch when := c.Constraint; {
	case when == nil:
	case when.StartDate != "":
		date, err := time.Parse(time.DateOnly, when.StartDate)
		if err != nil {
			return s, fmt.Errorf("%.40q is not a date like 2026-12-01", when.StartDate)
		}
		s.since = spend.InstantOf(date)
	default:
		s.from, err = parseTimeOfDay(when.StartTime)
		if err == nil {
			s.until, err = parseTimeOfDay(when.EndTime)
		}
	}
	return s, err
}

func parseRate(text []byte) (r steppedRate, err error) {
	if text[0] == '{' {
		err = json.Unmarshal(text, &r)
	} else {
		err = json.Unmarshal(text, &r.Base)
	}
	if err != nil {
		return r, err
	}
	slices.SortStableFunc(r.Steps, func(a, b step) int { return cmp.Compare(a.Above, b.Above) })
	for _, s := range append([]step{{Rate: r.Base}}, r.Steps...) {
		if s.Rate == nil || s.Above < 0 {
			return r, errors.New("a tiered price needs a base, and each tier a start and a price")
		}
		if err := checkRate(*s.Rate); err != nil {
			return r, err
		}
	}
	return r, nil
}

const day = 24 * time.Hour

func parseTimeOfDay(text string) (time.Duration, error) {
	t, err := time.Parse(time.RFC3339, "2000-01-02T"+text)
	if err != nil {
		return 0, fmt.Errorf("a constraint needs a start_date, or times like 16:30:00Z, not %.40q", text)
	}
	return t.Sub(t.Truncate(day)), nil
}

func (s *priceList) inForce(at spend.Instant) bool {
	if s.from == s.until {
		return at >= s.since
	}
	clock := at.Sub(at.Truncate(day))
	if s.until < s.from {
		return clock >= s.from || clock < s.until
	}
	return clock >= s.from && clock < s.until
}

// standardAt returns the prices of the standard service at a time.
func (t *tariff) standardAt(at spend.Instant) *priceList {
	for i := len(t.standard) - 1; i > 0; i-- {
		if t.standard[i].inForce(at) {
			return &t.standard[i]
		}
	}
	return &t.standard[0]
}

// tierAt returns the prices of a service tier, or nil. The catalogue dates them from when it first recorded them,
// so the oldest also applies to earlier calls.
func (t *tariff) tierAt(tier string, at spend.Instant) (oldest *priceList) {
	lists := t.tiers[tier]
	for i := range lists {
		if lists[i].inForce(at) {
			return &lists[i]
		}
		if lists[i].since > at && (oldest == nil || lists[i].since < oldest.since) {
			oldest = &lists[i]
		}
	}
	return oldest
}

// overlay sets the rates that the list has, for a prompt of this size.
func (s *priceList) overlay(c *rateCard, prompt int64) {
	for u := range s.named.each {
		c.set(u, *s.rates[u].Base)
		for _, step := range s.rates[u].Steps {
			if prompt > step.Above {
				c.rates[u] = *step.Rate
			}
		}
	}
}

// longContext returns the size of prompt above which a rate first rises, or 0.
func (s *priceList) longContext() (threshold int64) {
	for u := range s.named.each {
		if r := &s.rates[u]; len(r.Steps) > 0 && (threshold == 0 || r.Steps[0].Above < threshold) {
			threshold = r.Steps[0].Above
		}
	}
	return threshold
}
