package bedrock

import (
	"github.com/gasto-dev/gasto/internal/formats/jsonscan"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/spend"
)

// tokensPerTextUnit is about how many tokens make a guardrail's unit of 1,000 characters.
const tokensPerTextUnit = 250

// guardrail is what a reply shows of a guardrail's work, which is billed separately.
type guardrail struct {
	applied, intervened bool
	// traced says that the reply included a trace with the billed units.
	traced  bool
	units   spend.Usage
	service spend.Service
}

// decodeTrace finds the usage of each assessment. Converse and InvokeModel nest
// them in different ways, under the guardrails' ids.
func (g *guardrail) decodeTrace(s *jsonscan.Scanner) {
	g.applied = true
	if s.Peek() == jsonscan.Array {
		for list := s.Array(); list.Next(); {
			g.decodeTrace(s)
		}
		return
	}
	for o := s.Object(); o.Next(); {
		if string(o.Key) != "invocationMetrics" {
			g.decodeTrace(s)
			continue
		}
		for metrics := s.Object(); metrics.Find("usage"); {
			g.decodeUnits(s)
		}
	}
}

var guardrailUnits = map[string]spend.Unit{
	"contentPolicyUnits":              spend.GuardrailContent,
	"topicPolicyUnits":                spend.GuardrailTopics,
	"sensitiveInformationPolicyUnits": spend.GuardrailSensitive,
	"contextualGroundingPolicyUnits":  spend.GuardrailGrounding,
	"automatedReasoningPolicyUnits":   spend.GuardrailReasoning,
	"contentPolicyImageUnits":         spend.GuardrailImages,
}

func (g *guardrail) decodeUnits(s *jsonscan.Scanner) {
	var counts [spend.UnitCount]int64
	var reasoningPolicies int64
	for o := s.Object(); o.Next(); {
		g.traced = true
		unit, billed := guardrailUnits[string(o.Key)]
		switch {
		case billed:
			counts[unit] = wire.ReadCount(s)
		case string(o.Key) == "automatedReasoningPolicies":
			reasoningPolicies = wire.ReadCount(s)
		case string(o.Key) == "wordPolicyUnits", string(o.Key) == "sensitiveInformationPolicyFreeUnits":
		default:
			wire.NoteUnknownField(&g.service, "guardrail", o.Key, s)
		}
	}
	// Each policy of automated reasoning is billed for all the text.
	counts[spend.GuardrailReasoning] = min(counts[spend.GuardrailReasoning]*max(reasoningPolicies, 1), spend.MaxCallCount)
	g.units.Detail = g.units.Detail.Plus(spend.DetailOf(&counts))
}

// addTo adds the guardrail's fees to a result. Without a trace they are an
// estimate: one content policy, over the prompt and the answer.
func (g *guardrail) addTo(result *wire.Result, expectedPrompt int64) {
	result.Service = result.Service.Or(g.service)
	switch {
	case g.traced:
		result.Usage = result.Usage.Plus(g.units)
	case g.applied:
		units := func(tokens int64) int64 { return (tokens + tokensPerTextUnit - 1) / tokensPerTextUnit }
		prompt := result.Usage.Prompt()
		if prompt == 0 {
			prompt = expectedPrompt
		}
		result.Usage.Set(spend.GuardrailContent, units(prompt)+units(result.Usage.Output))
		result.Service.NoteUnknown("guardrail without a trace")
	}
}
