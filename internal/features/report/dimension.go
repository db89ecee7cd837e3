package report

import (
	"slices"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

const (
	// minuteLayout has the offset, which tells apart the two hours that share a
	// name when the clocks go back.
	minuteLayout = "2006-01-02T15:04Z07:00"
	// blockLength is that of the window in which subscriptions count their use.
	blockLength = 5 * time.Hour
)

// dimension is a way to group or filter lines.
type dimension struct {
	name     string
	temporal bool
	// attribute marks a name that only the users' own labels can have.
	attribute bool
	// needs has the parts of a run, beyond its outline, that value reads.
	needs store.RunParts
	value func(*line, *Query) string
}

var builtIn = func() []dimension {
	period := func(name string, format func(time.Time) string) dimension {
		return dimension{name: name, temporal: true, value: func(l *line, q *Query) string {
			return format(l.quarter.Time().In(q.Now.Location()))
		}}
	}
	all := []dimension{
		period("hour", func(t time.Time) string { return t.Format("2006-01-02T15:00Z07:00") }),
		period("day", func(t time.Time) string { return t.Format(time.DateOnly) }),
		period("week", func(t time.Time) string { // named by its Monday
			return time.Date(t.Year(), t.Month(), t.Day()-(int(t.Weekday())+6)%7, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		}),
		period("month", func(t time.Time) string { return t.Format("2006-01") }),
		{name: "block", temporal: true, value: func(l *line, q *Query) string {
			return l.block.Time().In(q.Now.Location()).Format(minuteLayout)
		}},
	}
	for d := range (spend.Labels{}) {
		if d := spend.Dim(d); d != spend.Attributes {
			all = append(all, dimension{name: d.String(), value: func(l *line, _ *Query) string {
				if own := l.labels[d]; own != "" {
					return own
				}
				return l.runLabels()[d]
			}})
		}
	}
	return append(all,
		dimension{name: "source", value: func(l *line, _ *Query) string { return l.sources.String() }},
		dimension{name: "trigger", value: func(l *line, _ *Query) string { return string(l.run.Trigger) }},
		dimension{name: "state", value: func(l *line, q *Query) string { return string(l.run.StateAt(spend.InstantOf(q.Now))) }},
		dimension{name: "error_code", value: func(l *line, _ *Query) string { return l.run.ErrorCode }},
		dimension{name: "run", needs: store.RunNames, value: func(l *line, _ *Query) string { return l.run.ID }},
	)
}()

// Dimensions returns the names that every report can be grouped and filtered by.
func Dimensions() (names []string) {
	for _, d := range builtIn {
		names = append(names, d.name)
	}
	return names
}

// dimensionNamed takes the usual spellings of a name. Any other is an attribute's.
func dimensionNamed(name string) dimension {
	name = filter.Dimension(name)
	if i := slices.IndexFunc(builtIn, func(d dimension) bool { return d.name == name }); i >= 0 {
		return builtIn[i]
	}
	return attributeNamed(name)
}

func attributeNamed(name string) dimension {
	return dimension{name: name, attribute: true, value: func(l *line, _ *Query) string {
		if own := l.labels.Get(name); own != "" {
			return own
		}
		return l.runLabels().Get(name)
	}}
}

// unknown refuses a name that no line has, which is most likely a slip.
func (d dimension) unknown() error {
	return invalid("%q is no dimension, nor an attribute of any call in this period; use one of %s",
		d.name, strings.Join(Dimensions(), ", "))
}

// condition is a filter's clause, with the way to a line's value.
type condition struct {
	dimension
	clause filter.Clause
}

func (c *condition) holds(l *line, q *Query) bool { return c.clause.Holds(c.value(l, q), l.labels) }
