// Package setup changes a client's user settings, for `gasto setup` and `gasto fix`.
// It changes only the bytes that it must, and keeps a journal from which each change
// can be undone separately. The client's own package says what to write.
//
// Start with Editor.SetUp. proposal.go previews a change and asks the user, and
// plan.go applies and undoes it.
package setup

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/features"
	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/client/registry"
	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/rules/fault"
)

// The names of setup's changes. Journals store them, and all but the first are flags too.
const (
	telemetryChange  = "telemetry"
	statusLineChange = "statusline"
	hookChange       = "hook"
	pushChange       = "push"
	GatewayChange    = "gateway"
)

// Request is what the user asks of `gasto setup`.
type Request struct {
	// Client is a client's command or ID.
	Client string
	// Server has as much as the flags give.
	Server settings.Server
	// Extras says which of the Extras are wanted, by name.
	Extras map[string]bool
	// DefaultURL is where `gasto serve` listens unless it is told otherwise.
	DefaultURL string
}

// job is a request while it is worked out. Its Server and Extras are filled in on the way.
type job struct {
	Request
	features *features.Set
	client   *client.Client
	userFile string
	gateway  gatewayPlan
	// managed is set if the settings are for other machines.
	managed bool
}

func newJob(r Request) (j *job, err error) {
	j = &job{Request: r}
	if j.client, err = registry.FindSetup(r.Client); err == nil {
		j.userFile, err = j.client.UserFile(os.Getenv)
	}
	return j, fault.AsInvalid(err)
}

// SetUp has a client send its telemetry to a server, and adds the extras that are wanted.
// With Undo it reverts the extras that the request names, or else everything.
func (e Editor) SetUp(ctx context.Context, r Request) (Outcome, error) {
	j, err := newJob(r)
	if err != nil {
		return Outcome{}, err
	}
	if e.Undo {
		return e.undoSetUp(ctx, j)
	}
	notes, err := e.choose(ctx, j)
	if err != nil {
		return Outcome{}, err
	}
	p := proposal{client: j.client, path: j.userFile, notes: notes, changes: j.changes, prepare: j.prepare}
	o, err := e.propose(ctx, p)
	if err == nil && j.Extras[GatewayChange] {
		if !o.UpToDate {
			p.notes = nil // they have been shown
		}
		o, err = e.proposeForRoutingFile(ctx, p, o)
	}
	o.Next = fmt.Sprintf("Restart %s and use it once; `gasto doctor` then shows its calls arriving. "+
		"`gasto setup %s --undo` takes this back.", j.client.Title, j.client.Setup.Command)
	return o, err
}

// choose decides on the server, the extras and the gateway. It returns what the user should know.
func (e Editor) choose(ctx context.Context, j *job) (notes []string, err error) {
	file, err := settings.Read(j.userFile)
	if err != nil {
		return nil, err
	}
	if j.Server, err = CheckServer(j.Server, j.DefaultURL); err != nil {
		return nil, err
	}
	if j.features, err = e.Open(ctx); err != nil {
		return nil, err
	}
	export := j.client.Setup.ReadExport(file, os.Getenv)
	if notes, err = j.chooseServer(ctx, export.Server); err != nil {
		return nil, err
	}
	title := j.client.Title
	if name := export.OverriddenBy; name != "" && strings.TrimSuffix(os.Getenv(name), "/") != j.Server.URL {
		return nil, fmt.Errorf("%s outranks %s's settings, and would keep its telemetry from gasto; "+
			"unset it first", name, title)
	}
	for _, name := range export.Content {
		notes = append(notes,
			fmt.Sprintf("You have %s on, so %s will send what is said. gasto drops it unread.", name, title))
	}
	if err := e.chooseExtras(ctx, j, file); err != nil {
		return nil, err
	}
	gatewayNotes, err := j.chooseGateway(ctx)
	return append(notes, gatewayNotes...), err
}

// changes returns those that belong in one of the client's files.
func (j *job) changes(file *settings.File) (changes []settings.Change) {
	isUserFile := file.Path == j.userFile
	if isUserFile && j.client.Setup.Export != nil {
		changes = append(changes, j.telemetry(file, os.Getenv))
	}
	for _, extra := range Extras {
		if j.Extras[extra.Name] && (isUserFile || extra.Name == GatewayChange) {
			changes = append(changes, extra.change(j, file))
		}
	}
	return changes
}

func (j *job) telemetry(file *settings.File, env client.Env) settings.Change {
	export := j.client.Setup.Export
	change := settings.Change{Name: telemetryChange, Edits: export.Enable(file, env, j.Server)}
	// An export that has a gasto key, or this server's address, is only brought up to date.
	now := export.Read(file, env)
	if now.HasExporter && now.Key == "" && strings.TrimSuffix(now.URL, "/") != j.Server.URL {
		exporter := "the exporter"
		if origin := settings.Origin(now.URL); origin != "" {
			exporter += " that sends to " + origin
		}
		change.Replaces = []string{exporter}
	}
	return change
}

// prepare creates the provider and the key that the changes need. It runs once for each file.
func (j *job) prepare(ctx context.Context) error {
	if provider := j.gateway.newProvider; provider != nil {
		if err := j.features.Home.AddProvider(*provider); err != nil {
			return err
		}
		j.gateway.newProvider = nil
	}
	return j.createKey(ctx)
}

func (e Editor) undoSetUp(ctx context.Context, j *job) (Outcome, error) {
	all := []string{telemetryChange}
	var named []string
	for _, extra := range Extras {
		all = append(all, extra.Name)
		if j.Extras[extra.Name] {
			named = append(named, extra.Name)
		}
	}
	if len(named) == 0 {
		named = all
	}
	p := proposal{client: j.client, path: j.userFile, undoes: named}
	o, err := e.propose(ctx, p)
	if err == nil && slices.Contains(named, GatewayChange) {
		o, err = e.proposeForRoutingFile(ctx, p, o)
	}
	o.Next = fmt.Sprintf("Restart %s for it to take effect.", j.client.Title)
	if err != nil || !o.Applied {
		return o, err
	}
	if j.features, err = e.Open(ctx); err != nil {
		return o, err
	}
	return o, j.revokeKeys(ctx, o.plan.removedSecrets())
}
