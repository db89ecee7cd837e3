package geminicli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/client/geminicli"
	"github.com/gasto-dev/gasto/internal/testsupport/readertest"
)

func lines(records ...string) string { return strings.Join(records, "\n") + "\n" }

const folder = ".gemini/tmp/shop/chats/"

func header(session string, second int) string {
	return fmt.Sprintf(`{"sessionId":%q,"projectHash":"h","startTime":"2026-12-01T10:00:%02dZ"}`, session, second)
}

// answer returns a message of the model, at some seconds after 10:00.
func answer(id string, second int, fields string) string {
	return fmt.Sprintf(`{"id":%q,"type":"gemini","model":"m","timestamp":"2026-12-01T10:00:%02dZ",%s}`, id, second, fields)
}

func wantBill(t *testing.T, messages, bill string, badLines ...client.BadLine) {
	t.Helper()
	files := readertest.Files{folder + "session-g.jsonl": lines(header("g", 0)) + messages}
	readertest.WantBill(t, geminicli.Client, files, bill, badLines...)
}

func TestCountsAreMadeDisjoint(t *testing.T) {
	wantBill(t, lines(answer("a", 1, `"tokens":{"input":100,"cached":60,"tool":3,"output":20,"thoughts":5,"total":128}`)), `
		g trigger=chat state=succeeded agent=gemini-cli project=shop
		- 10:00:01 model=m purpose=main input=43 read=60 output=25`)
}

func TestTheLastFormOfAMessageCounts(t *testing.T) {
	wantBill(t, lines(
		answer("a", 1, `"tokens":null`),
		answer("a", 1, `"tokens":{"input":5,"output":9}`),
		`{"$set":{"messages":[`+answer("a", 1, `"tokens":{"input":5,"output":2}`)+`]}}`,
	), `
		g trigger=chat state=succeeded agent=gemini-cli project=shop
		- 10:00:01 model=m purpose=main input=5 output=2`)
}

func TestAResumedChatsCopyStaysWithTheOlderSession(t *testing.T) {
	copied := answer("a", 1, `"tokens":{"input":5}`)
	readertest.WantBill(t, geminicli.Client, readertest.Files{
		folder + "session-old.jsonl": lines(header("old", 0), copied),
		folder + "session-new.jsonl": lines(header("new", 8), copied, answer("b", 9, `"tokens":{"input":7}`)),
	}, `
		new trigger=chat state=succeeded agent=gemini-cli project=shop
		- 10:00:09 model=m purpose=main input=7
		old trigger=chat state=succeeded agent=gemini-cli project=shop
		- 10:00:01 model=m purpose=main input=5`)
}

func TestASubagentsChatLiesInItsParentsFolder(t *testing.T) {
	const delegates = `"toolCalls":[{"id":"c","name":"invoke_agent","args":{"agent_name":"reviewer"},"agentId":"sub"}]`
	readertest.WantBill(t, geminicli.Client, readertest.Files{
		folder + "session-g.jsonl": lines(header("g", 0), answer("a", 1, `"tokens":{"input":5},`+delegates)),
		folder + "g/sub.jsonl":     lines(header("sub", 2), answer("b", 3, `"tokens":{"input":7}`)),
	}, `
		g trigger=chat state=running agent=gemini-cli project=shop
		- 10:00:01 model=m purpose=main input=5 tools=invoke_agent
		sub parent=g trigger=delegation state=succeeded agent=reviewer project=shop
		- 10:00:03 model=m purpose=subagent input=7`)
}

func TestAStateSnapshotMarksACompaction(t *testing.T) {
	wantBill(t, lines(
		`{"type":"user","timestamp":"2026-12-01T10:00:01Z","content":"<state_snapshot>So far.</state_snapshot>"}`,
		answer("a", 2, `"tokens":{"input":5}`),
		`{"type":"error","timestamp":"2026-12-01T10:00:03Z"}`,
	), `
		g trigger=chat state=failed error=api_error agent=gemini-cli project=shop
		- 10:00:02 model=m purpose=main input=5 inputs=1 compacted=true`)
}

func TestOnlyFilesInChatsAreRead(t *testing.T) {
	chat := lines(header("g", 0), answer("a", 1, `"tokens":{"input":5}`))
	files := readertest.Files{".gemini/tmp/shop/logs.jsonl": chat, ".gemini/tmp/shop/session-g.json": chat}
	readertest.WantBill(t, geminicli.Client, files, "")
}
