// Package answertext reads what a model answered, in any format, so that two answers
// can be compared. Nothing here outlives the comparison.
package answertext

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/bedrock"
)

// Answer is a model's text and tool calls, without its reasoning.
type Answer struct {
	text []byte
	uses []use
}

type use struct {
	name      string
	arguments []byte
}

// Read decodes the whole body of a good reply, streamed or not.
func Read(header http.Header, body []byte) *Answer {
	a := &Answer{}
	wire.NewAnswer(&wire.Request{}, http.StatusOK, header, a, bedrock.FramingOf(header)).Feed(body)
	return a
}

// Decode implements wire.Decoder. The formats' keys do not clash, so one
// reading serves them all.
func (a *Answer) Decode(s *jsonscan.Scanner, _ *wire.Answer) {
	v := gjson.ParseBytes(s.Raw())
	for _, path := range [...]string{
		"content", "content_block", "start", // Anthropic's and Bedrock's blocks
		"output.message.content", "candidates.0.content.parts", "choices.0.message", "choices.0.delta",
	} {
		a.blocks(v.Get(path))
	}
	if delta := v.Get("delta"); delta.IsObject() {
		a.block(delta)
	}
	if v.Get("type").Str == "response.output_item.done" {
		a.block(v.Get("item"))
	} else if output := v.Get("output"); output.IsArray() {
		a.blocks(output)
	}
}

func (a *Answer) blocks(list gjson.Result) {
	for _, block := range list.Array() {
		a.block(block)
	}
}

func (a *Answer) block(b gjson.Result) {
	switch kind := b.Get("type").Str; {
	case b.Type == gjson.String:
		a.text = append(a.text, b.Str...)
		return
	case kind == "reasoning" || b.Get("thought").Bool():
		return
	}
	a.text = append(a.text, b.Get("text").Str...)
	for _, path := range [...]string{"content", "tool_calls.#.function", "toolUse", "functionCall"} {
		a.blocks(b.Get(path))
	}
	if name := b.Get("name").Str; name != "" {
		a.uses = append(a.uses, use{name: name})
	}
	for _, key := range [...]string{"input", "args", "arguments", "partial_json"} {
		if piece := b.Get(key); len(a.uses) > 0 && piece.Raw != "{}" {
			last := &a.uses[len(a.uses)-1]
			last.arguments = append(last.arguments, piece.String()...)
		}
	}
}

// Label returns the text without its case, and the spaces and marks around it.
// It reports false if there is no text.
func (a *Answer) Label() (any, bool) {
	text := strings.Join(strings.Fields(strings.ToLower(string(a.text))), " ")
	label := strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`*.!“”", r) })
	if value, isJSON := decoded(a.object()); isJSON {
		return value, true
	}
	return label, label != ""
}

// Fields returns the values at some paths in the answer's JSON object, or else
// in its first tool call's arguments. It reports false if it has none of them.
func (a *Answer) Fields(paths []string) (any, bool) {
	objects := [][]byte{a.object()}
	if len(a.uses) > 0 {
		objects = append(objects, a.uses[0].arguments)
	}
	for _, object := range objects {
		values := map[string]any{}
		for _, path := range paths {
			if value, found := decoded([]byte(gjson.GetBytes(object, path).Raw)); found {
				values[path] = value
			}
		}
		if len(values) > 0 {
			return values, true
		}
	}
	return nil, false
}

// Tools returns the tool calls with their arguments. Using none is an answer too.
func (a *Answer) Tools() any {
	var calls []any
	for _, u := range a.uses {
		arguments, isJSON := decoded(u.arguments)
		if !isJSON {
			arguments = string(u.arguments)
		}
		calls = append(calls, u.name, arguments)
	}
	return calls
}

// Same reports whether two results of one of those methods agree.
func Same(a, b any) bool { return reflect.DeepEqual(a, b) }

// object returns the text between the outermost braces, which models like to
// wrap in a fence or a sentence.
func (a *Answer) object() []byte {
	text := string(a.text)
	from := strings.IndexByte(text, '{')
	to := strings.LastIndexByte(text, '}')
	if from < 0 || to < from {
		return nil
	}
	return a.text[from : to+1]
}

// decoded reads JSON so that the order of keys and the spacing do not matter.
// Whole numbers stay exact, as two long ids may round to one float.
func decoded(text []byte) (value any, ok bool) {
	if !json.Valid(text) {
		return nil, false
	}
	return plain(gjson.ParseBytes(text)), true
}

func plain(v gjson.Result) any {
	const exact = 1 << 53
	switch {
	case v.IsObject() || v.IsArray():
		members := map[string]any{"": v.IsArray()}
		v.ForEach(func(key, member gjson.Result) bool {
			members["."+key.String()] = plain(member)
			return true
		})
		return members
	case v.Type == gjson.Number && (v.Num >= exact || v.Num <= -exact):
		return json.Number(v.Raw)
	}
	return v.Value()
}
