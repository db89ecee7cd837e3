package otlp

import (
	"cmp"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

// modelName prefers the model that answered. On Bedrock it prefers the requested
// model, since only that id names the region, which affects the price.
func (s *span) modelName() string {
	requested := s.requestedModel
	if _, profile, found := strings.Cut(requested, ":inference-profile/"); found {
		requested = profile
	}
	bedrockID := isBedrockID(requested) || s.onBedrock() && strings.Contains(requested, ".")
	if bedrockID && !strings.HasPrefix(requested, "arn:") {
		return requested
	}
	// OpenInference for JavaScript reports the second part of an id as the model. In a regional id, that is the vendor.
	if s.onBedrock() && !strings.Contains(s.model, "-") && s.response.model != "" {
		return s.response.model
	}
	name := cmp.Or(s.model, s.response.model, s.requestedModel)
	if name == "" && s.role.IsCall() {
		_, name, _ = strings.Cut(s.metadata.genkitName, "/")
	}
	return name
}

func (s *span) onBedrock() bool {
	return s.provider == "aws" || strings.Contains(s.provider, "bedrock")
}

func isBedrockID(model string) bool {
	return strings.Contains(model, "anthropic.") || strings.Contains(model, "amazon.") || strings.HasPrefix(model, "arn:")
}

// readRequestedModel takes the model from the recorded request, if no attribute identifies it.
func (s *span) readRequestedModel() {
	if s.requestedModel != "" || !s.role.IsCall() && s.role != spend.OtherSpan {
		return
	}
	switch {
	case s.onBedrock():
		s.requestedModel = cmp.Or(modelOfRequest(s.parameters), modelOfRequest(s.input))
	case s.model == "" && s.parameters != "":
		s.requestedModel = modelOfRequest(s.parameters)
	}
}

func modelOfRequest(request string) string {
	in := jsonscan.New([]byte(request))
	for m := in.Object(); m.Next(); {
		switch string(m.Key) {
		case "model", "modelId", "model_id":
			return in.Text()
		}
	}
	return ""
}
