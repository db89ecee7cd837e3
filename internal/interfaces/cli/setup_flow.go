package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gasto-dev/gasto/internal/features/config"
	"github.com/gasto-dev/gasto/internal/features/settings"
	"github.com/gasto-dev/gasto/internal/interfaces/tty"
)

// consent is the flags of every command that changes a client's settings.
type consent struct{ yes, dryRun, undo, replace bool }

func (c *consent) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&c.yes, "yes", "y", false, "make the change without asking")
	flags.BoolVar(&c.dryRun, "dry-run", false, "show the change, and stop")
	flags.BoolVar(&c.undo, "undo", false, "take back what gasto changed")
}

// proposal is what a command would do to one client's user settings.
type proposal struct {
	client settings.Client
	// changes is called for the preview, and again after agreed.
	changes func(*settings.File) []settings.Change
	// undoes names the changes that --undo takes back.
	undoes []string
	// notes are what the user should know before agreeing.
	notes []string
	// agreed, if set, makes what the changes need, such as a key.
	agreed func(context.Context) error
}

// outcome is what became of a proposal. It is what --json writes.
type outcome struct {
	Client string `json:"client"`
	File   string `json:"file"`
	// Applied says that the file was written, which it is not without Changes.
	Applied  bool                  `json:"applied"`
	Changes  []settings.Difference `json:"changes"`
	Replaces []string              `json:"replaces,omitempty"`
	Notes    []string              `json:"notes,omitempty"`
	// Beside is for a second file of the client's.
	Beside *outcome `json:"beside,omitempty"`

	plan *settings.Plan
}

// propose shows a change, or its undoing, and makes it if the user agrees.
// Whatever it returns goes on to conclude.
func (a *app) propose(ctx context.Context, c consent, p proposal) (o outcome, err error) {
	if o.plan, err = p.plan(c.undo); err != nil {
		return o, err
	}
	o.Client = p.client.ID
	o.File = p.client.Path
	o.Replaces = o.plan.Displaced
	o.Changes, o.Notes = append([]settings.Difference{}, o.plan.Differences...), planNotes(o.plan)
	if !c.undo {
		o.Notes = slices.Concat(p.notes, o.Notes)
	}
	if !a.json {
		a.preview(p.client, o, c.undo)
	}
	if c.dryRun || o.plan.Empty() {
		return o, nil
	}
	if agreed, err := a.agree(ctx, c, o.Replaces); !agreed {
		return o, err
	}
	if p.agreed != nil && !c.undo {
		if err := p.agreed(ctx); err != nil {
			return o, err
		}
		file := o.plan.File // as the user saw it, so that Commit notices a change since
		if o.plan, err = p.planFor(file, false); err != nil {
			return o, err
		}
	}
	if err := o.plan.Commit(); err != nil {
		return o, err
	}
	o.Applied = true
	return o, nil
}

func (p proposal) plan(undo bool) (*settings.Plan, error) {
	file, err := settings.Read(p.client.Path)
	if err != nil {
		return nil, err
	}
	return p.planFor(file, undo)
}

func (p proposal) planFor(file *settings.File, undo bool) (*settings.Plan, error) {
	home, err := config.Locate(os.Getenv)
	if err != nil {
		return nil, err
	}
	plan, err := settings.NewPlan(file, home)
	if err != nil {
		return nil, err
	}
	if undo {
		return plan, plan.Undo(p.undoes...)
	}
	for _, change := range p.changes(file) {
		if err := plan.Make(change); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

func planNotes(plan *settings.Plan) (notes []string) {
	if plan.Closes() {
		notes = append(notes, "The file gets a key, so it will be readable by you alone.")
	}
	if plan.AddsKey() && plan.File.Linked() {
		notes = append(notes, fmt.Sprintf("It is a link to %s. If that is in a repository, do not commit the key.", plan.File.Target))
	}
	for _, key := range plan.Left {
		notes = append(notes, fmt.Sprintf("%s has changed since gasto set it, so it stays.", key))
	}
	return notes
}

func (a *app) preview(client settings.Client, o outcome, undo bool) {
	switch {
	case !o.plan.Empty():
		a.out.Line(tty.Bold.Of(client.Title), tty.Dim.Of("  "+client.Path))
		a.out.Line()
	case undo:
		a.out.Line(tty.Plain.Sprintf("Nothing to undo in %s.", client.Path))
	default:
		a.out.Line(tty.Plain.Sprintf("Nothing to change: %s has it already.", client.Path))
		return
	}
	for _, d := range o.Changes {
		if d.Before != "" {
			a.out.Line(tty.Danger.Sprintf("  - %s = %s", d.Key, d.Before))
		}
		if d.After != "" {
			a.out.Line(tty.Accent.Sprintf("  + %s = %s", d.Key, d.After))
		}
	}
	if len(o.Changes) > 0 {
		a.out.Line()
	}
	for _, note := range o.Notes {
		a.out.Paragraph("", tty.Plain.Of(note))
	}
	if len(o.Replaces) > 0 {
		a.out.Paragraph("", tty.Warning.Sprintf("This replaces %s.", strings.Join(o.Replaces, " and ")))
	}
}

// agree returns false with no error where the user said no.
func (a *app) agree(ctx context.Context, c consent, replaces []string) (bool, error) {
	replacing := len(replaces) > 0 && !c.replace
	switch {
	case replacing && !a.canAsk(c):
		return false, fmt.Errorf("nothing was changed, since it would replace %s; to do so all the same, add --replace --yes", strings.Join(replaces, " and "))
	case c.yes:
		return true, nil
	case !a.canAsk(c):
		return false, errors.New("nothing was changed, since there is no terminal to ask in; add --yes to go ahead")
	}
	question := "Make this change?"
	if replacing {
		question = "Replace it?"
	}
	agreed, err := a.ask(ctx, question)
	if !agreed && err == nil {
		a.out.Line(tty.Plain.Of("Nothing was changed."))
	}
	return agreed, err
}

// canAsk reports whether there is someone who sees the preview and can answer.
func (a *app) canAsk(c consent) bool {
	return !c.yes && !c.dryRun && !a.json && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
}

func (a *app) ask(ctx context.Context, question string) (bool, error) {
	_, _ = a.stdout.WriteString(question + " [y/N] ") // Flush tells of a failure
	if err := a.stdout.Flush(); err != nil {
		return false, err
	}
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // the end of input is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes", nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// conclude ends a command that made a proposal: with its JSON, or, if the file
// was written, with what the user should do next.
func (a *app) conclude(o outcome, err error, next ...string) error {
	if a.json && o.File != "" {
		return errors.Join(err, a.writeJSON(o))
	}
	if o.Applied {
		a.out.Paragraph("", tty.Plain.Of("Done. "+strings.Join(next, " ")))
	}
	// The preview comes before the error that speaks of it.
	return errors.Join(err, a.stdout.Flush())
}
