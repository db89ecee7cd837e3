package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/gasto-dev/gasto/internal/features/auth"
	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/spend"
)

// askTeamServer checks the server in GASTO_URL, and notes what it has had from this machine's key.
func (e *examination) askTeamServer(ctx context.Context) senders.Check {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var key auth.Key
	server, err := teamServer()
	if err == nil {
		e.team = server.Server
		key, err = server.OwnKey(ctx)
	}
	if err == nil && key.Role == access.Agent { // any other is told of every sender
		err = server.Get(ctx, "/api/v1/doctor", &e.theirs)
	}
	if err != nil {
		return senders.Check{Source: "server", Health: senders.Broken, Summary: err.Error(),
			Advice: "Until that is mended, nothing is pushed and the team's budgets are not checked."}
	}
	return senders.Check{Source: "server", Health: senders.Working, Summary: fmt.Sprintf("%s knows the %s key %s", settings.Origin(server.URL), key.Role, key.Name)}
}

func (a *app) doctorTeam(ctx context.Context) error {
	if err := a.catchUp(ctx); err != nil {
		return err
	}
	team, err := a.answers().Team(ctx, spend.DefaultWorkspace, time.Now())
	if err := a.show(team, err, func() { a.drawTeam(team) }); err != nil {
		return err
	}
	var quiet int64
	for _, member := range team.Members {
		if member.State == senders.Silent || member.State == senders.NoTelemetry {
			quiet++
		}
	}
	if quiet == 0 {
		return nil
	}
	return fmt.Errorf("%s gone silent; `gasto doctor` on their machines says why", count(quiet, "sender"))
}

func (a *app) drawTeam(team senders.Team) {
	if len(team.Members) == 0 {
		a.out.Paragraph("", tty.Plain.Of("Nobody sends to this server yet. `gasto setup --team URL` prints the settings to roll out."))
		return
	}
	states := map[string]tty.Span{
		senders.Silent: tty.Danger.Of("silent"), senders.NoTelemetry: tty.Warning.Of("telemetry stopped"),
		senders.NeverHeard: tty.Dim.Of("nothing yet"), senders.Heard: tty.Accent.Of("ok"),
	}
	day := func(at *time.Time) tty.Span {
		if at == nil {
			return tty.Dim.Of("-")
		}
		return tty.Plain.Of(at.Local().Format(time.DateOnly))
	}
	table := tty.Table{Columns: []tty.Column{{Title: "user"}, {Title: "state", Exact: true}, {Title: "last call", Exact: true}, {Title: "last telemetry", Exact: true, Spare: 1}}}
	for _, member := range team.Members {
		name := member.Name
		if member.Kind == "key" {
			name = "key " + name
		}
		table.Row(tty.Plain.Of(name), states[member.State], day(member.Last), day(member.Telemetry))
	}
	a.out.Table(&table)
}
