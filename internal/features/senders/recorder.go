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

// Signal is a kind of telemetry.
type Signal = store.Signal

// The signals of OpenTelemetry.
const (
	Logs    = store.Logs
	Traces  = store.Traces
	Metrics = store.Metrics
)

const (
	// maxRowsPerKey limits the stored rows of one key, since senders choose their own client names.
	maxRowsPerKey = 100
	// otherClients is the client name under which further senders are recorded.
	otherClients = "other"
	// reloadAfter is how often a replica reads what the other replicas have recorded.
	reloadAfter = 10 * time.Second
)

// Recorder records when each sender was last seen. It keeps the times in memory, so recording
// costs no write, and Save stores the latest ones. It is safe for concurrent use.
type Recorder struct {
	db *store.DB

	mutex     sync.Mutex
	known     map[store.LastSeenKey]store.LastSeen
	unsaved   map[store.LastSeenKey]store.LastSeen
	rowCounts map[[2]string]int // by workspace and key name
	loadedAt  time.Time
}

// NewRecorder returns a recorder that starts from the stored times.
func (s Senders) NewRecorder(ctx context.Context) (*Recorder, error) {
	r := &Recorder{
		db: s.db, rowCounts: map[[2]string]int{},
		known: map[store.LastSeenKey]store.LastSeen{}, unsaved: map[store.LastSeenKey]store.LastSeen{},
	}
	return r, r.load(ctx)
}

// load takes over the stored times that are later than those in memory.
func (r *Recorder) load(ctx context.Context) error {
	return r.db.Read(ctx, func(tx *store.Tx) error {
		stored, err := tx.LastSeen().List()
		r.mutex.Lock()
		defer r.mutex.Unlock()
		for _, row := range stored {
			own, known := r.known[row.LastSeenKey]
			if !known {
				r.rowCounts[owner(row.LastSeenKey)]++
			}
			if row.Last > own.Last {
				r.known[row.LastSeenKey] = row
			}
		}
		r.loadedAt = time.Now()
		return err
	})
}

// Record records that a client has just sent a signal, and returns when it first did.
func (r *Recorder) Record(key *access.Key, client string, signal Signal) (first spend.Instant) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.note(r.rowKey(key, client, signal), "")
}

// RecordAdvice records how a client could make its spans show the cost of its calls.
func (r *Recorder) RecordAdvice(key *access.Key, client, topic, advice string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.note(r.rowKey(key, client, store.AdviceSignal+Signal(topic)), advice)
}

// RecordRejection records why an export was rejected. The key is nil if the export had none.
func (r *Recorder) RecordRejection(key *access.Key, reason string) {
	who := store.LastSeenKey{Signal: store.RefusalSignal}
	if key != nil {
		who.Workspace = key.Workspace
		who.KeyName = key.Name
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.note(who, spend.CleanName(reason))
}

// Last returns when a client last sent a signal with a key, or zero.
func (r *Recorder) Last(key *access.Key, client string, signal Signal) spend.Instant {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.known[r.rowKey(key, client, signal)].Last
}

// rowKey returns the row that a signal is recorded in.
func (r *Recorder) rowKey(key *access.Key, client string, signal Signal) store.LastSeenKey {
	who := store.LastSeenKey{Workspace: key.Workspace, KeyName: key.Name, Client: spend.CleanName(client), Signal: signal}
	if !spend.IsCodingClient(client) && r.known[who].Last == 0 && r.rowCounts[owner(who)] >= maxRowsPerKey {
		who.Client = otherClients
	}
	return who
}

func owner(who store.LastSeenKey) [2]string { return [2]string{who.Workspace, who.KeyName} }

func (r *Recorder) note(who store.LastSeenKey, reason string) (first spend.Instant) {
	now := spend.InstantOf(time.Now())
	first = r.known[who].First
	if first == 0 {
		first = now
		r.rowCounts[owner(who)]++
	}
	row := store.LastSeen{LastSeenKey: who, First: first, Last: now, Reason: reason}
	r.known[who] = row
	r.unsaved[who] = row
	return first
}

// Save stores what was recorded since it last succeeded.
func (r *Recorder) Save(ctx context.Context) error {
	r.mutex.Lock()
	notes := slices.Collect(maps.Values(r.unsaved))
	stale := r.db.Shared() && time.Since(r.loadedAt) > reloadAfter
	r.mutex.Unlock()
	if stale {
		if err := r.load(ctx); err != nil {
			return err
		}
	}
	if len(notes) == 0 {
		return nil
	}
	err := r.db.Write(ctx, func(tx *store.Tx) error {
		for _, note := range notes {
			if err := tx.LastSeen().Save(note); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, note := range notes {
		if r.unsaved[note.LastSeenKey] == note {
			delete(r.unsaved, note.LastSeenKey)
		}
	}
	return nil
}
