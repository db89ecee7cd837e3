package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/rules/english"
	"github.com/gasto-dev/gasto/internal/service"
)

func runTeamDoctor(ctx context.Context, a *app) error {
	team, err := call(ctx, a, service.Team, service.None{})
	if err := a.show(team, err, func() { drawTeam(a.out, team) }); err != nil {
		return err
	}
	silent := 0
	for _, member := range team.Members {
		if member.State == senders.Silent || member.State == senders.NoTelemetry {
			silent++
		}
	}
	if silent == 0 {
		return nil
	}
	return fmt.Errorf("%s gone silent; `gasto doctor` on their machines says why", english.Count(silent, "sender"))
}

func drawTeam(out *tty.Screen, team senders.Team) {
	if len(team.Members) == 0 {
		out.Paragraph("", tty.Plain.Of("Nobody sends to this server yet. "+
			"`gasto setup --team URL` prints the settings to roll out."))
		return
	}
	states := map[string]tty.Span{
		senders.Silent: tty.Danger.Of("silent"), senders.NoTelemetry: tty.Warning.Of("telemetry stopped"),
		senders.NeverSeen: tty.Dim.Of("nothing yet"), senders.Active: tty.Accent.Of("ok"),
	}
	day := func(at *time.Time) tty.Span {
		if at == nil {
			return tty.Dim.Of("-")
		}
		return tty.Plain.Of(at.Local().Format(time.DateOnly))
	}
	table := tty.Table{Columns: []tty.Column{
		{Title: "user"},
		{Title: "state", NeverTruncate: true},
		{Title: "last call", NeverTruncate: true},
		{Title: "last telemetry", NeverTruncate: true, DropOrder: 1},
	}}
	for _, member := range team.Members {
		name := member.Name
		if member.Kind == "key" {
			name = "key " + name
		}
		table.Row(tty.Plain.Of(name), states[member.State], day(member.Last), day(member.Telemetry))
	}
	out.Table(&table)
}
