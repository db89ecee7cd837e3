package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/interfaces/server"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
	"github.com/gasto-dev/gasto/internal/spend"
)

func init() {
	register((*app).alertsCommand)
	registerServePart((*app).alertsPart)
}

// alertsPart has the server judge spend as it comes, and take alerts to webhooks.
func (a *app) alertsPart(*cobra.Command) mount {
	return func(_ context.Context, s *server.Server) error {
		s.Patrol = watch.NewPatrol(a.Watcher, s.Log)
		s.Every(server.Job{Name: "alerts", Period: watch.Period, Run: s.Patrol.Round})
		s.Every(server.Job{Name: "webhooks", Period: watch.Period, Run: a.Watcher.Deliver})
		return nil
	}
}

type alertsOptions struct {
	workspace string
	all       bool
}

func (a *app) alertsCommand() *cobra.Command {
	var o alertsOptions
	cmd := &cobra.Command{
		Use:   "alerts",
		Short: "Look for spend that is new, climbing or spiking, and list the alerts",
		Long: `Reads the logs, judges what is new, and lists the open alerts. It also takes them
to the webhooks in gasto.toml, so it can run from cron. gasto serve does all this
by itself.

The first import is the baseline and fires nothing. Each alert fires once.`,
		Example: `  gasto alerts
  gasto alerts dismiss 3fa2c1d0
  gasto alerts dismiss --all`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.checkAlerts(cmd.Context(), o) },
	}
	cmd.PersistentFlags().StringVar(&o.workspace, "workspace", spend.DefaultWorkspace, "the `name` of the workspace")
	cmd.Flags().BoolVar(&o.all, "all", false, "list the dismissed alerts too")

	dismiss := &cobra.Command{
		Use:               "dismiss ID... | --all",
		Short:             "Close alerts; they do not fire again",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, ids []string) error { return a.dismissAlerts(cmd.Context(), o, ids) },
	}
	dismiss.Flags().BoolVar(&o.all, "all", false, "dismiss every open alert")
	cmd.AddCommand(dismiss)
	return cmd
}

func (a *app) checkAlerts(ctx context.Context, o alertsOptions) error {
	if err := a.catchUp(ctx); err != nil {
		return err
	}
	alerts, err := a.answers().Alerts(ctx, o.workspace, o.all)
	if err != nil {
		return err
	}
	if a.json {
		return a.writeJSON(alerts)
	}
	a.drawAlerts(alerts.Alerts)
	for _, climb := range alerts.Climbing {
		a.out.Line()
		a.out.Line(tty.Warning.Of("already climbing"), tty.Dim.Of(" · the first import showed it, so no alert has fired"))
		a.out.Paragraph("  ", tty.Plain.Of(climb.Summary))
		a.out.Paragraph("  ", tty.Accent.Of(climb.Cure))
	}
	return nil
}

// Alerts judges and delivers first, as a running server would have.
func (l localAnswers) Alerts(ctx context.Context, workspace string, dismissedToo bool) (none watch.Alerts, err error) {
	workspaces, err := l.Workspaces(ctx)
	if err != nil {
		return none, err
	}
	if !slices.Contains(workspaces, workspace) {
		return none, usageError("there is no workspace %q; there are: %s", workspace, strings.Join(workspaces, ", "))
	}
	if _, err := l.app.Watcher.Judge(ctx, workspace); err != nil {
		return none, err
	}
	if err := l.app.Watcher.Deliver(ctx); err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			l.app.errs.Line(tty.Warning.Of("gasto: "), tty.Plain.Of(line))
		}
	}
	return l.app.Watcher.Outlook(ctx, workspace, dismissedToo)
}

func (a *app) drawAlerts(alerts []watch.Alert) {
	if len(alerts) == 0 {
		a.out.Paragraph("", tty.Plain.Of("No open alerts. gasto warns of spend that is new, climbing or spiking since its first import."))
		return
	}
	for _, alert := range alerts {
		kind := tty.Warning.Of(alert.Kind)
		state := ""
		if alert.Dismissed != nil {
			kind.Style, state = tty.Dim, " · dismissed"
		}
		a.out.Line(kind, tty.Dim.Sprintf(" · %s · %s%s", alert.At.Format("2 Jan 2006"), alert.ID, state))
		a.out.Paragraph("  ", tty.Plain.Of(alert.Summary))
		a.out.Paragraph("  ", tty.Accent.Of(alert.Cure))
		if alert.Undelivered != "" {
			a.out.Paragraph("  ", tty.Dim.Sprintf("It has not reached a webhook: %s.", alert.Undelivered))
		}
		a.out.Line()
	}
	a.out.Paragraph("", tty.Dim.Of("Close one with `gasto alerts dismiss ID`."))
}

func (a *app) dismissAlerts(ctx context.Context, o alertsOptions, ids []string) error {
	if o.all == (len(ids) > 0) {
		return usageError("name the ids of the alerts to dismiss, or else add --all")
	}
	if err := a.open(ctx); err != nil {
		return err
	}
	known, err := a.orders().Alerts(ctx, o.workspace, !o.all)
	if o.all {
		for _, alert := range known.Alerts {
			ids = append(ids, alert.ID)
		}
	}
	var keys []string
	for _, id := range ids {
		alert, unknown := known.Find(id)
		keys = append(keys, alert.Key)
		err = errors.Join(err, unknown)
	}
	if err != nil {
		return err
	}
	if err := a.orders().DismissAlerts(ctx, o.workspace, keys...); err != nil {
		return err
	}
	if a.json {
		return a.writeJSON(map[string][]string{"dismissed": orEmpty(ids)})
	}
	a.out.Line(tty.Plain.Sprintf("Dismissed %s.", count(int64(len(keys)), "alert")))
	return nil
}

// drawAlertLine tells of the open alerts in one line, the latest by name.
func (a *app) drawAlertLine(alerts []watch.Alert) {
	if len(alerts) == 0 {
		return
	}
	label := count(int64(len(alerts)), "alert") + " (`gasto alerts`): "
	a.out.Line(tty.Warning.Of(label), tty.Plain.Of(tty.Fit(alerts[0].Summary, max(a.out.Width()-tty.Width(label), 1))))
}
