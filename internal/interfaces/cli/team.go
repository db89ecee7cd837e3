package cli

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/features"
	"github.com/gasto-dev/gasto/internal/features/auth"
	"github.com/gasto-dev/gasto/internal/features/explain"
	"github.com/gasto-dev/gasto/internal/features/ledger"
	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/features/senders"
	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/interfaces/remote"
	"github.com/gasto-dev/gasto/internal/rules/diagnose"
)

// answers is what a team's server and the local database can both tell.
type answers interface {
	Overview(ctx context.Context, q report.Query) (features.Overview, error)
	PagedReports(ctx context.Context, q report.Query, page report.Page, groupings ...[]string) ([]*report.Table, error)
	ChosenRuns(ctx context.Context, q report.Query, choice report.RunChoice) (report.RunList, error)
	FullTree(ctx context.Context, q report.Query, owner, prefix string) ([]ledger.FullRun, error)
	Spread(ctx context.Context, q report.Query) (*report.Spread, error)
	Estimates(ctx context.Context, q report.Query) (report.Estimates, error)
	Why(ctx context.Context, q report.Query) (*diagnose.Diagnosis, error)
	WhyRun(ctx context.Context, q report.Query, prefix string) (*explain.RunStory, error)
	Compare(ctx context.Context, q report.Query, per string) (*explain.Comparison, error)
	Alerts(ctx context.Context, workspace string, dismissedToo bool) (watch.Alerts, error)
	Budgets(ctx context.Context, workspace string, now time.Time) (ledger.Budgets, error)
	Limits(ctx context.Context, workspace string) (ledger.Limits, error)
	Statement(ctx context.Context, workspace string, page ledger.StatementPage) (ledger.Statement, error)
	Approvals(ctx context.Context, workspace, owner string, all bool) (ledger.Approvals, error)
	Team(ctx context.Context, workspace string, now time.Time) (senders.Team, error)
	WholeBill(ctx context.Context, q report.Query) (report.UnitCosts, error)
	Reconciliation(ctx context.Context, q report.Query) (report.Reconciliation, error)
	ByTier(ctx context.Context, q report.Query) (*explain.Tiers, error)
	Rates(ctx context.Context, q report.Query, models []string) (report.Prices, error)
	Savings(ctx context.Context, q report.Query) (*explain.Savings, error)
	Shadows(ctx context.Context, q report.Query) (*explain.Shadows, error)
	Credits(ctx context.Context, workspace string) (ledger.Credits, error)
	KeysOf(ctx context.Context, workspace string) ([]auth.Key, error)
	AwaitAnswer(ctx context.Context, workspace, owner, id string, wait time.Duration) (ledger.Answer, error)
}

// With GASTO_URL set, a command that is in neither list is refused, so that a
// new one never passes the local database off as the team's.
var (
	// These ask the server, and have no database open.
	asksTheServer = []string{
		"", "report", "why", "reconcile", "prices", "savings", "shadow", "keys", "keys list", "alerts", "alerts dismiss",
		"budgets", "budgets set", "budgets remove", "credits", "credits add", "credits plan", "limits", "limits set", "limits lift",
		"approvals", "approvals approve", "approvals deny", "approvals ask", "approvals wait",
		"runs", "runs start", "runs call", "runs tool", "runs round", "runs state", "runs renew", "runs finish", "runs cancel",
	}
	// These, and those below them, are about this machine wherever the bill is kept.
	staysLocal = []string{"push", "hook", execClientName, "statusline", "setup", "fix", "doctor", "serve", "demo", "version", "help", "completion", cobra.ShellCompRequestCmd}
)

// answers returns whoever the command reads from.
func (a *app) answers() answers {
	if a.server != nil {
		return a.server
	}
	return localAnswers{a.Reader, a.Explainer, a.Ledger, a.Ledger.Runs(), a.Auth, a.Senders, a}
}

// localAnswers is the reader, and does by the way what a server's jobs would.
type localAnswers struct {
	*report.Reader
	*explain.Explainer
	*ledger.Ledger
	ledger.Runs
	auth.Auth
	senders.Senders
	app *app
}

// Overview looks for new alerts first.
func (l localAnswers) Overview(ctx context.Context, q report.Query) (features.Overview, error) {
	if err := l.app.Watcher.Glance(ctx, q.Workspace); err != nil {
		return features.Overview{}, err
	}
	return l.app.Overview(ctx, q)
}

// chooseAnswers points a command at the team's server, if there is one.
func (a *app) chooseAnswers(cmd *cobra.Command) (err error) {
	words := strings.Fields(cmd.CommandPath())[1:]
	switch name := strings.Join(words, " "); {
	case !hasTeam():
		return nil
	case slices.Contains(asksTheServer, name) || name == "doctor" && cmd.Flag("team").Value.String() == "true":
		if a.server, err = teamServer(); err != nil || !cmd.Flags().Changed("workspace") {
			return err
		}
		// The commands that the server's refusals quote name their workspace.
		key, err := a.server.OwnKey(cmd.Context())
		if err == nil && key.Workspace != cmd.Flag("workspace").Value.String() {
			return usageError("with GASTO_URL set, the key decides the workspace, and this one opens %s; leave out --workspace", key.Workspace)
		}
		return err
	case slices.Contains(staysLocal, words[0]):
		return nil
	}
	return usageError("`%s` needs the database itself, and GASTO_URL names a server; run it there, or unset GASTO_URL to use this machine's database", cmd.CommandPath())
}

func hasTeam() bool { return strings.TrimSpace(os.Getenv("GASTO_URL")) != "" }

// teamServer returns the server that GASTO_URL and GASTO_KEY name.
func teamServer() (*remote.Client, error) {
	s, err := checkServer(settings.Server{URL: os.Getenv("GASTO_URL")})
	if err != nil || s.URL == "" {
		return nil, usageError("set GASTO_URL to the team's server, like https://gasto.example.com, with no password or query")
	}
	s.Key = strings.TrimSpace(os.Getenv("GASTO_KEY"))
	if !settings.IsKey(s.Key) {
		return nil, usageError("set GASTO_KEY to a key from `gasto keys create` on the server; it begins with gasto_")
	}
	return &remote.Client{Server: s}, nil
}
