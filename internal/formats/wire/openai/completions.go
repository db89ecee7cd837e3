package openai

import (
	"net/http"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// readCompletion reads a request to the legacy endpoint, which may hold several prompts.
func readCompletion(route wire.Route, header http.Header, body []byte) (wire.Request, error) {
	b, s := wire.NewRequestBuilder(route, body)
	r := reader{RequestBuilder: b, s: s}
	prompts := int64(0)
	for f := wire.ReadFields(s); f.Next(); {
		switch string(f.Key) {
		case "prompt":
			for list := s.Array(); list.Next(); {
				// A number is not a prompt, but one token of a prompt.
				if kind := s.Peek(); kind == jsonscan.String || kind == jsonscan.Array {
					prompts++
				}
			}
		case "max_tokens":
			b.ReadOutputLimit()
		case "model", "stream", "stream_options", "n", "best_of", "service_tier":
			r.setting(f.Key)
		}
	}
	b.Choices = min(max(b.Choices, 1)*max(prompts, 1), spend.MaxCallCount)
	request, err := b.Finish(header)
	if err == nil {
		r.ensureUsage(&request)
	}
	return request, err
}
