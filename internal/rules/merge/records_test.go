package merge

import (
	"fmt"
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

func TestManyEqualCallsPairAcrossServices(t *testing.T) {
	const calls = 2000
	set := NewSet(spend.Import, 0)
	for n, service := range []string{spend.BedrockRecords, spend.LiteLLMRecords, spend.LangfuseRecords} {
		for i := range calls {
			s := &spend.Sighting{Source: spend.Import, Key: fmt.Sprint(service, i), At: noon + spend.Instant(i/100), Usage: spend.Usage{Input: 1000}}
			s.Labels.Set(spend.RecorderAttribute, service)
			compared, matches := len(set.otherRecords(s)), set.Match(s)
			if len(matches) != min(n, 1) || compared > 2*maxSmallBucket {
				t.Fatalf("record %d of %s is compared with %d calls, and matches %d", i, service, compared, len(matches))
			}
			set.Add(s, matches)
		}
	}
}
