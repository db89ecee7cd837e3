package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// scraped is the samples at /metrics, by their names with their labels.
type scraped map[string]float64

func (s *runningServer) scrape(key string) scraped {
	s.t.Helper()
	const label = `[a-zA-Z]\w*="(?:[^"\\]|\\[\\"n])*"`
	sample := regexp.MustCompile(`^(\w+\{` + label + `(?:,` + label + `)*\}) (\S+)\n$`)
	a := s.send(http.MethodGet, "/metrics", key, "")
	wantStatus(s.t, "/metrics", a, http.StatusOK)
	samples := scraped{}
	for line := range strings.Lines(a.body) {
		if strings.HasPrefix(line, "# ") {
			continue
		}
		parts := sample.FindStringSubmatch(line)
		if parts == nil {
			s.t.Fatalf("not a sample: %s", line)
		}
		value, err := strconv.ParseFloat(parts[2], 64)
		if _, twice := samples[parts[1]]; twice || err != nil {
			s.t.Fatalf("a sample twice, or without a number: %s", line)
		}
		samples[parts[1]] = value
	}
	return samples
}

// sum adds up the samples of a metric whose labels have some text in them.
func (all scraped) sum(name, labels string) (total float64, series int) {
	for sample, value := range all {
		if strings.HasPrefix(sample, name+"{") && strings.Contains(sample, labels) {
			total, series = total+value, series+1
		}
	}
	return total, series
}

func (all scraped) want(t testing.TB, name, labels string, want float64) {
	t.Helper()
	if got, _ := all.sum(name, labels); math.Abs(got-want) > 0.5e-9 {
		t.Errorf("%s with %s is %v, want %v", name, labels, got, want)
	}
}

// emfSums stops a server, checks each line of its standard output against CloudWatch's
// rules, and returns the sums that CloudWatch would show.
func (s *runningServer) emfSums() scraped {
	s.t.Helper()
	s.stop()
	printable := regexp.MustCompile(`^[ -~]*[!-~][ -~]*$`)
	sums := scraped{}
	for line := range strings.Lines(s.stdout.String()) {
		var root map[string]any
		var event struct {
			AWS struct {
				Timestamp         int64
				CloudWatchMetrics []struct {
					Namespace  string
					Dimensions [][]string
					Metrics    []struct{ Name, Unit string }
				}
			} `json:"_aws"`
		}
		must(s.t, json.Unmarshal([]byte(line), &root))
		must(s.t, json.Unmarshal([]byte(line), &event))
		directives := event.AWS.CloudWatchMetrics
		if time.Since(time.UnixMilli(event.AWS.Timestamp)).Abs() > time.Hour || len(directives) != 1 ||
			directives[0].Namespace == "" || len(directives[0].Dimensions) != 1 || len(directives[0].Metrics) == 0 || root["run"] == nil {
			s.t.Fatalf("not an EMF line: %s", line)
		}
		var labels []string
		for _, name := range directives[0].Dimensions[0] {
			value, _ := root[name].(string)
			if labels = append(labels, name+"="+value); !printable.MatchString(value) || len(value) > 1024 {
				s.t.Fatalf("the dimension %s is not valid: %s", name, line)
			}
		}
		for _, metric := range directives[0].Metrics {
			value, isNumber := root[metric.Name].(float64)
			if sums[metric.Name+"{"+strings.Join(labels, ",")+"}"] += value; !isNumber {
				s.t.Fatalf("the metric %s is no number: %s", metric.Name, line)
			}
		}
	}
	return sums
}

// timedRequests is apiRequests for the calls of a transcript, which took 1.5 seconds each.
func timedRequests(session string, calls int) string {
	return strings.NewReplacer(testModel, "claude-sonnet-4-6", `"1000"`, `"10000"`,
		`"100"}}`, `"1000"}},{"key":"duration_ms","value":{"intValue":1500}}`).Replace(apiRequests(session, "req_"+session, calls))
}

func TestMetricsCountACallOnceWhoeverSawItFirst(t *testing.T) {
	t.Parallel()
	for _, follow := range []string{"--no-logs=true", "--no-logs=false"} {
		s := newHome(t).serve("--emf", follow)
		log := func(session string, ids ...string) {
			tr := newTranscript(session, time.Now())
			for _, id := range ids {
				tr.call(id)
			}
			if s.save(tr); follow == "--no-logs=true" {
				s.total() // another process records it, as a status line does
			}
			eventually(t, "the log is read", func() bool {
				return strings.Contains(s.send("GET", "/api/v1/report?by=source&where=run="+session, s.admin, "").body, `"logs`)
			})
		}
		log("early", "early_0", "early_1", "only-logged")
		for range 2 {
			s.export(s.admin, timedRequests("early", 2))
			s.export(s.admin, timedRequests("late", 3))
		}
		log("late", "late_0", "late_1", "late_2")

		const series = `{workspace="default",agent="claude-code",model="claude-sonnet-4-6"`
		samples := s.scrape(s.admin)
		samples.want(t, "gasto_calls", series, 6)
		samples.want(t, "gasto_cost_usd", series, 6*unitUSD)
		samples.want(t, "gasto_tokens", `kind="output"`, 6000)
		samples.want(t, "gasto_call_duration_seconds_sum", series, 5*1.5)
		samples.want(t, "gasto_call_duration_seconds_bucket", `le="1"`, 0)
		samples.want(t, "gasto_call_duration_seconds_bucket", `le="2.5"`, 5)

		sums := s.emfSums()
		sums.want(t, "Calls", "workspace=default,agent=claude-code,model=claude-sonnet-4-6", 5)
		sums.want(t, "CostUSD", "", 5*unitUSD)
		sums.want(t, "Latency", "", 5*1500)

		again := s.serve("--emf", follow)
		again.export(s.admin, timedRequests("late", 3))
		again.scrape(s.admin).want(t, "gasto_calls", "", 6)
		if sums := again.emfSums(); len(sums) > 0 {
			t.Errorf("a repeat after a restart gave %v", sums)
		}
	}
}

func TestEMFCorrectsACallByItsDifference(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve("--emf")
	s.export(s.admin, apiRequests("s", "req_s", 1))
	s.save(newTranscript("s", time.Now()).call("s_0")) // another model and other counts, which are trusted more
	eventually(t, "the log is read", func() bool { n, _ := s.scrape(s.admin).sum("gasto_calls", "sonnet-4-6"); return n == 1 })
	sums := s.emfSums()
	sums.want(t, "Calls", "", 1)
	sums.want(t, "CostUSD", "model=claude-sonnet-4-6", unitUSD)
	sums.want(t, "CostUSD", "model="+testModel, 0)
}

func TestMetricsKeepToTheirWorkspaceAndTheirCap(t *testing.T) {
	t.Parallel()
	s := newHome(t).serve("--emf", "--metrics-by", "team,skill", "--max-series", "3")
	acme := s.key("admin", "--workspace", "acme")
	for i := range 10 {
		s.export(s.admin, strings.Replace(timedRequests(fmt.Sprint("s", i), 1), "as-sent", fmt.Sprintf(`a\"},\\ñ\n%d`, i), 1))
	}
	s.export(acme, timedRequests("theirs", 2))

	ours, theirs := s.scrape(s.key("viewer")), s.scrape(acme)
	theirs.want(t, "gasto_calls", "", 2)
	theirs.want(t, "gasto_call_duration_seconds_count", "", 2)
	wantStatus(t, "no key", s.send("GET", "/metrics", "", ""), http.StatusUnauthorized)
	sums := s.emfSums()
	for name, all := range map[string]scraped{"gasto_calls": ours, "gasto_call_duration_seconds_count": ours, "Calls": sums} {
		if calls, series := all.sum(name, "default"); calls != 10 || series != 4 {
			t.Errorf("%s has %v calls in %d series, want 10 in 4", name, calls, series)
		}
		all.want(t, name, "other", 7)
	}
	ours.want(t, "gasto_calls", "", 10)
	sums.want(t, "Calls", "workspace=acme,team=as-sent,skill=none", 2)
}

func TestEMFHasStandardOutputToItself(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	cmd, stdout, log := h.command("serve", "--listen", "127.0.0.1:0", "--emf", "--json"), &output{}, &output{}
	cmd.Stdout, cmd.Stderr = stdout, log
	must(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	eventually(t, "the server is ready", func() bool { return strings.Contains(log.String(), `"ready"`) })
	if wantText(t, log.String(), `"key":"gasto_`); stdout.String() != "" {
		t.Errorf("standard output has %s", stdout)
	}
}

func TestExpensiveDimensionsAreRefusedWithTheirPrice(t *testing.T) {
	t.Parallel()
	h := newHome(t).save(newTranscript("a", time.Now()).call("a"), newTranscript("b", time.Now()).call("b"))
	h.total()
	for by, wanted := range map[string]string{
		"model,run":   "would have made 16 metrics, at up to $4.80",
		"user":        "$2,400",
		"customer.id": "$2,400",
		"day":         "only for reports",
		"team,Team":   "already have",
		"le":          "already have",
	} {
		o := h.run("serve", "--routes", "--emf", "--metrics-by", by)
		if wantText(t, o.stderr, wanted); o.status != 2 || o.stdout != "" {
			t.Errorf("--metrics-by %s: %+v", by, o)
		}
	}
}
