package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/gasto-dev/gasto/internal/features/auth"
	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/rules/access"
)

// askTimeout is the longest that the doctor waits for one server.
const askTimeout = 5 * time.Second

// Servers asks gasto servers over HTTP. The errors of Ping and Checkup continue
// a sentence about the server, such as "does not answer".
type Servers interface {
	Ping(ctx context.Context, url string) error
	// Checkup returns what a server has received from the senders that a key may know of.
	Checkup(ctx context.Context, server settings.Server) (senders.Checkup, error)
	// KeyRefused reports whether an error of Checkup means that the server does not accept the key.
	KeyRefused(error) bool
	// Team returns the server in GASTO_URL, and what it knows of the key in GASTO_KEY.
	Team(ctx context.Context) (settings.Server, auth.Key, error)
}

func (e *examination) checkLocalServer(ctx context.Context) senders.Check {
	if e.localURL == "" {
		return serverCheck(senders.Off, "not running on this machine",
			"Telemetry needs `gasto serve`, here or elsewhere. Logs do not.")
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := e.Servers.Ping(ctx, e.localURL); err != nil {
		return serverCheck(senders.Broken, fmt.Sprintf("%s %v", e.localURL, err),
			"See its log, and start `gasto serve` again.")
	}
	return serverCheck(senders.Working, "listening at "+e.localURL, "")
}

// checkTeamServer also stores in e what the server has received with this machine's key.
func (e *examination) checkTeamServer(ctx context.Context) senders.Check {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	server, key, err := e.Servers.Team(ctx)
	if err == nil && key.Role == access.Agent { // any other role would be told of every sender
		var checkup senders.Checkup
		checkup, err = e.Servers.Checkup(ctx, server)
		e.teamServer = server
		e.team = checkup.Arrivals
	}
	if err != nil {
		return serverCheck(senders.Broken, err.Error(),
			"Until that is mended, nothing is pushed and the team's budgets are not checked.")
	}
	summary := fmt.Sprintf("%s knows the %s key %s", settings.Origin(server.URL), key.Role, key.Name)
	return serverCheck(senders.Working, summary, "")
}

func serverCheck(health senders.Health, summary, advice string) senders.Check {
	return senders.Check{Source: "server", Health: health, Summary: summary, Advice: advice}
}
