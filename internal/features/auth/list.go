package auth

import (
	"context"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/store"
)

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
	return Key{k.Name, k.Role, k.Workspace, k.Bound(), k.Created.Time(), k.Revoked.TimeOrNil()}
}

// Keys returns every key of every workspace, revoked or not, the oldest first.
func (a Auth) Keys(ctx context.Context) ([]access.Key, error) {
	return store.ReadValue(ctx, a.db, func(tx *store.Tx) ([]access.Key, error) {
		return tx.Keys().List()
	})
}

// KeysOf returns what may be shown of a workspace's keys, or of all if it is "".
func (a Auth) KeysOf(ctx context.Context, workspace string) ([]Key, error) {
	stored, err := a.Keys(ctx)
	keys := []Key{}
	for i := range stored {
		if workspace == "" || stored[i].Workspace == workspace {
			keys = append(keys, PublishKey(&stored[i]))
		}
	}
	return keys, err
}
