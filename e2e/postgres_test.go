package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/testsupport/pgtest"
)

// sharedDatabase returns an empty PostgreSQL database, or skips the test.
func sharedDatabase(t *testing.T) string {
	t.Parallel()
	pgtest.Need(t)
	return pgtest.URL(t, t.TempDir())
}

// machine returns a home that shares a database, with a gasto.toml.
func machine(t *testing.T, database, config string) *home {
	h := newSQLiteHome(t)
	h.write("gasto/gasto.toml", config)
	h.database, h.env = database, []string{"PROVIDER_KEY=" + providerKey}
	return h
}

func TestReplicasThatStartTogetherMakeOneSchemaAndOneKey(t *testing.T) {
	database := sharedDatabase(t)
	replicas := make([]*runningServer, 3)
	var starts sync.WaitGroup
	for i := range replicas {
		starts.Go(func() { replicas[i] = machine(t, database, "").serve() })
	}
	starts.Wait()
	admin := replicas[0].admin + replicas[1].admin + replicas[2].admin
	if strings.Count(admin, "gasto_") != 1 {
		t.Fatalf("the admin keys are %q, want one", admin)
	}
	for _, s := range replicas {
		s.export(admin, apiRequests("s", "req", 2))
		wantText(t, s.ok("setup", "claude", "--yes")+s.read(".claude/settings.json"), s.url)
	}
	if calls := replicas[0].calls(admin); calls != 2 {
		t.Errorf("%d calls after the same two went to each replica", calls)
	}
}

func TestReplicasSendAnAlertOnce(t *testing.T) {
	database, in := sharedDatabase(t), newWebhookReceiver(t)
	var replicas []*runningServer
	for range 3 {
		replicas = append(replicas, machine(t, database, fmt.Sprintf("[[webhook]]\nurl = %q\n", in.URL+"/hook")).serve())
	}
	admin := replicas[0].admin
	replicas[0].export(admin, teamWeek(0, 5, 100))
	wantKinds(t, "at first", replicas[0].alertsOf(admin))
	replicas[1].export(admin, newSkill("fresh"))
	for _, s := range replicas {
		wantKinds(t, "on each replica", s.alertsOf(admin), "new")
	}
	eventually(t, "the alert arrives", func() bool { return len(in.got("/hook")) > 0 })
	time.Sleep(2 * watch.PollInterval) // in which each replica looks for deliveries again
	if got := in.got("/hook"); len(got) != 1 {
		t.Errorf("the webhook got %q", got)
	}
}

func TestReplicasWithOtherPricesDoNotRepriceInTurns(t *testing.T) {
	database := sharedDatabase(t)
	priced := func(input int) string {
		return fmt.Sprintf("[[price]]\nmodel = %q\ninput = %d\noutput = 0\n", testModel, input)
	}
	old := machine(t, database, priced(1000)).serve()
	old.export(old.admin, apiRequests("s", "first", 1))
	latest := machine(t, database, priced(2000)).serve()
	eventually(t, "the first replica says so", func() bool { return strings.Contains(old.log.String(), "other prices") })

	laptop := machine(t, database, "")
	for i, s := range []*runningServer{old, latest, old} {
		s.export(old.admin, apiRequests("s", fmt.Sprint("req", i), 1))
		for _, h := range []*home{old.home, laptop, latest.home} {
			wantUSD(t, "the total", h.total().Cost, 2*float64(i+2))
		}
	}
	laptop.ok("check")
	old.write("gasto/gasto.toml", priced(3000))
	eventually(t, "a change on any replica counts", func() bool { return laptop.total().Cost == 12 })
}

func TestAMachineKeepsToItsOwnCursors(t *testing.T) {
	database := sharedDatabase(t)
	one := machine(t, database, "").save(newTranscript("one", morning).call("a"))
	other := machine(t, database, "").save(newTranscript("other", morning).call("b"))
	one.ok()
	if total := other.total(); total.Calls != 2 {
		t.Errorf("%d calls, want one from each machine", total.Calls)
	}
	if cursors := pgtest.Exec(t, database, "SELECT path FROM cursors"); len(cursors) != 2 {
		t.Errorf("%d cursors: one machine took the other's log for deleted", len(cursors))
	}
}

func TestThePasswordIsNeverShown(t *testing.T) {
	t.Parallel()
	gone := newWebhookReceiver(t)
	gone.Close()
	closed := gone.Listener.Addr().String()
	for address, want := range map[string]string{
		"postgres://me:s3cret@" + closed + "/db":                           "PostgreSQL at " + closed + "/db: no connection",
		"postgres://me@" + closed + "/db?password=s3cret":                  "no connection",
		"postgres://me:s3cret@" + closed + "/db?sslmode=maybe":             "must look like",
		"postgres://me:a@s3cret@" + closed + "/db":                         "percent-encoded",
		"postgres://me:1/s3cret@" + closed + "/db":                         "percent-encoded",
		"postgres://me:s3cret%@" + closed + "/db":                          "percent-encoded",
		"postgres://me:s3cret@" + closed + "/db?search_path=a,public":      "one schema",
		"postgres://me:s3cret@" + closed + "/db?options=-csearch_path%3Da": "one schema",
		"mysql://me:s3cret@" + closed + "/db":                              "must look like",
	} {
		o := machine(t, address, "").run("report")
		if wantText(t, o.stderr, want); o.status != 1 || strings.Contains(o.stdout+o.stderr, "s3cret") {
			t.Errorf("%s: %+v", address, o)
		}
	}
}

func TestAConnectionErrorSaysWhatToFix(t *testing.T) {
	database := sharedDatabase(t)
	wantText(t, machine(t, database+"&user=nobody_here", "").run("report").stderr, "nobody_here", "check the user and password")
	wantText(t, machine(t, database+"&dbname=not_here", "").run("report").stderr, "not_here", "make it with createdb")
}

func TestANewerFormatStopsARunningReplicasWrites(t *testing.T) {
	s := machine(t, sharedDatabase(t), "").serve()
	s.alter("UPDATE format SET version = 999")
	// Unlike a migration, this took no lock, so a write may still join a write group that had already begun.
	eventually(t, "an export is refused", func() bool {
		return s.send("POST", "/v1/logs", s.admin, apiRequests("s", "req", 1)).status == http.StatusServiceUnavailable
	})
	eventually(t, "its log says why", func() bool { return strings.Contains(s.log.String(), "has format 999") })
}
