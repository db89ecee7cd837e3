package codex_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/client/codex"
	"github.com/gasto-dev/gasto/internal/testsupport/readertest"
)

func lines(records ...string) string { return strings.Join(records, "\n") + "\n" }

const folder = ".codex/sessions/"

// line returns a line at some seconds after 10:00.
func line(second int, kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":"2026-12-01T10:00:%02dZ","type":%q,"payload":{%s}}`, second, kind, payload)
}

var start = lines(line(0, "session_meta", `"id":"t"`), line(0, "turn_context", `"turn_id":"u","model":"m"`))

func tokenCount(second, total, last int) string {
	const format = `"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},"last_token_usage":{"input_tokens":%d}}`
	return line(second, "event_msg", fmt.Sprintf(format, total, last))
}

func record(second int, id, usage string) string {
	return line(second, "token_usage_record", fmt.Sprintf(`"response_id":%q,"usage":{%s}`, id, usage))
}

func wantBill(t *testing.T, rollout, bill string, badLines ...client.BadLine) {
	t.Helper()
	readertest.WantBill(t, codex.Client, readertest.Files{folder + "rollout-t.jsonl": start + rollout}, bill, badLines...)
}

func TestCountsAreMadeDisjoint(t *testing.T) {
	const counts = `"input_tokens":100,"cached_input_tokens":60,"cache_write_input_tokens":30,"output_tokens":20,"reasoning_output_tokens":5`
	wantBill(t, lines(
		record(1, "resp_1", counts+`,"total_tokens":120`),
		record(2, "resp_2", counts+`,"total_tokens":125`), // the total shows that the output lacks the reasoning
	), `
		t trigger=chat agent=codex
		- 10:00:01 model=m purpose=main input=10 read=60 write5m=30 output=20
		- 10:00:02 model=m purpose=main input=10 read=60 write5m=30 output=25`)
}

func TestARepeatedTotalIsNotACall(t *testing.T) {
	wantBill(t, lines(tokenCount(1, 5, 5), tokenCount(2, 5, 5), tokenCount(3, 10, 5)), `
		t trigger=chat agent=codex
		- 10:00:01 model=m purpose=main input=5
		- 10:00:03 model=m purpose=main input=5`)
}

func TestATotalMayComeAgainAfterItFell(t *testing.T) {
	wantBill(t, lines(tokenCount(1, 5, 5), tokenCount(2, 12, 7), tokenCount(3, 5, 5)), `
		t trigger=chat agent=codex
		- 10:00:01 model=m purpose=main input=5
		- 10:00:02 model=m purpose=main input=7
		- 10:00:03 model=m purpose=main input=5`)
}

func TestARecordAndItsTokenCountAreOneCallInEitherOrder(t *testing.T) {
	wantBill(t, lines(
		record(1, "resp_1", `"input_tokens":5`), tokenCount(2, 5, 5),
		tokenCount(3, 12, 7), record(4, "resp_2", `"input_tokens":7`),
	), `
		t trigger=chat agent=codex
		- 10:00:01 model=m purpose=main input=5
		- 10:00:03 model=m purpose=main input=7`)
}

func TestTheCallBeforeACompactionWroteItsSummary(t *testing.T) {
	wantBill(t, lines(record(1, "resp_1", `"input_tokens":50`), line(1, "compacted", ""), record(2, "resp_2", `"input_tokens":7`)), `
		t trigger=chat agent=codex
		- 10:00:01 model=m purpose=compact input=50
		- 10:00:02 model=m purpose=main input=7 compacted=true`)
}

func TestAForksCopyStaysWithItsOrigin(t *testing.T) {
	readertest.WantBill(t, codex.Client, readertest.Files{
		folder + "rollout-t.jsonl": start + lines(tokenCount(1, 5, 5)),
		folder + "rollout-f.jsonl": lines(
			line(10, "session_meta", `"id":"f","forked_from_id":"t","source":"exec"`),
			line(10, "turn_context", `"turn_id":"u","model":"m"`), tokenCount(10, 5, 5),
			line(11, "turn_context", `"turn_id":"v"`), tokenCount(12, 12, 7)),
	}, `
		f origin=t trigger=automation agent=codex
		- 10:00:12 model=m purpose=main input=7
		t trigger=chat agent=codex
		- 10:00:01 model=m purpose=main input=5`)
}

func TestAFailedTurnKeepsItsStatusAndNotItsMessage(t *testing.T) {
	const failure = `"error":{"message":"Secret.","codex_error_info":{"too_many_attempts":{"http_status_code":429}}}`
	wantBill(t, lines(line(1, "event_msg", `"type":"task_complete",`+failure)), `t trigger=chat state=failed error=http_429 agent=codex`)
}

func TestACallWithoutATimeIsSkipped(t *testing.T) {
	wantBill(t, lines(`{"type":"token_usage_record","payload":{"response_id":"resp_1","usage":{"input_tokens":5}}}`),
		`t trigger=chat agent=codex`, client.BadLine{Line: 3, Reason: "a call with no timestamp"})
}
