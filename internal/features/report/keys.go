package report

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// A call's key never comes from its run, as other labels may: whoever joins a
// run must not gain the sight of the calls that it had.
func init() {
	builtIn = append(builtIn, dimension{name: access.KeyAttribute, value: func(l *line, _ *Query) string {
		return l.labels.Get(access.KeyAttribute)
	}})
}

// QueryFor reads the filter on behalf of a key: in its workspace, and for an
// agent key within its own calls.
func (f Filter) QueryFor(key *access.Key, now time.Time) (Query, error) {
	q, err := f.Query(key.Workspace, now)
	if err != nil || access.Read.MetBy(key.Role) {
		return q, err
	}
	for _, name := range q.Where[access.KeyAttribute] {
		if name != key.Name {
			return q, invalid("an agent key reads no spend but its own; leave out key=%s, or use a viewer key", name)
		}
	}
	q.Where[access.KeyAttribute] = []string{key.Name}
	return q, nil
}

// Key is a key in the form that gasto publishes.
type Key struct {
	Name      string            `json:"name"`
	Role      access.Role       `json:"role"`
	Workspace string            `json:"workspace"`
	Labels    map[string]string `json:"labels"`
	Created   time.Time         `json:"created_at"`
	Revoked   *time.Time        `json:"revoked_at"`
}

// PublishKey returns what may be shown of a key.
func PublishKey(k *access.Key) Key {
	return Key{k.Name, k.Role, k.Workspace, k.Bound(), k.Created.Time(), timeOrNil(k.Revoked)}
}

func timeOrNil(at spend.Instant) *time.Time {
	if at == 0 {
		return nil
	}
	return new(at.Time())
}

// Keys returns every key of every workspace, revoked or not, the oldest first.
func (r *Reader) Keys(ctx context.Context) (keys []access.Key, err error) {
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		keys, err = tx.Keys()
		return err
	})
	return keys, err
}

// KeysOf returns what may be shown of a workspace's keys, or of all if it is "".
func (r *Reader) KeysOf(ctx context.Context, workspace string) ([]Key, error) {
	stored, err := r.Keys(ctx)
	keys := []Key{}
	for i := range stored {
		if workspace == "" || stored[i].Workspace == workspace {
			keys = append(keys, PublishKey(&stored[i]))
		}
	}
	return keys, err
}

// KeyChanges returns a number that rises whenever a key is made or revoked.
func (r *Reader) KeyChanges(ctx context.Context) (changes int64, err error) {
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		changes, err = tx.KeyChanges()
		return err
	})
	return changes, err
}
