package cli

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/ingest"
	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/spend"
)

// followPeriod is the pause between passes over the local logs. A pass that
// finds nothing new reads only their sizes and times.
const followPeriod = 2 * time.Second

func init() { registerServePart(followPart) }

// followPart keeps the local logs up to date while the server runs.
func followPart(a *app, cmd *cobra.Command) mount {
	off := cmd.Flags().Bool("no-logs", false, "do not follow this machine's logs")
	return func(_ context.Context, s *server.Server) error {
		if *off {
			return nil
		}
		told := map[ingest.Problem]bool{}
		first := true
		s.Every(server.Job{Name: "logs", Period: followPeriod, Run: func(ctx context.Context) error {
			if first { // half of a history must not become the alerts' baseline
				defer s.Patrol.Pause()()
				first = false
			}
			result, err := ingest.Read(ctx, s.Meter, ingest.LocalPlaces(os.Getenv), ingest.Options{Workspace: spend.DefaultWorkspace})
			if err == nil {
				told = logNewProblems(s.Log, result, told)
			}
			return err
		}})
		return nil
	}
}

// logNewProblems logs those that were not told, and returns all that there are now.
func logNewProblems(log *slog.Logger, result ingest.Result, told map[ingest.Problem]bool) map[ingest.Problem]bool {
	now := map[ingest.Problem]bool{}
	for message, problems := range map[string][]ingest.Problem{"could not read a log": result.Unreadable, "skipped a line": result.Named} {
		for _, problem := range problems {
			now[problem] = true
			if !told[problem] {
				log.Warn(message, "where", problem.String())
			}
		}
	}
	return now
}
