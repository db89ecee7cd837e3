package remote

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/teamsync"
	"github.com/gasto-dev/gasto/internal/rules/limit"
)

// Ask returns why the server's budgets and limits stop a session, or nil.
func (c Client) Ask(ctx context.Context, q ledger.Question) (*limit.Refusal, error) {
	answer, err := send[teamsync.Verdict](ctx, c, http.MethodPost, "/hook", teamsync.AskedOf(q))
	return answer.Stop, err
}

// Inbox asks where the key's pushes go.
func (c Client) Inbox(ctx context.Context) (teamsync.Inbox, error) {
	return get[teamsync.Inbox](ctx, c, "/push", nil)
}

// Send delivers a part of a push.
func (c Client) Send(ctx context.Context, lines []byte) (teamsync.Receipt, error) {
	receipt, err := ask[teamsync.Receipt](ctx, c, http.MethodPost, "/push", lines, "application/gzip")
	if err == nil && receipt.Refused == nil { // whatever else says 200 has stored nothing
		err = fmt.Errorf("the server %w", errStranger)
	}
	return receipt, err
}
