package senders

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Signal is a kind of thing that a sender sends.
type Signal = store.Signal

// The signals of OpenTelemetry.
const (
	Logs    = store.Logs
	Traces  = store.Traces
	Metrics = store.Metrics
)

const (
	// maxArrivals bounds the rows of one key, since senders choose their own names.
	maxArrivals = 100
	// otherClients stands for the senders that came after that.
	otherClients = "other"
	// reloadAfter is how long a replica may miss what a sender sent to the others.
	reloadAfter = 10 * time.Second
)

// Recorder notes what the server's senders send. A note costs no write: Save
// stores the latest of each kind. It is safe for concurrent use.
type Recorder struct {
	db *store.DB

	mutex   sync.Mutex
	known   map[store.ArrivalKey]store.Arrival
	unsaved map[store.ArrivalKey]store.Arrival
	rows    map[[2]string]int // by workspace and key
	loaded  time.Time
}

// NewRecorder returns a place for notes, which starts from the stored ones.
func (s Senders) NewRecorder(ctx context.Context) (*Recorder, error) {
	a := &Recorder{
		db: s.db, rows: map[[2]string]int{},
		known: map[store.ArrivalKey]store.Arrival{}, unsaved: map[store.ArrivalKey]store.Arrival{},
	}
	return a, a.load(ctx)
}

// load takes in the stored notes, where they are later than this process's.
func (a *Recorder) load(ctx context.Context) error {
	return a.db.Read(ctx, func(tx *store.Tx) error {
		stored, err := tx.Arrivals()
		a.mutex.Lock()
		defer a.mutex.Unlock()
		for _, arrival := range stored {
			own, known := a.known[arrival.ArrivalKey]
			if !known {
				a.rows[owner(arrival.ArrivalKey)]++
			}
			if arrival.Last > own.Last {
				a.known[arrival.ArrivalKey] = arrival
			}
		}
		a.loaded = time.Now()
		return err
	})
}

// Note notes that a client has sent a signal just now, and returns when it first did.
func (a *Recorder) Note(key *access.Key, client string, signal Signal) (first spend.Instant) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.note(a.sender(key, client, signal), "")
}

// NoteRefusal notes why a sender was turned away. The key is nil if it had none.
func (a *Recorder) NoteRefusal(key *access.Key, reason string) {
	who := store.ArrivalKey{Signal: store.Refusal}
	if key != nil {
		who.Workspace, who.KeyName = key.Workspace, key.Name
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.note(who, spend.Name(reason))
}

// Last returns when a client last sent a signal with a key, or zero.
func (a *Recorder) Last(key *access.Key, client string, signal Signal) spend.Instant {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.known[a.sender(key, client, signal)].Last
}

func (a *Recorder) sender(key *access.Key, client string, signal Signal) store.ArrivalKey {
	who := store.ArrivalKey{Workspace: key.Workspace, KeyName: key.Name, Client: spend.Name(client), Signal: signal}
	ours := client == spend.ClaudeCode || client == spend.Codex || client == spend.GeminiCLI
	if !ours && a.known[who].Last == 0 && a.rows[owner(who)] >= maxArrivals {
		who.Client = otherClients
	}
	return who
}

func owner(who store.ArrivalKey) [2]string { return [2]string{who.Workspace, who.KeyName} }

func (a *Recorder) note(who store.ArrivalKey, reason string) (first spend.Instant) {
	now := spend.InstantOf(time.Now())
	first = a.known[who].First
	if first == 0 {
		first = now
		a.rows[owner(who)]++
	}
	arrival := store.Arrival{ArrivalKey: who, First: first, Last: now, Reason: reason}
	a.known[who], a.unsaved[who] = arrival, arrival
	return first
}

// Save stores the notes that were made since it last succeeded.
func (a *Recorder) Save(ctx context.Context) error {
	a.mutex.Lock()
	notes := slices.Collect(maps.Values(a.unsaved))
	stale := a.db.Shared() && time.Since(a.loaded) > reloadAfter
	a.mutex.Unlock()
	if stale {
		if err := a.load(ctx); err != nil {
			return err
		}
	}
	if len(notes) == 0 {
		return nil
	}
	err := a.db.Write(ctx, func(tx *store.Tx) error {
		for _, note := range notes {
			if err := tx.SaveArrival(note); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, note := range notes {
		if a.unsaved[note.ArrivalKey] == note {
			delete(a.unsaved, note.ArrivalKey)
		}
	}
	return nil
}

// NoteAdvice notes what would make a client's spans tell the cost of its calls.
func (a *Recorder) NoteAdvice(key *access.Key, client, topic, advice string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.note(a.sender(key, client, store.Advice+Signal(topic)), advice)
}
