package edit

import (
	"bytes"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
)

// history is a request's conversation. Its bytes are all slices of the body.
type history struct {
	// system has the system prompt's texts, as JSON strings.
	system   [][]byte
	messages []message
	// startup is the size of the system prompt and the tools, and startupMarked
	// says that they have a cache mark of their own.
	startup       int64
	startupMarked bool
}

type role uint8

const (
	user role = iota
	assistant
	// standing messages, such as the system's, belong to no turn and are never dropped.
	standing
)

type message struct {
	raw  []byte
	role role
	// texts are JSON strings.
	texts   [][]byte
	results []result
	// answers says that it has a tool's result, and asks that it calls a tool.
	answers, asks bool
	// anchors says that it stands for what came before it, or for something
	// stored, so that nothing up to here can be cut.
	anchors bool
}

// result is a tool's result that can be changed.
type result struct {
	raw []byte
	// form is the JSON that takes its place, with %s for a string.
	form string
}

// field returns a member of an object, or nil.
func field(object []byte, names ...string) (value []byte) {
	members(object, func(key string, raw []byte) {
		for _, name := range names {
			if key == name && string(raw) != "null" {
				value = raw
			}
		}
	})
	return value
}

func members(object []byte, visit func(key string, raw []byte)) {
	s := jsonscan.New(object)
	for o := s.Object(); o.Next(); {
		visit(string(jsonscan.Unescape(o.Key)), s.Raw())
	}
}

// elements returns those of an array. Any other value stands for a list of one.
func elements(list []byte) (all [][]byte) {
	s := jsonscan.New(list)
	if len(list) > 0 && s.Peek() != jsonscan.Array {
		return [][]byte{list}
	}
	for a := s.Array(); a.Next(); {
		all = append(all, s.Raw())
	}
	return all
}

func isString(raw []byte) bool { return len(raw) > 0 && raw[0] == '"' }

func text(raw []byte) string { return jsonscan.New(raw).Text() }

// readHistory walks a body that its format has accepted. The formats' keys do
// not clash, so one reading serves them all.
func readHistory(endpoint wire.Endpoint, body []byte) (h history) {
	members(body, func(key string, raw []byte) {
		switch key {
		case "system", "instructions", "systemInstruction", "system_instruction":
			var prompt message
			prompt.content(raw)
			if raw[0] == '{' {
				prompt.content(field(raw, "parts"))
			}
			h.system = append(h.system, prompt.texts...)
			fallthrough
		case "tools", "toolConfig":
			h.startup += int64(len(raw))
			h.startupMarked = h.startupMarked || marked(raw)
		case "messages", "input", "contents":
			for _, item := range elements(raw) {
				h.messages = append(h.messages, readMessage(endpoint, item))
			}
		}
	})
	return h
}

func marked(raw []byte) bool {
	return bytes.Contains(raw, []byte(`"cache_control"`)) || bytes.Contains(raw, []byte(`"cachePoint"`))
}

func readMessage(endpoint wire.Endpoint, raw []byte) message {
	m := message{raw: raw}
	var kind, who string
	var content, output []byte
	members(raw, func(key string, value []byte) {
		switch key {
		case "type":
			kind = text(value)
		case "role":
			who = text(value)
		case "content", "parts":
			content = value
		case "output":
			output = value
		case "tool_calls", "function_call":
			m.asks = m.asks || wire.Given(jsonscan.New(value))
		}
	})
	switch {
	case endpoint == wire.Chat && (who == "tool" || who == "function"): // under these roles Gemini has parts, as under any other
		m.result(content, "%s")
		return m
	case kind == "function_call_output" || kind == "custom_tool_call_output":
		m.result(output, "%s")
	case kind == "reasoning" || who == "assistant" || who == "model":
		m.role = assistant
	case bytes.HasSuffix([]byte(kind), []byte("_call")):
		m.role, m.asks = assistant, true
	case bytes.HasSuffix([]byte(kind), []byte("_output")):
		m.answers = true
	case who == "system" || who == "developer":
		// Anthropic takes one only right after a user's message, so there it goes with that.
		if endpoint != wire.Messages {
			m.role = standing
		}
	case who == "" && endpoint == wire.Responses && !isString(raw):
		m.role = standing
		m.anchors = kind != "additional_tools"
	}
	m.content(content)
	return m
}

// content reads a string, or a list of blocks or parts.
func (m *message) content(raw []byte) {
	for _, block := range elements(raw) {
		if isString(block) {
			m.texts = append(m.texts, block)
		}
		var kind string
		var inner []byte
		members(block, func(key string, value []byte) {
			switch key {
			case "type":
				kind = text(value)
			case "content":
				inner = value
			case "text":
				if isString(value) {
					m.texts = append(m.texts, value)
				}
			case "toolUse", "functionCall", "function_call":
				m.asks = true
			case "toolResult":
				m.result(field(value, "content"), `[{"text":%s}]`)
			case "functionResponse", "function_response":
				m.result(field(value, "response"), `{"output":%s}`)
			}
		})
		switch kind {
		case "tool_use":
			m.asks = true
		case "tool_result":
			m.result(inner, "%s")
		case "compaction":
			m.anchors = true
		}
	}
}

// result notes a result. One that loads tools must stay, as later calls name them.
func (m *message) result(raw []byte, form string) {
	m.answers = true
	if len(raw) > 0 && !bytes.Contains(raw, []byte(`"tool_reference"`)) {
		m.results = append(m.results, result{raw, form})
	}
}
