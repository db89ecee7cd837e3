package table

import (
	"io"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/testsupport/sourcetest"
)

func FuzzTable(f *testing.F) {
	f.Add("id,run_id,parent,timestamp,model,input_tokens,cached_tokens,output_tokens,cost_usd,duration_ms,status\nreq_1,r,p,2026-12-01T10:00:00Z,m,10,2,5,0.5,900,failed\n")
	f.Add("Date;Time;Agent;Prompt Tokens;Cost\r\n13/12/2026;9:30 PM;\"a;b\";1.234;$1,50\r\nTotal;;;1.234;1,50\r\n")
	f.Add("ts\tinput\toutput\n1796119200\t1e3\t5\n46357.5\t7\t8\n")
	f.Add(`{"id":7,"created":"1 Dec 2026 10:00 +0100","usage":{"prompt_tokens":9,"prompt_tokens_details":{"cached_tokens":2}}}` + "\n")
	f.Add(`{"gasto_detail":{"items":[{"run":{"id":"r"}},{"sighting":{"source":1,"key":"k","run":{"id":"r"},"at":1}}],"from":"x"}}` + "\n")
	f.Add(`{"data":[{"starting_at":"2026-12-01T00:00:00Z","ending_at":"x","results":[{"currency":"USD","amount":"1.5","model":"Claude Opus 4"}]}]}`)
	f.Add("Date,Kind,Model,Input (w/ Cache Write),Input (w/o Cache Write),Cost\n2026-12-01T10:00:00Z,Included,claude-4-opus,1,2,Included\n")
	f.Fuzz(func(t *testing.T, file string) {
		table, err := Open(func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(file)), nil }, Options{})
		if err != nil {
			return
		}
		_ = table.Read(func(batch spend.Batch) error { // an error is a valid result too
			sourcetest.WantSound(t, batch)
			return nil
		}, func(int64, error) {})
	})
}
