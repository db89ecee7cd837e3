package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/auth"
	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

// setupKeyPrefix begins the names of the keys that setup makes, and may revoke.
const setupKeyPrefix = "setup-"

const defaultServerURL = "http://" + server.DefaultAddress

// chooseServer fills in what the flags leave out, from what the client is set
// to and from this machine's server. It returns what the user should know.
func (a *app) chooseServer(ctx context.Context, s *setup, set settings.Server) (notes []string, err error) {
	if s.server, err = checkServer(s.server); err != nil {
		return nil, err
	}
	if err := a.open(ctx); err != nil {
		return nil, err
	}
	running, err := a.Senders.ServerURL(ctx)
	if err != nil {
		return nil, err
	}
	held, err := a.localKey(ctx, set.Key)
	if err != nil {
		return nil, err
	}
	local := cmp.Or(running, defaultServerURL)
	// A key that this machine never made is for a server elsewhere, which stays.
	elsewhere := set.Key != "" && held == nil && set.URL != local
	if s.server.URL == "" {
		s.server.URL = local
		if elsewhere || held != nil && (running == "" || !isLoopback(set.URL)) {
			s.server.URL = cmp.Or(set.URL, local)
		}
	}
	here := s.server.URL == local || isLoopback(s.server.URL) || held != nil && s.server.URL == set.URL
	switch {
	case s.server.Key != "":
	case elsewhere && s.server.URL == set.URL, here && held != nil && held.Revoked == 0 && access.Write.MetBy(held.Role):
		s.server.Key = set.Key
	case here:
		s.server.Key = settings.KeyToCome
		if running == "" {
			notes = append(notes, "No server is running. Calls arrive only while `gasto serve` runs.")
		}
	default:
		return nil, usageError("a server elsewhere needs --key; `gasto keys create --role agent` makes one there")
	}
	if strings.HasPrefix(s.server.URL, "http:") && !isLoopback(s.server.URL) {
		notes = append(notes, "Without https, the key and the telemetry cross the network in the clear.")
	}
	return notes, nil
}

// checkServer takes an address and a key as people paste them.
func checkServer(s settings.Server) (settings.Server, error) {
	s.Key = strings.TrimSpace(s.Key)
	if s.Key != "" && !settings.IsKey(s.Key) {
		return s, usageError("--key takes a key from `gasto keys create`, which begins with gasto_")
	}
	s.URL = strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(s.URL), "/"), "/v1/logs")
	if s.URL != "" && (settings.Origin(s.URL) == "" || strings.ContainsAny(s.URL, "?#@ ")) {
		return s, usageError("--url takes an address like %s, with no password or query", defaultServerURL)
	}
	return s, nil
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // a name is no address, and so not loopback
	return u.Hostname() == "localhost" || ip.IsLoopback()
}

// localKey returns the key of this machine that has a secret, live or not, or nil.
func (a *app) localKey(ctx context.Context, secret string) (*access.Key, error) {
	keys, err := a.Auth.Keys(ctx)
	if i := slices.IndexFunc(keys, func(k access.Key) bool { return k.Hash == access.HashOf(secret) }); i >= 0 {
		return &keys[i], err
	}
	return nil, err
}

func (a *app) makeSetupKey(ctx context.Context, s *setup) (err error) {
	if s.server.Key != settings.KeyToCome {
		return nil
	}
	key := access.Key{Workspace: spend.DefaultWorkspace, Role: access.Agent, Name: setupKeyPrefix + s.client.Name}
	for n := 2; ; n++ { // another of the client's folders may have the name
		if s.server.Key, err = a.Auth.CreateKey(ctx, &key); !errors.Is(err, auth.ErrKeyExists) {
			return err
		}
		key.Name = fmt.Sprintf("%s%s-%d", setupKeyPrefix, s.client.Name, n)
	}
}

// revokeSetupKeys ends those of the keys that setup made.
func (a *app) revokeSetupKeys(ctx context.Context, secrets []string) error {
	if err := a.open(ctx); err != nil {
		return err
	}
	for _, secret := range secrets {
		key, err := a.localKey(ctx, secret)
		if key != nil && key.Revoked == 0 && strings.HasPrefix(key.Name, setupKeyPrefix) {
			err = a.Auth.RevokeKey(ctx, key.Workspace, key.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
