package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
)

func TestARequestThatIsRefusedTrimmedGoesWhole(t *testing.T) {
	t.Parallel()
	whole := strings.Replace(dimeRequest, "}]", `},{"role":"assistant","content":[{"type":"tool_use","id":"u","name":"f","input":{}}]},`+
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"u","content":"[ 1, 2 ]"}]}]`, 1)
	provider := scripted.New(dime)
	g := newPolicyGateway(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == int64(len(whole)) {
			provider.ServeHTTP(w, r)
		} else {
			http.Error(w, fmt.Sprintf(`{"error":{"message":"Invalid citation in %d bytes"}}`, r.ContentLength), http.StatusBadRequest)
		}
	}), "[[policy]]\ncompact_json = true")
	got := g.message(whole)
	wantStatus(t, "the call", got, http.StatusOK)
	wantHeaders(t, got, "Gasto-Policy", "", "Gasto-Attempts", "2")
	wantUSD(t, "the bill", g.total().Cost, 0.10)

	got = g.message(whole + " ")
	wantStatus(t, "the caller's own error", got, http.StatusBadRequest)
	wantText(t, got.body, fmt.Sprint(len(whole)+1, " bytes"))
}

// suggest works as Claude Code does: after each turn, a side call sends the
// conversation again. It ends with a call for a title, which has none of it.
func (g *gatewayServer) suggest(turns int) (title answer) {
	ask := func(tools, messages, class string) answer {
		got := g.message(fmt.Sprintf(`{"model":%q,"max_tokens":99,"cache_control":{"type":"ephemeral"},"tools":[%s],"messages":[%s]}`, opus, tools, messages),
			"X-Claude-Code-Session-Id", "s1", "X-Claude-Code-Request-Class", class)
		wantStatus(g.t, class, got, http.StatusOK)
		return got
	}
	history := `{"role":"user","content":"Begin."}`
	for n := range turns {
		ask(`{"name":"f"}`, history, "main")
		history += `,{"role":"assistant","content":"Done."}`
		if n%12 == 11 {
			ask(`{"name":"f"}`, history+`,{"role":"user","content":"What next?"}`, "auxiliary")
		}
		history += fmt.Sprintf(`,{"role":"user","content":"%d %s"}`, n, strings.Repeat("item", 1000))
	}
	return ask("", `{"role":"user","content":"A title?"}`, "auxiliary")
}

func TestSideCallsThatResendTheConversationShareItsCache(t *testing.T) {
	t.Parallel()
	plain := newPolicyGateway(t, billedBySize(nil), allTiers)
	plain.suggest(48)
	for _, setting := range []string{"keep_messages = 6", `tier = "economy"`} {
		g := newPolicyGateway(t, billedBySize(nil), allTiers+"[[policy]]\n"+setting)
		wantHeaders(t, g.suggest(48), "Gasto-Policy", "")
		if got, was := g.by("purpose")["auxiliary"].Cost, plain.by("purpose")["auxiliary"].Cost; got > was {
			t.Errorf("with %s the side calls cost $%.4f, and without it $%.4f", setting, got, was)
		}
		wantNear(t, "the saving measured with "+setting, g.saving(), plain.total().Cost-g.total().Cost)
		if strings.HasPrefix(setting, "tier") {
			wantNear(t, "the bill foreseen", plain.whatIf("[[policy]]\n"+setting).After, g.total().Cost)
		}
	}
}

func TestSavingsWhereOnlyTheSystemPromptIsCached(t *testing.T) {
	t.Parallel()
	const policies = "[[policy]]\nkeep_messages = 6"
	plain, steered := newPolicyGateway(t, billedBySize(nil), ""), newPolicyGateway(t, billedBySize(nil), policies)
	for _, g := range []*gatewayServer{plain, steered} {
		history := `{"role":"user","content":"Begin."}`
		for n := range 40 {
			wantStatus(t, "a turn", g.message(fmt.Sprintf(`{"model":%q,"max_tokens":99,"system":[{"type":"text","text":%q,"cache_control":{"type":"ephemeral"}}],"messages":[%s]}`,
				opus, strings.Repeat("rule", 1500), history), "Gasto-Run", "talk"), http.StatusOK)
			history += fmt.Sprintf(`,{"role":"assistant","content":"Done."},{"role":"user","content":"%d %s"}`, n, strings.Repeat("item", 1000))
		}
	}
	f := plain.whatIf(policies)
	wantNear(t, "the saving measured", steered.saving(), f.Before-steered.total().Cost)
	wantNear(t, "the bill foreseen", f.After, steered.total().Cost)
}
