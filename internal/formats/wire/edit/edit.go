// Package edit changes requests for the gateway's policies. Each edit replaces
// the bytes that it must and no others, so what it does not know of stays.
package edit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
)

// change puts text in the place of part, which is a slice of the body.
type change struct{ part, text []byte }

// apply returns the body with its changes. One that lies within another is moot.
func apply(body []byte, changes []change) []byte {
	if len(changes) == 0 {
		return body
	}
	slices.SortFunc(changes, func(a, b change) int {
		return cmp.Or(offset(body, a.part)-offset(body, b.part), len(b.part)-len(a.part))
	})
	edited := make([]byte, 0, len(body))
	done := 0
	for _, c := range changes {
		if at := offset(body, c.part); at >= done {
			edited = append(append(edited, body[done:at]...), c.text...)
			done = at + len(c.part)
		}
	}
	return append(edited, body[done:]...)
}

func offset(whole, part []byte) int { return cap(whole) - cap(part) }

// quote returns text as a JSON string.
func quote(text string) []byte {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return bytes.TrimSuffix(quoted.Bytes(), []byte("\n"))
}

// Converses reports whether a request is one that another model could answer.
func Converses(request *wire.Request) bool {
	return slices.Contains([]wire.Endpoint{wire.Messages, wire.Chat, wire.Responses, wire.Converse, wire.Generate}, request.Endpoint)
}

// Suits reports whether a model takes the body that a route has. On Bedrock's
// InvokeModel each maker's models have a form of their own.
func Suits(route wire.Route, model string) bool {
	return route.Endpoint != wire.Invoke || strings.Contains(model, "anthropic.") || strings.HasPrefix(model, "arn:")
}

// Model returns the escaped path and the body that ask another model.
func Model(route wire.Route, path string, body []byte, model string) (string, []byte) {
	escaped := strings.ReplaceAll(url.PathEscape(model), ":", "%3A")
	switch route.Endpoint {
	case wire.Converse, wire.Invoke:
		return "/model/" + escaped + path[strings.LastIndexByte(path, '/'):], body
	case wire.Generate:
		before, _, _ := strings.Cut(path, "/models/")
		if route.Stream {
			return before + "/models/" + escaped + ":streamGenerateContent", body
		}
		return before + "/models/" + escaped + ":generateContent", body
	}
	if route.Model != "" {
		path = withModel(path, url.PathEscape(model), route.Stream)
	}
	s := jsonscan.New(body)
	for o := s.Object(); o.Next(); {
		if string(jsonscan.Unescape(o.Key)) == "model" {
			return path, apply(body, []change{{s.Raw(), quote(model)}})
		}
	}
	return path, body
}

// withModel returns a path of Azure's or of Claude on Vertex AI that names another model.
func withModel(path, escaped string, stream bool) string {
	if before, after, isAzure := strings.Cut(path, "/deployments/"); isAzure {
		_, rest, _ := strings.Cut(after, "/")
		return before + "/deployments/" + escaped + "/" + rest
	}
	before, _, _ := strings.Cut(path, "/models/")
	if stream {
		return before + "/models/" + escaped + ":streamRawPredict"
	}
	return before + "/models/" + escaped + ":rawPredict"
}
