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

// UnmatchedFilterWarnings returns a warning for each label and value in a budget's filter that no call has had
// so far, and likewise for the label by which the budget is split. Each is most likely a typo.
func (r *Reader) UnmatchedFilterWarnings(
	ctx context.Context, workspace string, where filter.Filter, each string,
) (warnings []string, err error) {
	// Look for each label with any value (NAME!=""), and then for each of the filter's values.
	var wanted []condition
	want := func(name string, negated bool, value string) {
		clause := filter.Clause{Dimension: name, Negated: negated, Values: []string{value}}
		wanted = append(wanted, condition{DimensionNamed(name), clause})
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
			wanted = slices.DeleteFunc(wanted, func(c condition) bool { return c.matches(l, &v.Query) })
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
