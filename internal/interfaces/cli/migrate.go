package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

func init() { register(migrateCommand) }

func migrateCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "migrate",
		Short: "Copy this machine's gasto.db into PostgreSQL",
		Long: `Copies every call, key, budget and credit into the empty PostgreSQL database that
GASTO_DATABASE_URL names, all or nothing. Stop the server first. gasto.db stays.`,
		Example:           "  GASTO_DATABASE_URL=postgres://gasto@db.example.com/gasto gasto migrate",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return migrate(cmd.Context(), a) },
	}
}

func migrate(ctx context.Context, a *app) error {
	if os.Getenv(databaseVariable) == "" {
		return usageError("set %s to the PostgreSQL database to copy into", databaseVariable)
	}
	if err := openToCopy(ctx, a, ""); err != nil {
		return err
	}
	running, err := a.Senders.ServerURL(ctx)
	if err != nil {
		return err
	}
	if running != "" && portIsOpen(ctx, running) {
		return fmt.Errorf("the server at %s still writes to %s, and what it adds would be left behind; stop it first",
			running, a.Meter.DB())
	}
	if err := a.close(); err != nil {
		return err
	}
	if err := a.open(ctx); err != nil {
		return err
	}
	return restore(ctx, a, a.Home.DatabasePath())
}

// portIsOpen reports whether a server still runs, healthy or not. One that was killed leaves its URL behind.
func portIsOpen(ctx context.Context, url string) bool {
	_, address, _ := strings.Cut(url, "://")
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	return err == nil && conn.Close() == nil
}
