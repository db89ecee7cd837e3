package merge

import (
	"testing"

	"github.com/gasto-dev/gasto/internal/spend"
)

func TestWhichCallsAUsersKeyMayClaim(t *testing.T) {
	usage := spend.Usage{Input: 1000, Output: 100}
	ben := payer{key: "b", user: "ben", bound: true}
	for _, c := range []struct {
		name         string
		owner, other payer
		usage        spend.Usage // as the other reports it
		calls        int
	}{
		{"its own user's call", payer{key: "shared", user: "ben"}, ben, spend.Usage{Input: 1}, 1},
		{"a call that names another user", payer{key: "shared", user: "ana"}, ben, usage, 2},
		{"a call of another user's key", payer{key: "a", user: "ana", bound: true}, ben, usage, 2},
		{"a call with no user, with its figures", payer{key: "shared"}, ben, usage, 1},
		{"a call with no user, with other figures", payer{key: "shared"}, ben, spend.Usage{Input: 1}, 2},
		{"a key with no user may name any", payer{key: "shared"}, payer{key: "shared", user: "ben"}, spend.Usage{Input: 1}, 1},
	} {
		call, claim := c.owner.sighting(spend.Telemetry, "a", noon, usage), c.other.sighting(spend.API, "b", noon, c.usage)
		call.ResponseID, claim.ResponseID = "resp_1", "resp_1"
		if got, reversed := len(merged(call, claim)), len(merged(claim, call)); got != c.calls || reversed != c.calls {
			t.Errorf("%s: %d calls, and %d in the other order, want %d", c.name, got, reversed, c.calls)
		}
	}
}

func TestAnotherKeysReportSetsNoPrice(t *testing.T) {
	usage := spend.Usage{Input: 1000, Output: 100}
	span := payer{key: "collector"}.sighting(spend.Telemetry, "a", noon, usage)
	report := payer{key: "b", user: "ben", bound: true}.sighting(spend.API, "b", noon, usage)
	span.ResponseID, report.ResponseID, report.Billed = "resp_1", "resp_1", new(500*spend.Dollar)
	if calls := merged(span, report); len(calls) != 1 || calls[0].Billed != nil {
		t.Errorf("%d calls, the first %+v, want one at the price of its counts", len(calls), calls[0].Sighting)
	}
}

func TestAClaimIsFoundWhoeverPays(t *testing.T) {
	stored := logLine("s", "req_1", 100)
	stored.Labels[spend.User] = "ana"
	set := NewSet(allSources, 0)
	set.Add(&stored, nil)
	for key, want := range map[string]int{"req_1": 1, "req_2": 0} {
		claim := logLine("s", key, 100)
		claim.Reporter, claim.Labels[spend.User] = spend.ByAgent+spend.BoundSuffix, "ben"
		if claimed, matches := set.ClaimedCalls(&claim), set.Match(&claim); len(claimed) != want || matches != nil {
			t.Errorf("%s claims %d calls and matches %d, want %d and none", key, len(claimed), len(matches), want)
		}
	}
}
