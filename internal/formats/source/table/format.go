package table

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Format is a provider's export or a proxy's log, which gasto reads with no flags.
type Format struct {
	// Name is stored, and Title is for people.
	Name, Title string
	// Statement says that the rows are a provider's own totals.
	Statement bool

	// marks has sets of columns. A table with all of any one set is of this format.
	marks []string
	// provider is that of every row, if there is one.
	provider string
	// fields and attributes have their columns' names, the likeliest first. These
	// outrank the usual names.
	fields     map[field]string
	attributes map[string]string
	// needless matches the plain names of columns that are not read, though
	// they may look like amounts. Those are parts or repeats of others.
	needless string
	// adjust brings a row into the usual form, and reports whether it is of spend.
	adjust func(*row) bool
}

// formatOf returns the first format whose marks are among a table's plain names, or nil.
func formatOf(names map[string]bool) *Format {
	for _, format := range formats {
		for _, set := range format.marks {
			if !slices.ContainsFunc(strings.Fields(set), func(name string) bool { return !names[plain(name)] }) {
				return format
			}
		}
	}
	return nil
}

// prepare brings a row into the usual form, and reports whether it is of spend.
func (f *Format) prepare(r *row) bool {
	if f.provider != "" {
		r.cells[label(spend.Provider)] = f.provider
	}
	return f.adjust(r)
}

// TitleOf returns the title of the format with a name, or "".
func TitleOf(name string) string {
	for _, format := range formats {
		if format.Name == name {
			return format.Title
		}
	}
	return ""
}

// layout is what a format says of its columns, ready to be looked up.
type layout struct {
	meanings map[string]meaning
	// parents has the plain names of the objects that hold such columns.
	parents  map[string]bool
	needless func() *regexp.Regexp
}

// with returns the user's mapping together with a format's.
func (m Mapping) with(format *Format) Mapping {
	if format == nil {
		return m
	}
	m.attributes = slices.Clone(m.attributes)
	m.layout = &layout{meanings: map[string]meaning{}, parents: map[string]bool{}}
	m.layout.needless = lazyPattern("^(" + format.needless + ")$")
	for f, names := range format.fields {
		m.layout.add(f, names)
	}
	for _, attribute := range slices.Sorted(maps.Keys(format.attributes)) {
		m.layout.add(m.attribute(attribute), format.attributes[attribute])
	}
	return m
}

func (l *layout) add(f field, names string) {
	all := strings.Fields(names)
	for i, name := range all {
		l.meanings[plain(name)] = meaning{field: f, rank: i - len(all)}
		for end, c := range name {
			if c == '.' {
				l.parents[plain(name[:end])] = true
			}
		}
	}
}

// isNeedless reports whether the format is known to need nothing of a column.
func (l *layout) isNeedless(column string) bool {
	return l != nil && l.needless().MatchString(plain(column))
}

// holds reports whether the format reads something inside the object in a column.
func (l *layout) holds(column string) bool { return l != nil && l.parents[plain(column)] }
