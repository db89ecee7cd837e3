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

// followPeriod is the pause between readings of the local logs. A reading that
// finds nothing new reads only their sizes and times.
const followPeriod = 2 * time.Second

// logsPart keeps the local logs up to date while the server runs.
func logsPart(a *app, cmd *cobra.Command) mount {
	off := cmd.Flags().Bool("no-logs", false, "do not follow this machine's logs")
	return func(_ context.Context, s *server.Server) error {
		if *off {
			return nil
		}
		logged := map[ingest.Problem]bool{}
		first := true
		s.Every(server.Job{Name: "logs", Period: followPeriod, Run: func(ctx context.Context) error {
			if first { // half of a history must not become the alerts' baseline
				defer s.Scheduler.Pause()()
				first = false
			}
			options := ingest.Options{Workspace: spend.DefaultWorkspace}
			result, err := ingest.Read(ctx, s.Meter, ingest.LocalPlaces(os.Getenv), options)
			if err == nil {
				logged = logNewProblems(s.Log, result, logged)
			}
			return err
		}})
		return nil
	}
}

// logNewProblems logs the problems that were not logged before, and returns all the current ones.
func logNewProblems(log *slog.Logger, result ingest.Result, logged map[ingest.Problem]bool) map[ingest.Problem]bool {
	now := map[ingest.Problem]bool{}
	byMessage := map[string][]ingest.Problem{"could not read a log": result.Unreadable, "skipped a line": result.Named}
	for message, problems := range byMessage {
		for _, problem := range problems {
			now[problem] = true
			if !logged[problem] {
				log.Warn(message, "where", problem.String())
			}
		}
	}
	return now
}
