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
	// silentAfter is when a sender's calls count as having stopped. An idle client
	// may go on sending its metrics through a weekend.
	silentAfter = 72 * time.Hour
	// spansAhead is how long a client's first spans may come before its first logs,
	// and metricsAhead the same for metrics, which a short run sends as it exits.
	spansAhead   = time.Minute
	metricsAhead = time.Second
	// maxSuspects bounds the senders that wait to be named in the log.
	maxSuspects = 100
)

// suspect is a sender that has sent nothing from which a call can be counted.
type suspect struct {
	key    *access.Key
	client string
	// needsLogs says that its spans are no help.
	needsLogs bool
	advice    string
}

// suspects are named in the log only once their logs have had time to follow.
type suspects struct {
	mutex sync.Mutex
	since map[suspect]time.Time
}

// noteSenders notes who sent a delivery, and returns advice if one is a suspect.
func (r *receiver) noteSenders(key *access.Key, signal otlp.Signal, d otlp.Delivery) (advice string) {
	for _, client := range d.Clients {
		first := r.arrivals.Note(key, client, senders.Signal(signal))
		s := suspect{key: key, client: client, needsLogs: slices.Contains(d.NeedLogs, client)}
		switch {
		case !r.isSilent(s) || signal == otlp.SignalTraces && time.Since(first.Time()) < spansAhead:
			continue
		case s.needsLogs:
			s.advice = fmt.Sprintf("%s has sent %s but no logs so far, and gasto counts its calls from logs alone; "+
				"see that its logs exporter is on, as `gasto setup` leaves it", client, signal)
		default:
			s.advice = client + " has sent only metrics so far, and gasto counts calls from logs and spans; see that one of those exporters is on"
		}
		advice = s.advice
		r.suspects.add(s)
	}
	for _, a := range d.Advice {
		r.arrivals.NoteAdvice(key, a.Sender, a.Topic, a.Text)
	}
	return advice
}

func (r *receiver) isSilent(s suspect) bool {
	last := r.arrivals.Last(s.key, s.client, senders.Logs)
	if !s.needsLogs {
		last = max(last, r.arrivals.Last(s.key, s.client, senders.Traces))
	}
	return spend.InstantOf(time.Now()).Sub(last) > silentAfter
}

func (all *suspects) add(s suspect) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if _, known := all.since[s]; !known && len(all.since) < maxSuspects {
		all.since[s] = time.Now()
	}
}

// nameSuspects logs those that have waited this long, and are still silent.
func (r *receiver) nameSuspects(waited time.Duration) {
	r.suspects.mutex.Lock()
	defer r.suspects.mutex.Unlock()
	for s, since := range r.suspects.since {
		if time.Since(since) < waited {
			continue
		}
		delete(r.suspects.since, s)
		if r.isSilent(s) {
			r.log.warn(s.key, "signals", "logs are needed", slog.String("advice", s.advice))
		}
	}
}
