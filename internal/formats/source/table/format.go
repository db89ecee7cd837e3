package table

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/spend"
)

// Format is a provider's export or a proxy's log that gasto recognizes without any flags.
type Format struct {
	// Name is stored in the database, and Title is shown to people.
	Name, Title string
	// Statement says that the rows are a provider's own totals.
	Statement bool

	// signatures has sets of column names. A table with all the columns of any one set has this format.
	signatures []string
	// provider is the provider of every row, if they all have the same.
	provider string
	// fields and attributes list the column names of each, with the most likely first.
	// They take priority over usualNames.
	fields     map[field]string
	attributes map[string]string
	// redundant matches the normalized names of columns that are not read even though they
	// may look like amounts, because they are parts or copies of other columns.
	redundant string
	// adjust converts a row to the usual form, and reports whether the row is spend.
	adjust func(*row) bool
}

// formatOf returns the first format that has a signature among a table's normalized names, or nil.
func formatOf(names map[string]bool) *Format {
	for _, format := range formats {
		for _, set := range format.signatures {
			if !slices.ContainsFunc(strings.Fields(set), func(name string) bool { return !names[normalizeName(name)] }) {
				return format
			}
		}
	}
	return nil
}

// prepare converts a row to the usual form, and reports whether the row is spend.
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

// layout is a format's columns, indexed by their normalized names.
type layout struct {
	meanings map[string]meaning
	// parents has the names of the JSON objects that contain such columns.
	parents   map[string]bool
	redundant func() *regexp.Regexp
}

// with returns the user's mapping combined with a format's columns.
func (m Mapping) with(format *Format) Mapping {
	if format == nil {
		return m
	}
	m.attributes = slices.Clone(m.attributes)
	m.layout = &layout{meanings: map[string]meaning{}, parents: map[string]bool{}}
	m.layout.redundant = lazyPattern("^(" + format.redundant + ")$")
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
		l.meanings[normalizeName(name)] = meaning{field: f, rank: i - len(all)}
		for end, c := range name {
			if c == '.' {
				l.parents[normalizeName(name[:end])] = true
			}
		}
	}
}

// isRedundant reports whether the format says that a column need not be read.
func (l *layout) isRedundant(column string) bool {
	return l != nil && l.redundant().MatchString(normalizeName(column))
}

// readsInside reports whether the format reads something inside the JSON object in a column.
func (l *layout) readsInside(column string) bool { return l != nil && l.parents[normalizeName(column)] }
