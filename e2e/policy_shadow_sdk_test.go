//go:build sdk

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/testsupport/scripted"
	"github.com/gasto-dev/gasto/internal/testsupport/scripted/sdk"
)

func TestShadowReadsEveryFormat(t *testing.T) {
	t.Parallel()
	for _, compare := range []string{`shadow_compare = "tool"`, `shadow_fields = ["order.id"]`} {
		provider := &scripted.Provider{Script: func(call *scripted.Call) scripted.Script {
			arguments := `{"order":{"id":7},"n":1}`
			switch call.Number % 4 {
			case 2:
				arguments = `{"n":1.0, "order":{"id":7}}`
			case 0:
				arguments = `{"order":{"id":8},"n":1}`
			}
			return scripted.Script{Usage: dime.Usage, Text: "```json\n" + arguments + "\n```", Pieces: 3, Uses: []scripted.Use{{Name: "find", Arguments: arguments}}}
		}}
		tiers := strings.ReplaceAll(allTiers, novaLite, "us.anthropic.claude-3-haiku-20240307-v1:0")
		g := newPolicyGateway(t, provider, strings.ReplaceAll(tiers, haiku, "claude-3-haiku-20240307")+"[[policy]]\nshadow = \"economy\"\nshadow_sample = 1\n"+compare)
		sent := 0
		for _, call := range sdk.Calls() {
			if call.NoText || strings.Contains(strings.ToLower(call.Name), "compact") {
				continue
			}
			for range 2 {
				_, err := call.Run(t.Context(), sdk.Target{URL: g.url + "/" + call.Format, Key: g.agent, Header: http.Header{"Gasto-Key": {g.agent}}})
				must(t, err)
				sent++
				g.trialsAfter(sent)
			}
		}
		var got struct{ Trials []trial }
		g.get(&got, "/api/v1/shadow", g.admin)
		for _, trial := range got.Trials {
			if trial.Agreed*2 != trial.Samples {
				t.Errorf("with %s: %+v, want half to agree", compare, got.Trials)
			}
		}
	}
}
