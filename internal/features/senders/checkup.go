package senders

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

const (
	// exportLag is ample time for a call to follow its log line to the server:
	// the clients send their events every few seconds.
	exportLag = time.Minute
	// refusalMemory is how long a refusal says something about the present.
	refusalMemory = time.Hour
	// adviceMemory is how long a sender's spans must be whole before advice on them is dropped.
	adviceMemory = 24 * time.Hour
)

// Health is how a source is doing.
type Health string

// Only a source that is Broken was meant to deliver, and does not.
const (
	Working Health = "ok"
	Waiting Health = "waiting"
	Off     Health = "off"
	Suspect Health = "warning"
	Broken  Health = "broken"
)

// Check says whether one source delivers, and what to do if not.
type Check struct {
	Client  string `json:"client,omitempty"`
	Source  string `json:"source" enum:"logs,telemetry,settings,server"`
	Health  Health `json:"state" enum:"ok,waiting,off,warning,broken"`
	Summary string `json:"summary"`
	Advice  string `json:"advice,omitempty"`
}

// Checkup is what a server knows of its sources.
type Checkup struct {
	Arrivals
	Checks []Check `json:"checks"`
}

// Checkup judges the senders that a key may know of: an agent key, itself alone.
func (s Senders) Checkup(ctx context.Context, key *access.Key, now time.Time) (Checkup, error) {
	whole := access.Read.MetBy(key.Role)
	name := key.Name
	if whole {
		name = ""
	}
	arrivals, err := s.LiveArrivals(ctx, key.Workspace, name)
	if err != nil {
		return Checkup{}, err
	}
	checkup := Checkup{arrivals, arrivals.Refusals(now)}
	for _, sender := range arrivals.Senders {
		var missed int64
		if whole {
			if missed, err = s.LoggedSince(ctx, key.Workspace, sender.Client, sender.LastEvent(sender.First), now); err != nil {
				return Checkup{}, err
			}
		}
		checkup.Checks = append(checkup.Checks, sender.Check(missed, now))
	}
	return checkup, nil
}

// LiveArrivals is Arrivals without what came with keys that are revoked. Given
// a key's name, it has only what came with that key since it was made.
func (s Senders) LiveArrivals(ctx context.Context, workspace, keyName string) (Arrivals, error) {
	all := Arrivals{Senders: []Sender{}}
	err := s.db.Read(ctx, func(tx *store.Tx) error {
		keys, err := tx.Keys()
		if err != nil {
			return err
		}
		made := map[string]spend.Instant{}
		for _, key := range keys {
			if key.Workspace == workspace && key.Revoked == 0 && (keyName == "" || key.Name == keyName) {
				made[key.Name] = key.Created
			}
		}
		stored, err := tx.Arrivals()
		for _, a := range stored {
			switch since, live := made[a.KeyName]; {
			case a.Workspace == "" && keyName == "":
				all.Keyless = &RejectedExport{At: a.Last.Time(), Reason: a.Reason}
			case a.Workspace != workspace || !live || a.Last < since:
			case a.Signal == store.Refusal:
				all.Refused = &RejectedExport{a.Last.Time(), a.Reason, a.KeyName}
			default:
				a.First = max(a.First, since)
				all.add(a)
			}
		}
		return err
	})
	return all, err
}

// Sender returns what arrived from a client, which may be nothing.
func (all *Arrivals) Sender(client string) Sender {
	if i := slices.IndexFunc(all.Senders, func(s Sender) bool { return s.Client == client }); i >= 0 {
		return all.Senders[i]
	}
	return Sender{Client: client}
}

// Refusals warns of the exports that the server has turned away lately.
func (all *Arrivals) Refusals(now time.Time) []Check {
	checks := []Check{}
	if r := all.Refused; r != nil && now.Sub(r.At) < refusalMemory {
		checks = append(checks, Check{Source: "server", Health: Suspect, Advice: "It answered: " + r.Reason,
			Summary: fmt.Sprintf("refused an export with the key %s %s", r.Key, ago(r.At, now))})
	}
	if r := all.Keyless; r != nil && now.Sub(r.At) < refusalMemory {
		checks = append(checks, Check{Source: "server", Health: Suspect, Summary: "refused an export without a live key " + ago(r.At, now),
			Advice: "Some sender has no key, or a revoked one. Run `gasto setup` for it, and restart it."})
	}
	return checks
}

// keepsLogs reports whether it is a client whose calls are in its log events alone.
func (s Sender) keepsLogs() bool {
	return s.Client == spend.ClaudeCode || s.Client == spend.Codex || s.Client == spend.GeminiCLI
}

// LastEvent returns when the sender last sent what calls are counted from, or
// the fallback if it never has.
func (s Sender) LastEvent(fallback time.Time) time.Time {
	last := s.Logs
	if s.Traces != nil && !s.keepsLogs() && (last == nil || s.Traces.After(*last)) {
		last = s.Traces
	}
	if last == nil {
		return fallback
	}
	return *last
}

// Check judges a sender, given the calls that only its logs have had since it
// was last heard from, or was set up.
func (s Sender) Check(missed int64, now time.Time) Check {
	check := Check{Client: s.Client, Source: "telemetry", Health: Broken}
	calls := fmt.Sprintf("%d calls", missed)
	if missed == 1 {
		calls = "1 call"
	}
	const restart = "A session that began before `gasto setup` does not export: restart it. Calls made while the server was down are not sent again."
	switch last := s.LastEvent(time.Time{}); {
	case last.IsZero() && (s.Metrics != nil || s.Traces != nil):
		check.Summary = "sends only metrics, from which no call can be counted"
		check.Advice = "Turn its logs or traces exporter on."
		if s.Metrics == nil {
			check.Summary = "sends only traces, from which its calls cannot be counted"
		}
		if s.keepsLogs() {
			check.Advice = "Turn its logs exporter on, as `gasto setup` does."
		}
	case last.IsZero() && missed > 0:
		check.Summary = "nothing has arrived, though the logs have " + calls + " since it was set up"
		check.Advice = restart
	case last.IsZero():
		check.Health = Waiting
		check.Summary = "set up, and nothing has arrived yet"
		check.Advice = "Restart the client, and use it once."
	case missed > 0:
		check.Summary = fmt.Sprintf("stopped %s, while the logs went on with %s", ago(last, now), calls)
		check.Advice = restart
	case s.Advised != nil && last.Sub(*s.Advised) <= adviceMemory:
		check.Health, check.Summary = Suspect, "last arrived "+ago(last, now)+", and some of its spans lack counts"
		check.Advice = s.Advice + " Calls that also pass the gateway have the provider's own counts."
	default:
		check.Health, check.Summary = Working, "last arrived "+ago(last, now)
	}
	return check
}

// LoggedSince counts a client's calls that are in its logs alone, and should
// have reached the server by now.
func (s Senders) LoggedSince(ctx context.Context, workspace, client string, since, now time.Time) (calls int64, err error) {
	q := report.Query{
		Workspace: workspace, Since: spend.InstantOf(since.Add(exportLag)), Until: spend.InstantOf(now.Add(-exportLag)), Now: now,
		Where: map[string][]string{"client": {client}},
	}
	if q.Since >= q.Until {
		return 0, nil
	}
	table, err := s.reports.Report(ctx, q, "source")
	if err != nil {
		return 0, err
	}
	for _, row := range table.Rows {
		if sources := row.Values[0]; sources == spend.Logs.String() || sources == (spend.Logs|spend.Gateway).String() {
			calls += row.Calls
		}
	}
	return calls, nil
}

// Logged is what was read from one client's logs.
type Logged struct {
	Calls   int64
	LastDay string
}

// Logged returns what was read from the logs, by client.
func (s Senders) Logged(ctx context.Context, workspace string, now time.Time) (map[string]Logged, error) {
	q := report.Query{Workspace: workspace, Until: math.MaxInt64, Now: now, Where: map[string][]string{"source": {spend.Logs.String()}}}
	table, err := s.reports.Report(ctx, q, "client", "day")
	if err != nil {
		return nil, err
	}
	logged := map[string]Logged{}
	for _, row := range table.Rows {
		logged[row.Values[0]] = Logged{logged[row.Values[0]].Calls + row.Calls, row.Values[1]}
	}
	return logged, nil
}

func ago(then, now time.Time) string {
	switch d := now.Sub(then); {
	case d < time.Minute:
		return "just now"
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min ago", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d hours ago", d/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", d/(24*time.Hour))
	}
}
