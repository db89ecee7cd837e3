package setup

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/features/watch"
	"github.com/gasto-dev/gasto/internal/formats/client/registry"
	"github.com/gasto-dev/gasto/internal/formats/settings"
	"github.com/gasto-dev/gasto/internal/rules/alert"
	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/spend"
)

// FixKinds returns the name of every fix.
func FixKinds() (kinds []string) {
	for _, fix := range alert.Fixes() {
		kinds = append(kinds, fix.Kind)
	}
	return kinds
}

// ChooseFix returns the fix that the arguments name: its kind, and optionally a value for it.
func ChooseFix(args []string) (fix alert.Fix, err error) {
	kinds := strings.Join(FixKinds(), ", ")
	if len(args) == 0 {
		return fix, fault.Invalid("name a fix: %s", kinds)
	}
	fix, known := alert.FixNamed(args[0])
	switch {
	case !known:
		return fix, fault.Invalid("no setting cures %q; the fixes are %s, "+
			"and `gasto why` has the cures of other findings", args[0], kinds)
	case len(args) == 1:
		return fix, nil
	case fix.Check == nil:
		return fix, fault.Invalid("the fix %s takes no value; leave out %q", fix.Kind, args[1])
	case fix.Check(args[1]) != "":
		return fix, fault.Invalid("%q will not do: %s", args[1], fix.Check(args[1]))
	}
	fix.Value = args[1]
	return fix, nil
}

// Fix applies or undoes a fix, and starts or stops watching its effect. If the fix is
// applied and watched already, it returns its state. recentSpend words what the fix
// would have saved lately, and may return "".
func (e Editor) Fix(
	ctx context.Context, fix alert.Fix, recentSpend func(alert.Fix, watch.Fix) string,
) (o Outcome, watched *watch.Fix, err error) {
	c := registry.FixClient()
	userFile, err := c.UserFile(os.Getenv)
	if err != nil {
		return o, nil, err
	}
	opened, err := e.Open(ctx)
	if err != nil {
		return o, nil, err
	}
	all, err := opened.Watcher.Fixes(ctx, spend.DefaultWorkspace, spend.InstantOf(time.Now()), true)
	if err != nil {
		return o, nil, err
	}
	state := all.Fixes[slices.IndexFunc(all.Fixes, func(f watch.Fix) bool { return f.Kind == fix.Kind })]
	notes := []string{fix.Does, "You give up " + fix.GivesUp}
	if note := recentSpend(fix, state); note != "" {
		notes = append(notes, note)
	}
	edit := c.Cures.SetVariable(fix.Variable, fix.Value)
	change := settings.Change{Name: "fix " + fix.Kind, Edits: []settings.Edit{edit}}
	o, err = e.propose(ctx, proposal{
		client: c, path: userFile, undoes: []string{change.Name},
		notes:   append(notes, versionNotes(fix, c.Title, all.Version)...),
		changes: func(*settings.File) []settings.Change { return []settings.Change{change} },
	})
	if err != nil || e.DryRun || !o.Applied && !o.UpToDate {
		return o, nil, err
	}

	o.Next = c.Cures.Restart
	if e.Undo {
		return o, nil, opened.Watcher.ForgetFix(ctx, spend.DefaultWorkspace, fix.Kind)
	}
	if o.UpToDate && state.Applied != nil {
		return o, &state, nil
	}
	if c.Setup.ReadExport(o.plan.file, os.Getenv).On {
		o.Next += " `gasto fix` then shows the spend before and after, from telemetry."
	} else {
		o.Next += fmt.Sprintf(" Only telemetry can show that it works: turn that on with `gasto setup %s`.", c.Setup.Command)
	}
	o.Next += fmt.Sprintf(" `gasto fix %s --undo` takes this back.", fix.Kind)
	// A setting that the user made by hand is watched too, from now on.
	return o, nil, opened.Watcher.RecordFix(ctx, spend.DefaultWorkspace, fix.Kind, time.Now())
}

// versionNotes warns if the client may be too old for a fix. Its version is empty if it is unknown.
func versionNotes(fix alert.Fix, title, version string) []string {
	if fix.Since == "" || version != "" && !fix.TooOld(version) {
		return nil
	}
	advice := fmt.Sprintf("The setting is reported to exist from %s %s", title, fix.Since)
	if version == "" {
		advice += "; upgrade if yours is older."
	} else {
		advice += fmt.Sprintf(", and gasto last saw %s: upgrade, or it will do nothing.", version)
	}
	if fix.Older != nil {
		advice += " If you cannot, these are the other ways:"
	}
	return append([]string{advice}, fix.Older...)
}
