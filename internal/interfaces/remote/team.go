package remote

import (
	"context"
	"fmt"

	"github.com/gasto-dev/gasto/internal/features/auth"
	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/teamsync"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/service"
)

// Inbox implements teamsync.Server.
func (c Client) Inbox(ctx context.Context) (teamsync.Inbox, error) {
	return Call(ctx, c, service.Inbox, service.None{})
}

// Send implements teamsync.Server.
func (c Client) Send(ctx context.Context, lines []byte) (teamsync.Receipt, error) {
	receipt, err := Call(ctx, c, service.Push, service.PushRequest{RawBody: lines})
	if err == nil && receipt.Refused == nil { // another program answered 200, and has stored nothing
		err = fmt.Errorf("the server %w", errNotGasto)
	}
	return receipt, err
}

// Ask returns why the server's budgets and limits stop a session, or nil.
func (c Client) Ask(ctx context.Context, q ledger.HookQuestion) (*limit.Refusal, error) {
	answer, err := Call(ctx, c, service.Hook, service.WithBody[teamsync.Asked]{Body: teamsync.AskedOf(q)})
	return answer.Stop, err
}

// OwnKey returns what the server knows of the client's key.
func (c Client) OwnKey(ctx context.Context) (auth.Key, error) {
	return Call(ctx, c, service.OwnKey, service.None{})
}
