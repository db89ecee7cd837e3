package report

import (
	"time"

	"github.com/gasto-dev/gasto/internal/rules/access"
	"github.com/gasto-dev/gasto/internal/rules/fault"
)

// A call's key never comes from its run, as other labels may: whoever joins a
// run must not gain the sight of the calls that it had.
func init() {
	builtIn = append(builtIn, Dimension{name: access.KeyAttribute, Value: func(l *Line, _ *Query) string {
		return l.Labels.Get(access.KeyAttribute)
	}})
}

// QueryFor reads the filter on behalf of a key: in its workspace, and for an
// agent key within its own calls.
func (f Filter) QueryFor(key *access.Key, now time.Time) (Query, error) {
	q, err := f.Query(key.Workspace, now)
	if err != nil || access.Read.MetBy(key.Role) {
		return q, err
	}
	for _, name := range q.Where[access.KeyAttribute] {
		if name != key.Name {
			return q, fault.Invalid("an agent key reads no spend but its own; leave out key=%s, or use a viewer key", name)
		}
	}
	q.Where[access.KeyAttribute] = []string{key.Name}
	return q, nil
}
