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
	// startup is the size of the system prompt and the tools. startupCached says
	// that they have their own cache breakpoint.
	startup       int64
	startupCached bool
}

type role uint8

const (
	user role = iota
	assistant
	// pinned messages, such as system messages, belong to no turn and are never dropped.
	pinned
)

type message struct {
	raw  []byte
	role role
	// texts are JSON strings.
	texts   [][]byte
	results []toolResult
	// hasResult says that the message holds a tool's result.
	hasResult bool
	// callsTool says that the message calls a tool.
	callsTool bool
	// isBoundary says that the message summarises earlier ones or refers to stored
	// content, so that nothing up to here may be trimmed.
	isBoundary bool
}

// toolResult is a tool's result that can be changed.
type toolResult struct {
	raw []byte
	// maskFormat is the JSON that replaces the result when it is masked, with %s for a string.
	maskFormat string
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

// elements returns the elements of an array. Any other value is treated as a list of one.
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

// readHistory parses a body that its format has already accepted. The formats'
// keys do not clash, so one parser handles them all.
func readHistory(endpoint wire.Endpoint, body []byte) (h history) {
	members(body, func(key string, raw []byte) {
		switch key {
		case "system", "instructions", "systemInstruction", "system_instruction":
			var prompt message
			prompt.addContent(raw)
			if raw[0] == '{' {
				prompt.addContent(field(raw, "parts"))
			}
			h.system = append(h.system, prompt.texts...)
			fallthrough
		case "tools", "toolConfig":
			h.startup += int64(len(raw))
			h.startupCached = h.startupCached || hasCacheBreakpoint(raw)
		case "messages", "input", "contents":
			for _, item := range elements(raw) {
				h.messages = append(h.messages, readMessage(endpoint, item))
			}
		}
	})
	return h
}

func hasCacheBreakpoint(raw []byte) bool {
	return bytes.Contains(raw, []byte(`"cache_control"`)) || bytes.Contains(raw, []byte(`"cachePoint"`))
}

func readMessage(endpoint wire.Endpoint, raw []byte) message {
	m := message{raw: raw}
	var kind, author string
	var content, output []byte
	members(raw, func(key string, value []byte) {
		switch key {
		case "type":
			kind = text(value)
		case "role":
			author = text(value)
		case "content", "parts":
			content = value
		case "output":
			output = value
		case "tool_calls", "function_call":
			m.callsTool = m.callsTool || wire.NonEmpty(jsonscan.New(value))
		}
	})
	switch {
	case endpoint == wire.Chat && (author == "tool" || author == "function"):
		// Gemini uses these roles too, but with ordinary parts.
		m.addResult(content, "%s")
		return m
	case kind == "function_call_output" || kind == "custom_tool_call_output":
		m.addResult(output, "%s")
	case kind == "reasoning" || author == "assistant" || author == "model":
		m.role = assistant
	case bytes.HasSuffix([]byte(kind), []byte("_call")):
		m.role = assistant
		m.callsTool = true
	case bytes.HasSuffix([]byte(kind), []byte("_output")):
		m.hasResult = true
	case author == "system" || author == "developer":
		// Anthropic accepts one only right after a user message, so there it is part of that turn.
		if endpoint != wire.Messages {
			m.role = pinned
		}
	case author == "" && endpoint == wire.Responses && !isString(raw):
		m.role = pinned
		m.isBoundary = kind != "additional_tools"
	}
	m.addContent(content)
	return m
}

// addContent reads a string, or a list of blocks or parts.
func (m *message) addContent(raw []byte) {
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
				m.callsTool = true
			case "toolResult":
				m.addResult(field(value, "content"), `[{"text":%s}]`)
			case "functionResponse", "function_response":
				m.addResult(field(value, "response"), `{"output":%s}`)
			}
		})
		switch kind {
		case "tool_use":
			m.callsTool = true
		case "tool_result":
			m.addResult(inner, "%s")
		case "compaction":
			m.isBoundary = true
		}
	}
}

// addResult records a tool's result. One that loads tools is never edited, as later calls name those tools.
func (m *message) addResult(raw []byte, form string) {
	m.hasResult = true
	if len(raw) > 0 && !bytes.Contains(raw, []byte(`"tool_reference"`)) {
		m.results = append(m.results, toolResult{raw, form})
	}
}
