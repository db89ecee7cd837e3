package openai

import (
	"net/http"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// readCompletion reads a request to the legacy endpoint, which may hold several prompts.
func readCompletion(route wire.Route, header http.Header, body []byte) (wire.Request, error) {
	p, s := wire.NewPrompt(route, body)
	r := reader{Prompt: p, s: s}
	prompts := int64(0)
	for f := wire.ReadFields(s); f.Next(); {
		switch string(f.Key) {
		case "prompt":
			for list := s.Array(); list.Next(); {
				if kind := s.Peek(); kind == jsonscan.String || kind == jsonscan.Array { // a number is one token of a prompt
					prompts++
				}
			}
		case "max_tokens":
			p.LimitOutput()
		case "model", "stream", "stream_options", "n", "best_of", "service_tier":
			r.setting(f.Key)
		}
	}
	p.Choices = min(max(p.Choices, 1)*max(prompts, 1), spend.MaxCallCount)
	request, err := p.Finish(header)
	if err == nil && request.Stream && string(r.includeUsage) != "true" {
		request.Body = r.askForUsage()
		request.HidesUsage = true
	}
	return request, err
}
