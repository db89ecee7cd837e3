package otlp

import (
	"cmp"
	"encoding/json"

	"github.com/gasto-dev/gasto/internal/formats/digest"
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

// toolShape returns the use and the result that a tool's span stands for.
func (s *span) toolShape(sighting *spend.Sighting) spend.Shape {
	arguments, result := s.input, s.output
	for _, event := range s.Events().All() { // Strands records them as events
		if content, found := event.Attributes().Get("content"); found && event.Name() == "gen_ai.tool.message" {
			arguments = cmp.Or(arguments, content.Str())
		}
		if message, found := event.Attributes().Get("message"); found && event.Name() == "gen_ai.choice" {
			result = cmp.Or(result, message.Str())
		}
	}

	key := []byte(sighting.Key)
	name := safeName(cmp.Or(s.tool, s.ownName(), "tool"))
	use := spend.ToolUse{ID: digest.ID(key), Name: name, At: sighting.Start()}
	if arguments == "" || arguments == "{}" && result == "{}" {
		// Uses whose arguments were not recorded must not pass for repeats of each other.
		use.Arguments.Hash = digest.Text(key).Hash
	} else {
		use.Arguments, use.Waits = digest.Arguments(asJSON(arguments))
	}
	use.Waits = use.Waits || digest.WaitingTool(name)

	input := spend.Input{Author: spend.Tool, At: sighting.At, Use: use.ID, Failed: sighting.Failed}
	if result != "" {
		input.Text = digest.Result(unwrapped(asJSON(result)))
	}
	return spend.Shape{Uses: []spend.ToolUse{use}, Inputs: []spend.Input{input}}
}

// asJSON returns a scanner of text that is JSON, and of any other text as a string.
func asJSON(text string) *jsonscan.Scanner {
	data := []byte(text)
	if !json.Valid(data) {
		data, _ = json.Marshal(text) // a string has no way to fail
	}
	return jsonscan.New(data)
}

// unwrapped moves to the content of LangChain's tool message, whose other
// members differ each time. Any other result stays whole.
func unwrapped(result *jsonscan.Scanner) *jsonscan.Scanner {
	for _, path := range [][]string{{"output", "kwargs", "content"}, {"kwargs", "content"}, {"data", "content"}} {
		in, found := *result, true
		for _, key := range path {
			found = found && in.Peek() == jsonscan.Object
			if found {
				members := in.Object()
				found = members.Find(key)
			}
		}
		if found {
			return &in
		}
	}
	return result
}
