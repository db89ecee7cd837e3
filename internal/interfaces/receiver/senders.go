package receiver

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/formats/source/otlp"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// silentAfter is how long without logs or spans makes a sender silent. An idle
	// client may go on sending only metrics for a whole weekend.
	silentAfter = 72 * time.Hour
	// spansAhead is how long a client's first spans may precede its first logs.
	spansAhead = time.Minute
	// metricsAhead is the same for metrics, which a short run sends as it exits.
	metricsAhead = time.Second
	// maxSilentSenders limits the warnings that wait to be logged.
	maxSilentSenders = 100
)

// silentSender is a sender that has sent nothing from which a call can be counted.
type silentSender struct {
	key    *access.Key
	client string
	// needsLogs says that its calls cannot be counted from spans either.
	needsLogs bool
	advice    string
}

// silentSenders holds the silent senders. They are logged only once their logs have had time to arrive.
type silentSenders struct {
	mutex sync.Mutex
	since map[silentSender]time.Time
}

// noteSenders records who sent a delivery, and returns advice if one of them is silent.
func (r *receiver) noteSenders(key *access.Key, signal otlp.Signal, d otlp.Delivery) (advice string) {
	for _, client := range d.Clients {
		first := r.lastSeen.Record(key, client, senders.Signal(signal))
		s := silentSender{key: key, client: client, needsLogs: slices.Contains(d.NeedLogs, client)}
		switch {
		case !r.isSilent(s) || signal == otlp.SignalTraces && time.Since(first.Time()) < spansAhead:
			continue
		case s.needsLogs:
			s.advice = fmt.Sprintf("%s has sent %s but no logs so far, and gasto counts its calls from logs alone; "+
				"see that its logs exporter is on, as `gasto setup` leaves it", client, signal)
		default:
			s.advice = client + " has sent only metrics so far, and gasto counts calls from logs and spans; " +
				"see that one of those exporters is on"
		}
		advice = s.advice
		r.silent.add(s)
	}
	for _, a := range d.Advice {
		r.lastSeen.RecordAdvice(key, a.Sender, a.Topic, a.Text)
	}
	return advice
}

func (r *receiver) isSilent(s silentSender) bool {
	last := r.lastSeen.Last(s.key, s.client, senders.Logs)
	if !s.needsLogs {
		last = max(last, r.lastSeen.Last(s.key, s.client, senders.Traces))
	}
	return spend.InstantOf(time.Now()).Sub(last) > silentAfter
}

func (all *silentSenders) add(s silentSender) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if _, known := all.since[s]; !known && len(all.since) < maxSilentSenders {
		all.since[s] = time.Now()
	}
}

// logSilentSenders logs a warning for each sender that has waited this long and is still silent.
func (r *receiver) logSilentSenders(waited time.Duration) {
	r.silent.mutex.Lock()
	defer r.silent.mutex.Unlock()
	for s, since := range r.silent.since {
		if time.Since(since) < waited {
			continue
		}
		delete(r.silent.since, s)
		if r.isSilent(s) {
			r.log.warn(s.key, "signals", "logs are needed", slog.String("advice", s.advice))
		}
	}
}
