// Package answertext extracts a model's answer from a reply in any format, so
// that a shadow call's answer can be compared with the original. The text is never stored.
package answertext

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/bedrock"
)

// Answer is a model's text and tool calls, without its reasoning.
type Answer struct {
	text  []byte
	calls []toolCall
}

type toolCall struct {
	name      string
	arguments []byte
}

// Read decodes the whole body of a successful reply, streamed or not.
func Read(header http.Header, body []byte) *Answer {
	a := &Answer{}
	wire.NewAnswer(&wire.Request{}, http.StatusOK, header, a, bedrock.FramingOf(header)).Feed(body)
	return a
}

// Decode implements wire.Decoder. The formats' keys do not clash, so one
// decoder handles them all.
func (a *Answer) Decode(s *jsonscan.Scanner, _ *wire.Answer) {
	v := gjson.ParseBytes(s.Raw())
	for _, path := range [...]string{
		"content", "content_block", "start", // Anthropic's and Bedrock's blocks
		"output.message.content", "candidates.0.content.parts", "choices.0.message", "choices.0.delta",
	} {
		a.addBlocks(v.Get(path))
	}
	if delta := v.Get("delta"); delta.IsObject() {
		a.addBlock(delta)
	}
	if v.Get("type").Str == "response.output_item.done" {
		a.addBlock(v.Get("item"))
	} else if output := v.Get("output"); output.IsArray() {
		a.addBlocks(output)
	}
}

func (a *Answer) addBlocks(list gjson.Result) {
	for _, block := range list.Array() {
		a.addBlock(block)
	}
}

func (a *Answer) addBlock(b gjson.Result) {
	switch {
	case b.Type == gjson.String:
		a.text = append(a.text, b.Str...)
		return
	case b.Get("type").Str == "reasoning" || b.Get("thought").Bool():
		return
	}
	a.text = append(a.text, b.Get("text").Str...)
	for _, path := range [...]string{"content", "tool_calls.#.function", "toolUse", "functionCall"} {
		a.addBlocks(b.Get(path))
	}
	if name := b.Get("name").Str; name != "" {
		a.calls = append(a.calls, toolCall{name: name})
	}
	for _, key := range [...]string{"input", "args", "arguments", "partial_json"} {
		if piece := b.Get(key); len(a.calls) > 0 && piece.Raw != "{}" {
			last := &a.calls[len(a.calls)-1]
			last.arguments = append(last.arguments, piece.String()...)
		}
	}
}

// Label returns the answer's JSON object if it has one. Otherwise it returns the
// text in lower case, without surrounding spaces and punctuation, and false if that is empty.
func (a *Answer) Label() (any, bool) {
	if value, isJSON := parseJSON(a.object()); isJSON {
		return value, true
	}
	text := strings.Join(strings.Fields(strings.ToLower(string(a.text))), " ")
	label := strings.Trim(text, " \"'`*.!“”")
	return label, label != ""
}

// Fields returns the values at some paths in the answer's JSON object, or else
// in its first tool call's arguments. It reports false if it has none of them.
func (a *Answer) Fields(paths []string) (any, bool) {
	objects := [][]byte{a.object()}
	if len(a.calls) > 0 {
		objects = append(objects, a.calls[0].arguments)
	}
	for _, object := range objects {
		values := map[string]any{}
		for _, path := range paths {
			if value, found := parseJSON([]byte(gjson.GetBytes(object, path).Raw)); found {
				values[path] = value
			}
		}
		if len(values) > 0 {
			return values, true
		}
	}
	return nil, false
}

// Tools returns the tool calls with their arguments. An empty list is a valid answer.
func (a *Answer) Tools() any {
	var calls []any
	for _, u := range a.calls {
		arguments, isJSON := parseJSON(u.arguments)
		if !isJSON {
			arguments = string(u.arguments)
		}
		calls = append(calls, u.name, arguments)
	}
	return calls
}

// Same reports whether two results of Label, Fields or Tools are equal.
func Same(a, b any) bool { return reflect.DeepEqual(a, b) }

// object returns the text from the first opening brace to the last closing one.
// Models often wrap JSON in a code fence or a sentence.
func (a *Answer) object() []byte {
	text := string(a.text)
	from := strings.IndexByte(text, '{')
	to := strings.LastIndexByte(text, '}')
	if from < 0 || to < from {
		return nil
	}
	return a.text[from : to+1]
}

// parseJSON parses JSON into a value in which key order and spacing do not matter.
// Large whole numbers stay exact, as two long ids may round to the same float.
func parseJSON(text []byte) (value any, ok bool) {
	if !json.Valid(text) {
		return nil, false
	}
	return canonical(gjson.ParseBytes(text)), true
}

func canonical(v gjson.Result) any {
	const exact = 1 << 53
	switch {
	case v.IsObject() || v.IsArray():
		members := map[string]any{"": v.IsArray()}
		v.ForEach(func(key, member gjson.Result) bool {
			members["."+key.String()] = canonical(member)
			return true
		})
		return members
	case v.Type == gjson.Number && (v.Num >= exact || v.Num <= -exact):
		return json.Number(v.Raw)
	}
	return v.Value()
}
