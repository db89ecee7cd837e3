package otlp

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Metrics records who sent the metrics, and reads the session costs that Claude Code
// reports. All other metrics only repeat the calls that the logs report one by one.
func Metrics(metrics pmetric.Metrics, now spend.Instant) (d Delivery) {
	for _, group := range metrics.ResourceMetrics().All() {
		from := newResource(group.Resource())
		for _, scope := range group.ScopeMetrics().All() {
			if scope.Metrics().Len() == 0 {
				continue
			}
			client := cmp.Or(from.client(scope.Scope().Name()), clientOfName(scope.Metrics().At(0).Name()))
			d.addNonLogSender(client, from)
			for _, metric := range scope.Metrics().All() {
				if metric.Name() != "claude_code.cost.usage" || metric.Type() != pmetric.MetricTypeSum {
					continue
				}
				for _, point := range metric.Sum().DataPoints().All() {
					d.addCost(from, point, now)
				}
			}
		}
	}
	return d
}

// addCost adds a point of the cost metric as a stated cost. Its key is its series and
// its start time. So deltas add up, while a cumulative total replaces its earlier values.
func (d *Delivery) addCost(from *resource, point pmetric.NumberDataPoint, now spend.Instant) {
	text := func(key string) string {
		if value, found := point.Attributes().Get(key); found {
			return spend.CleanName(scalar(value))
		}
		return ""
	}
	cost := dollars(pcommon.NewValueDouble(point.DoubleValue() + float64(point.IntValue())))
	session := text("session.id")
	start := instant(point.StartTimestamp())
	at, err := clampToNow(instant(point.Timestamp()), now)
	if cost == 0 || session == "" || start == 0 || at == 0 || err != nil {
		return
	}
	series := xxh3.HashString(fmt.Sprint(point.Attributes().AsRaw())) // fmt sorts a map's keys
	s := &spend.Sighting{
		Source: spend.Telemetry, Key: eventKey("", int64(series), int64(point.StartTimestamp())),
		At: at, DurationMillis: max(int64(at-start), 0), Labels: from.labelsWith(nil), ClientEstimate: &cost,
	}
	s.Labels[spend.Client] = spend.ClaudeCode
	s.Labels[spend.ClientVersion] = from.version
	s.Labels[spend.Model] = strings.TrimSuffix(text("model"), "[1m]")
	s.Labels[spend.Purpose] = spend.PurposeUnknown
	s.Labels[spend.User] = cmp.Or(s.Labels[spend.User], text("user.email"), text("user.account_uuid"))
	d.Sightings = append(d.Sightings, asStatedCost(s, session))
}

// asStatedCost marks s as Claude Code's own figure for a session's cost. The meter
// books only the amount by which such figures exceed the session's known calls.
func asStatedCost(s *spend.Sighting, session string) *spend.Sighting {
	s.Kind = spend.Remainder
	s.Quality = spend.Guessed
	s.Session = session
	s.Run = spend.RunKey{Client: spend.ClaudeCode, ID: session}
	return s
}
