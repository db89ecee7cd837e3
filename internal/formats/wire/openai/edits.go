package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	defaultEditModel = "gpt-image-1.5"
	// An input image has up to about 8,000 tokens, at up to twice the price of text tokens.
	usualEditedTokens = 1_500
	maxEditedTokens   = 16_000
)

// imageEdit holds what an edit's price depends on. It marshals to an image generation request.
type imageEdit struct {
	Model  string `json:"model"`
	Prompt string `json:"prompt"`
	N      int64  `json:"n"`
	Stream bool   `json:"stream"`

	inputs, frames int64
}

// readImageEdit sizes an edit like the generation of the same images, plus the input images.
func readImageEdit(route wire.Route, header http.Header, body []byte) (wire.Request, error) {
	f, err := readForm(header, body)
	if errors.Is(err, errNoForm) {
		f, err = editAsForm(body)
	}
	if err != nil {
		return wire.Request{}, err
	}
	edit := imageEdit{
		Model:  cmp.Or(f.value("model"), defaultEditModel),
		Prompt: f.value("prompt"),
		Stream: f.value("stream") == "true",
	}
	for name, count := range map[string]*int64{"n": &edit.N, "frame_count": &edit.frames} {
		*count, err = strconv.ParseInt(cmp.Or(f.value(name), "1"), 10, 16)
		if err != nil {
			return wire.Request{}, fmt.Errorf("%q must be a small whole number", name)
		}
	}
	for name, parts := range f {
		if strings.HasPrefix(name, "image") || name == "mask" || name == "markup" {
			edit.inputs += int64(len(parts))
		}
	}

	generation, _ := json.Marshal(edit) // strings and numbers cannot fail
	route.Endpoint = wire.Images
	request, err := readRequest(route, header, generation)
	request.Body = body
	request.ExpectedPrompt += edit.inputs * usualEditedTokens
	request.WorstPrompt += edit.inputs * maxEditedTokens
	request.MaxOutput = min(request.MaxOutput*max(edit.frames, 1), spend.MaxCallCount)
	return request, err
}

// editAsForm converts a JSON edit request, which refers to its images by id or URL, to a form.
func editAsForm(body []byte) (form, error) {
	images, err := wire.MemberList(body, "images")
	if err != nil {
		return nil, fmt.Errorf("the request's body cannot be read: %w", err)
	}
	f := form{"image": images}
	for _, name := range [...]string{"model", "prompt"} {
		f[name] = [][]byte{[]byte(wire.MemberText(body, name))}
	}
	for _, name := range [...]string{"n", "frame_count", "stream", "mask"} {
		if value, _ := wire.Member(body, name); !wire.Empty(value) { // MemberList has checked the JSON
			f[name] = [][]byte{value}
		}
	}
	return f, nil
}
