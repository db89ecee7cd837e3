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

// followPeriod is the pause between readings of the local logs.
const followPeriod = 2 * time.Second

const cannotWatch = "the folders of logs cannot be watched, so a new log may be read 30 seconds late; " +
	"raise fs.inotify.max_user_watches and max_user_instances, and restart"

// logsPart keeps the local logs up to date while the server runs.
func logsPart(a *app, cmd *cobra.Command) mount {
	off := cmd.Flags().Bool("no-logs", false, "do not follow this machine's logs")
	return func(_ context.Context, s *server.Server) error {
		if *off {
			return nil
		}
		logged := map[ingest.Problem]bool{}
		first := true
		follower := ingest.Follower{Meter: s.Meter, Options: ingest.Options{Workspace: spend.DefaultWorkspace}}
		s.Every(server.Job{Name: "logs", Period: followPeriod, Run: func(ctx context.Context) error {
			if first { // half of a history must not become the alerts' baseline
				defer s.Scheduler.Pause()()
				first = false
			}
			couldWatch := follower.WatchErr == nil
			result, err := follower.Read(ctx, ingest.LocalPlaces(os.Getenv))
			if couldWatch && follower.WatchErr != nil && ctx.Err() == nil {
				s.Log.Warn(cannotWatch, "error", follower.WatchErr)
			}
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
	if result.Partial { // the other logs still have their problems
		now = logged
	}
	byMessage := map[string][]ingest.Problem{"could not read a log": result.Unreadable, "skipped a line": result.Named}
	for message, problems := range byMessage {
		for _, problem := range problems {
			if !logged[problem] {
				log.Warn(message, "where", problem.String())
			}
			now[problem] = true
		}
	}
	return now
}
