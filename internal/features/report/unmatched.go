package report

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/rules/limit"
	"github.com/gasto-dev/gasto/internal/store"
)

// Unmatched words the conditions that no call has met so far, and says so too of
// a label by which a budget is split. Each is most likely a slip.
func (r *Reader) Unmatched(ctx context.Context, workspace string, where filter.Filter, each string) (warnings []string, err error) {
	// Each label is wanted with any value, and then with each of its own.
	var wanted []condition
	want := func(name string, negated bool, value string) {
		wanted = append(wanted, condition{DimensionNamed(name), filter.Clause{Dimension: name, Negated: negated, Values: []string{value}}})
	}
	if each != "" {
		want(each, true, "")
	}
	for _, clause := range where.Clauses() {
		want(clause.Dimension, true, "")
		for _, value := range clause.Values {
			if value != "" {
				want(clause.Dimension, false, value)
			}
		}
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		v := NewView(tx, Query{Workspace: workspace, Until: math.MaxInt64})
		return v.Scan(nil, func(l *Line) {
			wanted = slices.DeleteFunc(wanted, func(c condition) bool { return c.holds(l, &v.Query) })
		})
	})
	absent := map[string]bool{}
	for _, c := range wanted {
		switch {
		case absent[c.name]:
		case c.clause.Negated:
			absent[c.name] = true
			warnings = append(warnings, fmt.Sprintf("No call so far has the label %s; check its spelling.", c.name))
		default:
			warnings = append(warnings, fmt.Sprintf("No call so far has %s=%s; `%s` lists the values.",
				c.name, c.clause.Values[0], limit.Command(workspace, "report", "", "--by", c.name)))
		}
	}
	return warnings, err
}
