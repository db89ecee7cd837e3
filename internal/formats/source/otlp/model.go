package otlp

import (
	"cmp"
	"strings"

	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/spend"
)

// modelName prefers the model that answered. On Bedrock only the one that was
// asked for has the region, which prices it.
func (s *span) modelName() string {
	asked := s.askedModel
	if _, profile, found := strings.Cut(asked, ":inference-profile/"); found {
		asked = profile
	}
	if !strings.HasPrefix(asked, "arn:") && (isBedrockID(asked) || s.onBedrock() && strings.Contains(asked, ".")) {
		return asked
	}
	// OpenInference in JavaScript takes the second part of an id for the model, which in a regional id is its maker.
	if s.onBedrock() && !strings.Contains(s.model, "-") && s.answer.model != "" {
		return s.answer.model
	}
	name := cmp.Or(s.model, s.answer.model, s.askedModel)
	if name == "" && s.role.IsCall() {
		_, name, _ = strings.Cut(s.declared.genkitName, "/")
	}
	return name
}

func (s *span) onBedrock() bool {
	return s.provider == "aws" || strings.Contains(s.provider, "bedrock")
}

func isBedrockID(model string) bool {
	return strings.Contains(model, "anthropic.") || strings.Contains(model, "amazon.") || strings.HasPrefix(model, "arn:")
}

// readRequestedModel looks in a recorded request, where no attribute says enough of the model.
func (s *span) readRequestedModel() {
	if s.askedModel != "" || !s.role.IsCall() && s.role != spend.OtherSpan {
		return
	}
	switch {
	case s.onBedrock():
		s.askedModel = cmp.Or(modelOfRequest(s.parameters), modelOfRequest(s.input))
	case s.model == "" && s.parameters != "":
		s.askedModel = modelOfRequest(s.parameters)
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
