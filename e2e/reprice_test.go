package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestAServerGivesNoMixedTotalAndResumesARepricing(t *testing.T) {
	t.Parallel()
	const calls = 4000
	priced := func(input int) string {
		return fmt.Sprintf("[[price]]\nmodel = \"house\"\ninput = %d\noutput = 0\n", input)
	}
	table := []string{"id,timestamp,model,run_id,input_tokens,output_tokens"}
	for i := range calls {
		table = append(table, fmt.Sprintf("row-%d,2026-12-01T10:00:00Z,house,job-%d,1000,0", i, i))
	}
	h := newHome(t)
	h.write("gasto/gasto.toml", priced(1000))
	h.write("calls.csv", strings.Join(table, "\n"))
	h.ok("import", "calls.csv")
	admin := h.key("admin")

	for _, input := range []int{2000, 3000} {
		h.write("gasto/gasto.toml", priced(input))
		h.serve().kill() // It is killed as soon as it has begun to reprice.
	}

	s := h.serve()
	eventually(t, "the repricing ends", func() bool {
		got := s.send("GET", "/api/v1/report", admin, "")
		if got.status == http.StatusServiceUnavailable {
			wantText(t, got.body, "repricing")
			return false
		}
		wantText(t, got.body, fmt.Sprintf(`"cost_usd":%d`, 3*calls))
		return true
	})
	h.ok("check")
}
