package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/service"
)

// markSetupCommands says what the commands that set up this machine do while GASTO_URL is set.
func markSetupCommands(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "doctor":
			worksRemotelyWith("team", cmd)
		case "hook", execClientName, "statusline", "setup", "fix":
			concernsThisMachine(cmd)
		}
	}
}

type teamReader struct{ a *app }

func (a *app) answers() teamReader { return teamReader{a} }

func (r teamReader) Team(ctx context.Context, _ string, _ time.Time) (senders.Team, error) {
	return call(ctx, r.a, service.Team, service.None{})
}

type screenPage = screenLayout
