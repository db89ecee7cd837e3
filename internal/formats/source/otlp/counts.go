package otlp

import (
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// words is the set of words in a count's name. Libraries combine the same few words in
// many ways: cache_read.input_tokens, inputTokenDetails.cacheReadTokens, prompt_details.cache_read.
// So a count is identified by its set of words, and a name with any other word is ignored.
type words uint32

const (
	wordInput words = 1 << iota
	wordOutput
	wordTotal
	wordCache
	wordRead
	wordWrite
	wordNot
	wordShort
	wordHour
	wordHalfDay
	wordReasoning
	wordTool
	wordSearch
	wordCompaction
	wordAudio
	wordImage
	wordVideo
	// wordFree marks a count that does not change the cost: a subtotal at the same price, or an item without a fee.
	wordFree
	wordUnknown
)

var wordsByName = map[string]words{
	"input": wordInput, "prompt": wordInput, "output": wordOutput, "completion": wordOutput, "candidates": wordOutput,
	"total": wordTotal, "cache": wordCache, "cached": wordCache, "read": wordRead, "hit": wordRead,
	"write": wordWrite, "creation": wordWrite, "no": wordNot, "miss": wordNot,
	"5m": wordShort, "30m": wordShort, "1h": wordHour, "12h": wordHalfDay,
	"reasoning": wordReasoning, "thoughts": wordReasoning, "thinking": wordReasoning,
	"tool": wordTool, "search": wordSearch, "compaction": wordCompaction,
	"audio": wordAudio, "image": wordImage, "video": wordVideo,
	"text": wordFree, "accepted": wordFree, "rejected": wordFree, "prediction": wordFree,
	"fetch": wordFree, "uncached": wordFree, "cost": wordFree, "time": wordFree,
	"latency": wordFree, "duration": wordFree, "per": wordFree, "context": wordFree,
	"token": 0, "tokens": 0, "count": 0, "details": 0, "content": 0, "ephemeral": 0,
	"ttl": 0, "server": 0, "use": 0, "web": 0, "requests": 0,
}

// wordsOf splits a name at its dots and underscores, and before its capitals and numbers.
func wordsOf(name string) (all words) {
	start := 0
	for i := 0; i <= len(name); i++ {
		separator := i == len(name) || name[i] == '.' || name[i] == '_'
		if !separator && (i == start || name[i] >= 'a' || name[i-1] < 'a') {
			continue
		}
		if word, known := wordsByName[strings.ToLower(name[start:i])]; known {
			all |= word
		} else {
			all |= wordUnknown
		}
		start = i
		if separator {
			start++
		}
	}
	return all
}

// modalityOf returns the count in m that a word stands for, or nil.
func modalityOf(m *wire.Media, w words) *int64 {
	switch w {
	case wordAudio:
		return &m.Audio
	case wordImage:
		return &m.Image
	case wordVideo:
		return &m.Video
	}
	return nil
}

// counts is usage as a span or a provider states it, before it is known which
// count includes which.
type counts struct {
	input, output, total, uncached, toolInput, reasoning int64
	read, written, writtenShort, written1h, written12h   int64
	searches, compactionInput, compactionOutput          int64
	mediaIn, mediaRead, mediaOut                         wire.Media

	// given has the words of all counts that were given, including those given as zero.
	given words
}

// field returns the count that a name stands for, or nil.
func (c *counts) field(w words) *int64 {
	if modality := w & (wordAudio | wordImage | wordVideo); modality != 0 {
		if w == modality { // it does not say whether it is input or output
			return nil
		}
		switch c.field(w &^ modality) {
		case &c.input:
			return modalityOf(&c.mediaIn, modality)
		case &c.read:
			return modalityOf(&c.mediaRead, modality)
		case &c.output:
			return modalityOf(&c.mediaOut, modality)
		}
		return nil
	}
	switch w &^ wordInput {
	case 0:
		return &c.input
	case wordOutput:
		return &c.output
	case wordTotal:
		return &c.total
	case wordCache, wordCache | wordRead:
		return &c.read
	case wordCache | wordWrite:
		return &c.written
	case wordCache | wordWrite | wordShort, wordShort:
		return &c.writtenShort
	case wordCache | wordWrite | wordHour, wordHour:
		return &c.written1h
	case wordCache | wordWrite | wordHalfDay:
		return &c.written12h
	case wordCache | wordNot:
		return &c.uncached
	case wordReasoning, wordReasoning | wordOutput:
		return &c.reasoning
	case wordTool:
		return &c.toolInput
	case wordSearch, wordSearch | wordTool:
		return &c.searches
	case wordCompaction:
		return &c.compactionInput
	case wordCompaction | wordOutput:
		return &c.compactionOutput
	}
	return nil
}

// add records a count. A span may give it under several names, and the greatest value is kept.
func (c *counts) add(w words, n int64) {
	field := c.field(w)
	if field == nil {
		return
	}
	*field = max(*field, n)
	c.written = max(c.written, c.writtenShort+c.written1h+c.written12h)
	c.given |= w
	if field == &c.read {
		c.given |= wordRead
	}
}

func (c *counts) has(w words) bool { return c.given&w != 0 }

func (c *counts) cached() int64 { return c.read + c.written }

func (c *counts) empty() bool { return c.input+c.output+c.total+c.cached() == 0 }

// basis says whether an input count includes the cached tokens.
type basis uint8

const (
	unknownBasis basis = iota
	withCache
	withoutCache
)

// inferBasis returns the basis that the counts themselves prove, or else the
// presumed one. A total that is just input and output proves nothing, as
// libraries add those up themselves.
func (c *counts) inferBasis(presumed basis) basis {
	excess := c.total - c.input - c.output
	switch {
	case c.has(wordNot) && c.input == c.uncached+c.cached():
		return withCache
	case c.cached() == 0:
		return presumed
	case c.cached() > c.input || excess == c.cached() || excess == c.cached()+c.reasoning:
		return withoutCache
	case excess > c.cached() && presumed == unknownBasis: // the rest are cached tokens that the span does not list
		return withoutCache
	}
	return presumed
}

// usage returns counts that do not overlap, and the part of the total that they do not explain.
func (c *counts) usage(b basis, reasoningSeparate bool) (usage spend.Usage, unexplained int64) {
	prompt := c.input
	output := c.output
	if c.total >= c.input+c.toolInput+c.output { // Google's input count excludes what its tools retrieved
		prompt += c.toolInput
	}
	if b == withoutCache {
		prompt += c.cached()
	}
	if reasoningSeparate || c.reasoning > c.output || c.total == prompt+c.output+c.reasoning {
		output += c.reasoning
	}
	if prompt == 0 {
		prompt = max(c.total-output, 0)
	}
	usage = splitInput(prompt, c.read, c.written, output)
	usage.CacheWrite5m = c.written - c.written1h
	usage.CacheWrite1h = c.written1h
	usage.WebSearches = c.searches
	usage.Set(spend.CacheWrite12h, c.written12h)
	wire.SetMedia(&usage, c.mediaIn, c.mediaRead, c.mediaOut)
	return usage, max(c.total-usage.Tokens(), 0)
}
