package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/gasto-dev/gasto/internal/features/config"
)

// Plan is a file with changes made or undone in memory. Nothing is written
// before Commit, and after an error it is of no further use.
type Plan struct {
	File        *File
	Differences []Difference
	// Displaced names what of the user's the plan puts an end to.
	Displaced []string
	// Left has the keys that undo leaves alone, because the user has changed them.
	Left []string

	text            string
	values          map[string]any
	mode            fs.FileMode
	journalPath     string
	journal, stored journal
}

// NewPlan starts a plan for a file, whose journal lies in gasto's home.
func NewPlan(f *File, home config.Home) (p *Plan, err error) {
	p = &Plan{File: f, text: f.text(), values: f.values, mode: f.mode, journalPath: journalPath(home, f.Path)}
	p.stored, err = readJournal(p.journalPath, f.Path)
	p.journal = p.stored
	p.journal.Steps, p.journal.Vacancies = slices.Clone(p.stored.Steps), slices.Clone(p.stored.Vacancies)
	if blank(f.content) {
		p.journal.Created, p.journal.Blank = !f.Exists, &f.content
	}
	return p, err
}

// Closes reports whether the plan takes away others' right to read the file.
func (p *Plan) Closes() bool { return p.File.Shared() && p.mode&^0o700 == 0 }

// Empty reports whether the plan leaves the file as it is.
func (p *Plan) Empty() bool { return len(p.Differences) == 0 && !p.Closes() }

// AddsKey reports whether the plan puts a gasto key into the file.
func (p *Plan) AddsKey() bool { return len(keysOnlyIn(p.text, p.File.content)) > 0 }

// DroppedKeys returns the gasto keys that the plan takes out of the file.
func (p *Plan) DroppedKeys() []string { return keysOnlyIn(p.File.content, p.text) }

// Has reports whether gasto has made a change to the file, and all of it still stands.
func (p *Plan) Has(change string) (made bool) {
	for _, s := range p.stored.Steps {
		if s.Change != change {
			continue
		}
		_, made = s.place(p.File.values)
		if !made {
			return false
		}
	}
	return made
}

// Make adds a change. Whatever is already as the change wants it stays the user's.
func (p *Plan) Make(change Change) error {
	before := len(p.Differences)
	for _, edit := range change.Edits {
		if err := p.edit(change.Name, edit); err != nil {
			return err
		}
		if secretIn(edit.Value) != "" && p.File.Shared() {
			p.journal.Mode = p.File.mode
			p.mode = p.File.mode & 0o700
		}
	}
	if len(p.Differences) > before {
		p.displace(change.Displaces...)
	}
	return nil
}

func (p *Plan) displace(things ...string) {
	for _, thing := range things {
		if thing != "" && !slices.Contains(p.Displaced, thing) {
			p.Displaced = append(p.Displaced, thing)
		}
	}
}

func (p *Plan) edit(change string, edit Edit) error {
	next := step{Change: change, Key: edit.Key, Append: edit.Append, Item: edit.Item, Value: edit.Value}
	if _, there := next.place(p.values); there {
		return nil
	}
	key, value, err := p.target(edit)
	if err != nil {
		return err
	}
	// A value of gasto's own gives way, and passes on what it replaced.
	ours := false
	earlier := func(s step) bool { return s.Change == change && slices.Equal(s.Key, edit.Key) && s.Item == edit.Item }
	if i := slices.IndexFunc(p.journal.Steps, earlier); i >= 0 {
		if at, there := p.journal.Steps[i].place(p.values); there {
			key = at
			value = edit.Value
			next.Was = p.journal.Steps[i].Was
			ours = true
		}
		p.journal.Steps = slices.Delete(p.journal.Steps, i, i+1)
	}

	syntax := p.File.syntax
	old, had := lookup(p.values, key)
	difference := Difference{Key: label(next), After: showOurs(syntax, edit.Value, nil)}
	if had {
		difference.Before = showTheirs(syntax, old)
	}
	if edit.Extends {
		difference.After = showOurs(syntax, edit.Value, old)
	}
	if had && !ours && old != nil && old != "" && old != "none" {
		p.displace(edit.Displaces)
	}
	p.noteVacancies(edit)
	text, was := syntax.put(p.text, key, value)
	if !ours {
		next.Was = was
	}
	p.journal.Steps = append(p.journal.Steps, next)
	p.Differences = append(p.Differences, difference)
	if err := p.setText(text, edit.Key); err != nil {
		return err
	}
	if _, there := next.place(p.values); !there {
		return p.cannotEdit(edit.Key)
	}
	return nil
}

// target returns where an edit puts what.
func (p *Plan) target(edit Edit) (Key, any, error) {
	for i := range edit.Key {
		above, there := lookup(p.values, edit.Key[:i])
		if _, isTable := above.(map[string]any); there && !isTable {
			return nil, nil, fmt.Errorf("%s: %s should hold further settings, and does not; mend it or remove it", p.File.Path, edit.Key[:i])
		}
	}
	current, there := lookup(p.values, edit.Key)
	switch list, isList := current.([]any); {
	case !edit.Append:
		return edit.Key, edit.Value, nil
	case !there:
		return edit.Key, []any{edit.Value}, nil
	case isList:
		if edit.Supersedes != nil && slices.ContainsFunc(list, edit.Supersedes) {
			return edit.Key.child(fmt.Sprint(slices.IndexFunc(list, edit.Supersedes))), edit.Value, nil
		}
		return edit.Key.child(fmt.Sprint(len(list))), edit.Value, nil
	}
	return nil, nil, fmt.Errorf("%s: %s should be a list, and is not; mend it or remove it", p.File.Path, edit.Key)
}

func (p *Plan) noteVacancies(edit Edit) {
	for i := range len(edit.Key) + 1 {
		if i == len(edit.Key) && !edit.Append {
			break
		}
		key := edit.Key[:i]
		noted := slices.ContainsFunc(p.journal.Vacancies, func(v vacancy) bool { return slices.Equal(v.Key, key) })
		if was, vacant := p.File.syntax.vacant(p.text, key); vacant && !noted {
			p.journal.Vacancies = append(p.journal.Vacancies, vacancy{key, was})
		}
	}
}

func label(s step) string {
	if s.Append {
		return s.Key.String() + "[]"
	}
	return s.Key.String()
}

// setText takes an edited text, if the client can still read it.
func (p *Plan) setText(text string, edited Key) error {
	values, err := p.File.syntax.decode(text)
	if err != nil {
		return p.cannotEdit(edited)
	}
	p.text, p.values = text, values
	return nil
}

func (p *Plan) cannotEdit(key Key) error {
	return fmt.Errorf("%s: gasto cannot change %s in the form that it has; write %s as a section of its own, or change it by hand",
		p.File.Path, key, key[:max(len(key)-1, 1)])
}

// Undo takes back the changes that have these names.
func (p *Plan) Undo(names ...string) error {
	for i, s := range slices.Backward(slices.Clone(p.journal.Steps)) {
		if !slices.Contains(names, s.Change) {
			continue
		}
		p.journal.Steps = slices.Delete(p.journal.Steps, i, i+1)
		if err := p.revert(s); err != nil {
			return err
		}
	}
	// The deepest go first, since they may be all that fills the others.
	slices.SortStableFunc(p.journal.Vacancies, func(a, b vacancy) int { return cmp.Compare(len(b.Key), len(a.Key)) })
	p.journal.Vacancies = slices.DeleteFunc(p.journal.Vacancies, func(v vacancy) (done bool) {
		p.text, done = p.File.syntax.tidy(p.text, v.Key, v.Was)
		return done
	})
	if p.journal.Mode != 0 && p.mode == p.journal.Mode&0o700 && !gastoKeys().MatchString(p.text) {
		p.mode, p.journal.Mode = p.journal.Mode, 0
	}
	return p.setText(p.text, Key{"a setting"})
}

func (p *Plan) revert(s step) error {
	key, there := s.place(p.values)
	if !there {
		if _, changed := lookup(p.values, s.Key); changed && !s.Append {
			p.Left = append(p.Left, s.Key.String())
		}
		return nil
	}
	syntax := p.File.syntax
	if err := p.setText(syntax.restore(p.text, key, s.Was), s.Key); err != nil {
		return err
	}
	difference := Difference{Key: label(s), Before: showOurs(syntax, s.Value, nil)}
	if old, back := lookup(p.values, key); back && !s.Append {
		difference.Before, difference.After = showOurs(syntax, s.Value, old), showTheirs(syntax, old)
	}
	p.Differences = slices.Insert(p.Differences, 0, difference)
	return nil
}

// Commit writes the journal and then the file, so that no change is ever
// without its undo.
func (p *Plan) Commit() error {
	err := p.journal.write(p.journalPath)
	if err != nil || p.Empty() {
		return err
	}
	text, asFound := p.text, false
	if was := p.journal.Blank; was != nil && text == (&File{syntax: p.File.syntax, content: *was}).text() {
		text, asFound = *was, true
	}
	if err = p.File.write(text, p.mode); err != nil {
		return errors.Join(err, p.stored.write(p.journalPath))
	}
	if asFound && p.journal.Created {
		return os.Remove(p.File.Path)
	}
	return nil
}
