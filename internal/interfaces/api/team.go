package api

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/klauspost/compress/gzip"

	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/features/teamsync"
	"github.com/gasto-dev/gasto/internal/formats/source/syncformat"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

func init() { register((*api).teamRoutes) }

// maxPushBytes bounds a parcel while it is packed, and uploadTimeout is for it to arrive.
const (
	maxPushBytes  = 4 << 20
	uploadTimeout = 2 * time.Minute
)

type pushInput struct {
	RawBody []byte `contentType:"application/gzip"`
}

func (a *api) teamRoutes() {
	route(a, operation{path: "/team", id: "team", summary: "When each user was last heard from", need: access.Read},
		func(ctx context.Context, key *access.Key, _ *struct{}) (senders.Team, error) {
			return a.Senders.Team(ctx, key.Workspace, time.Now())
		})
	route(a, operation{path: "/push", id: "inbox", summary: "Where this key's pushes go", need: access.Write},
		func(ctx context.Context, key *access.Key, _ *struct{}) (teamsync.Inbox, error) {
			return a.Sync.Inbox(ctx, key.Workspace)
		})
	route(a, operation{
		method: http.MethodPost, path: "/push", id: "push", summary: "Take a laptop's calls, as `gasto push` sends them", need: access.Write,
		maxBodyBytes: maxPushBytes, bodyTimeout: uploadTimeout,
	}, a.push)
	route(a, operation{method: http.MethodPost, path: "/hook", id: "hook", summary: "Whether a session on a laptop may go on", need: access.Write},
		func(ctx context.Context, key *access.Key, in *body[teamsync.Asked]) (teamsync.Verdict, error) {
			return a.Sync.AskAs(ctx, key, in.Body)
		})
}

func (a *api) push(ctx context.Context, key *access.Key, in *pushInput) (teamsync.Receipt, error) {
	select { // unpacked, it takes as much memory as a query
	case a.reading <- struct{}{}:
		defer func() { <-a.reading }()
	case <-ctx.Done():
		return teamsync.Receipt{}, ctx.Err()
	}
	var lines []byte
	unpacker, err := gzip.NewReader(bytes.NewReader(in.RawBody))
	if err == nil {
		lines, err = io.ReadAll(io.LimitReader(unpacker, syncformat.MaxBytes+1))
	}
	if err != nil {
		return teamsync.Receipt{}, huma.Error400BadRequest("a push is JSON Lines packed with gzip, as `gasto push` sends it")
	} else if len(lines) > syncformat.MaxBytes {
		return teamsync.Receipt{}, huma.Error413RequestEntityTooLarge(fmt.Sprintf("a push may unpack to %d MiB; send it in parts", syncformat.MaxBytes>>20))
	}
	batch, err := syncformat.Unpack(lines)
	if err != nil {
		return teamsync.Receipt{}, huma.Error400BadRequest("the server cannot take this push: " + err.Error())
	}
	return a.Sync.Receive(ctx, key, batch)
}
