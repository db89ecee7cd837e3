package scripted

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
)

// These values are from the providers' documentation.
const (
	bytesPerToken = 4
	minCached     = 1024 // is the shortest prefix that is cached, in tokens
	lookBack      = 20   // is how many blocks before a breakpoint are searched
	cachedStep    = 128  // is the granularity of automatic caching, in tokens
)

// Cache bills requests by their size, and simulates a prompt cache for each model. Anthropic
// and Bedrock cache a prefix at each breakpoint that a request marks, and look for one in the
// blocks before it. OpenAI and Gemini cache every prefix automatically. The zero value is ready to use.
type Cache struct {
	// Now is the clock. If it is nil, time.Now is used.
	Now func() time.Time

	mu      sync.Mutex
	seed    maphash.Seed
	entries map[uint64]entry
}

type entry struct {
	used     time.Time
	lifetime time.Duration
}

// prefix is a prompt up to the end of one of its blocks.
type prefix struct {
	hash   uint64
	tokens int64
	// mark is the lifetime that a breakpoint here asks for, or zero if there is no breakpoint.
	mark time.Duration
}

// Bill returns the usage of a request whose answer has output tokens.
func (c *Cache) Bill(call *Call, output int64) spend.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.seed = maphash.MakeSeed()
		c.entries = map[uint64]entry{}
	}
	now := time.Now()
	if c.Now != nil {
		now = c.Now()
	}
	prefixes := c.prefixes(call)
	usage := spend.Usage{Output: output}
	automatic := call.Format == "openai" || call.Format == "gemini"
	for i, p := range prefixes {
		if automatic {
			prefixes[i].tokens = p.tokens / cachedStep * cachedStep
			prefixes[i].mark = 5 * time.Minute
		}
		for j := i; prefixes[i].mark > 0 && j >= max(i-lookBack, 0); j-- {
			if e, found := c.entries[prefixes[j].hash]; found && now.Sub(e.used) <= e.lifetime {
				usage.CacheRead = max(usage.CacheRead, prefixes[j].tokens)
				c.entries[prefixes[j].hash] = entry{now, e.lifetime}
				break
			}
		}
		usage.Input = p.tokens
	}
	for _, p := range prefixes {
		if p.mark == 0 || p.tokens < minCached {
			continue
		}
		c.entries[p.hash] = entry{now, p.mark}
		switch fresh := max(p.tokens-usage.CacheRead-usage.CacheWrite(), 0); {
		case automatic:
		case p.mark == time.Hour:
			usage.CacheWrite1h += fresh
		default:
			usage.CacheWrite5m += fresh
		}
	}
	usage.Input -= usage.CacheRead + usage.CacheWrite()
	return usage
}

// prefixes splits a prompt into blocks in the providers' order: the tools, the system prompt, and
// then the messages.
func (c *Cache) prefixes(call *Call) (all []prefix) {
	var request map[string]any
	_ = json.Unmarshal(call.Body, &request) // A body that cannot be parsed has no tokens.
	var hash maphash.Hash
	hash.SetSeed(c.seed)
	_, _ = hash.WriteString(call.Model) // it never fails
	var size int64
	mark := func(control any) {
		if settings, given := control.(map[string]any); given && all != nil {
			all[len(all)-1].mark = 5 * time.Minute
			if settings["ttl"] == "1h" {
				all[len(all)-1].mark = time.Hour
			}
		}
	}
	var add func(value any)
	add = func(value any) {
		if text, isText := value.(string); isText {
			value = map[string]any{"type": "text", "text": text}
		}
		block, _ := value.(map[string]any)
		list, _ := value.([]any)
		for _, element := range list {
			add(element)
		}
		control := block["cache_control"]
		point := block["cachePoint"]
		content := block["content"]
		delete(block, "cache_control")
		if block["role"] != nil {
			delete(block, "content")
		}
		if block != nil && point == nil {
			var text bytes.Buffer
			_ = json.NewEncoder(&text).Encode(block) // it was decoded from JSON
			_, _ = hash.Write(text.Bytes())
			size += int64(text.Len())
			all = append(all, prefix{hash: hash.Sum64(), tokens: size / bytesPerToken})
		}
		if block["role"] != nil {
			add(content)
		}
		mark(control)
		mark(point)
	}
	keys := []string{"tools", "toolConfig", "system", "instructions", "systemInstruction", "messages", "input", "contents"}
	for _, key := range keys {
		add(request[key])
	}
	mark(request["cache_control"])
	return all
}
