package main

import (
	"fmt"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

// itemAgent works through items in one conversation, and resends all of it each time.
type itemAgent struct {
	// OpenAI caches automatically. Anthropic caches only if the agent marks its prompts.
	openAI, tools, cached bool
}

// The agent's work, and the sizes of its texts in tokens.
const (
	items = 200

	systemTokens, itemTokens, answerTokens = 1200, 400, 100
)

func (s *session) contextSavings() error {
	for _, agent := range []itemAgent{
		{}, {tools: true}, {cached: true}, {tools: true, cached: true},
		{openAI: true, cached: true}, {openAI: true, tools: true, cached: true},
	} {
		var measured struct {
			Saving spend.Money `json:"saving_usd"`
		}
		before, after, err := s.try(trial{
			name:     agent.String(),
			policies: "[[policy]]\nmask_results_after = 10\nkeep_messages = 20\n",
			script:   agent.script,
			work:     agent.work,
			inspect:  func(g *gastoServer) error { return s.gastoJSON(g.home, &measured, "savings") },
		})
		if err != nil {
			return err
		}
		saved := before - after
		atMost(s, "  savings' error, "+agent.String(), max(measured.Saving-saved, saved-measured.Saving), saved, 0.1)
		bound := 0.33
		if agent.cached {
			bound = 1
		}
		atMost(s, fmt.Sprintf("%d items, %s", items, agent), after, before, bound)
	}
	return nil
}

func (a itemAgent) String() string {
	name := map[bool]string{false: "no tools", true: "tools"}[a.tools]
	switch {
	case a.openAI:
		return name + ", automatic cache"
	case a.cached:
		return name + ", marked cache"
	}
	return name + ", no cache"
}

func (a itemAgent) script(call *scripted.Call, _ bool) scripted.Script {
	if a.tools {
		use := scripted.Use{Name: "fetch", Arguments: fmt.Sprintf(`{"item":%d}`, call.Number)}
		return scripted.Script{Text: "Next.", Uses: []scripted.Use{use}}
	}
	return scripted.Script{Text: filler(call.Number, answerTokens)}
}

// turn returns the answer to one call, and the message with the next item.
func (a itemAgent) turn(n int) string {
	switch item := filler(n, itemTokens); {
	case !a.tools:
		return fmt.Sprintf(`{"role":"assistant","content":%q},{"role":"user","content":%q}`, filler(n, answerTokens), item)
	case a.openAI:
		return fmt.Sprintf(`{"role":"assistant","content":"Next.","tool_calls":[{"id":"use_%d_0","type":"function",`+
			`"function":{"name":"fetch","arguments":"{\"item\":%[1]d}"}}]},`+
			`{"role":"tool","tool_call_id":"use_%[1]d_0","content":%q}`, n, item)
	default:
		return fmt.Sprintf(`{"role":"assistant","content":[{"type":"text","text":"Next."},{"type":"tool_use",`+
			`"id":"use_%d_0","name":"fetch","input":{"item":%[1]d}}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"use_%[1]d_0","content":%q}]}`, n, item)
	}
}

func (a itemAgent) work(g *gastoServer) error {
	system := filler(0, systemTokens)
	mark := ""
	if a.cached {
		mark = `,"cache_control":{"type":"ephemeral"}`
	}
	path := "/anthropic/v1/messages"
	var body strings.Builder
	if a.openAI {
		path = "/openai/v1/chat/completions"
		fmt.Fprintf(&body, `{"model":"gpt-5","max_tokens":1000,"messages":[{"role":"system","content":%q},`, system)
	} else {
		fmt.Fprintf(&body, `{"model":%q,"max_tokens":1000%s,"system":[{"type":"text","text":%q%[2]s}],"messages":[`,
			middleModel, mark, system)
	}
	body.WriteString(`{"role":"user","content":"Work through the items."}`)
	for n := 1; n <= items; n++ {
		if err := g.post(path, body.String()+"]}", "Gasto-Run", "items"); err != nil {
			return err
		}
		body.WriteString("," + a.turn(n))
	}
	return nil
}
