package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// collectorBatch has one call of $0.01 for each of forty sessions of the team named pay.
func collectorBatch(round int) string {
	var records []string
	for session := range 40 {
		records = append(records, fmt.Sprintf(`{"timeUnixNano":"%d","attributes":%s}`, time.Now().UnixNano(), otlpAttributes(
			"event.name", "api_request", "session.id", fmt.Sprint("s", session), "user.email", fmt.Sprintf("u%d@example.com", session),
			"model", "claude-opus-5", "request_id", fmt.Sprintf("req_%d_%d", round, session), "input_tokens", 0, "output_tokens", 400)))
	}
	return fmt.Sprintf(`{"resourceLogs":[{"resource":{"attributes":%s},"scopeLogs":[{"logRecords":[%s]}]}]}`,
		otlpAttributes("service.name", "claude-code", "team", "pay"), strings.Join(records, ","))
}

func TestABatchOfManySessionsCountsOnceItIsAcknowledged(t *testing.T) {
	g := newGateway(t, always(dime), "")
	g.ok("budgets", "set", "all", "--limit", "0.8", "--per", "month")
	send := func(round int) {
		wantStatus(t, "the batch", g.send("POST", "/v1/logs", g.agent, collectorBatch(round)), 200)
	}
	send(1)
	send(1)
	send(2)
	wantStatus(t, "a call right afterwards", g.message(dimeRequest), 402)

	send(3)
	send(2)
	g.kill()
	wantUSD(t, "the team's total", g.by("team")["pay"].Cost, 1.2)
	if users := g.by("user"); len(users) != 40 || users["u7@example.com"].Calls != 3 {
		t.Errorf("got %d users, of whom one has %+v", len(users), users["u7@example.com"])
	}
	g.ok("check")
}
