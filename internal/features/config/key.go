package config

import (
	"cmp"
	"errors"
	"strings"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

const keyKey = "key"

// Key is one [[key]]. The deployment gives its secret to both the server and the caller.
type Key struct {
	Name      string `toml:"name"`
	Role      string `toml:"role"`
	KeyEnv    string `toml:"key_env"`
	Workspace string `toml:"workspace"`
}

// Access returns the key as it is stored, without its hash.
func (k Key) Access() *access.Key {
	workspace := cmp.Or(k.Workspace, spend.DefaultWorkspace)
	return &access.Key{Name: k.Name, Role: access.Role(k.Role), Workspace: workspace}
}

// check returns the first error, and the TOML key that caused it.
func (k Key) check() (key string, err error) {
	if _, err := access.ParseRole(k.Role); err != nil {
		return "role", err
	}
	switch {
	case k.Name == "":
		return "name", errors.New(`a key needs a line like name = "shop"`)
	case k.KeyEnv == "" || strings.HasPrefix(k.KeyEnv, access.SecretPrefix):
		return "key_env", errors.New("key_env is the name of a variable, like SHOP_KEY, and not the key itself")
	}
	return "name", k.Access().Check()
}

func (d *document) keys(keys []Key) ([]Key, error) {
	for i, k := range keys {
		if key, err := k.check(); err != nil {
			return nil, d.errorAt(keyKey, i, key, err)
		}
	}
	return keys, nil
}
