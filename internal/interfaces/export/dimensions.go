// Package export publishes spend as metrics: in Prometheus's text format, and as
// lines in CloudWatch's embedded metric format (EMF).
package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gasto-dev/gasto/internal/features/report"
	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/spend"
)

const (
	// DefaultMaxSeries holds a workspace's bill at CloudWatch to $240 a month.
	DefaultMaxSeries = 100
	// MostSeries bounds the memory that an operator can ask for.
	MostSeries = 10_000
	// maxDimensions is well within CloudWatch's 30.
	maxDimensions = 8
	// other stands for every value of the combinations beyond the cap.
	other = "other"
)

// DefaultDimensions are those of the metrics unless others are chosen.
func DefaultDimensions() []string { return []string{"agent", "model"} }

// Options say how metrics are told apart.
type Options struct {
	By []string
	// MaxSeries caps the combinations of their values, in each workspace.
	MaxSeries int
}

// UnboundedError refuses a dimension that gets new values without end.
type UnboundedError struct{ Dimension string }

func (e UnboundedError) Error() string {
	return e.Dimension + " cannot be a dimension of the metrics, since each of its values makes series of its own"
}

// Check refuses options that would make metrics invalid, or dear.
func (o Options) Check() error {
	if o.MaxSeries < 1 || o.MaxSeries > MostSeries {
		return fmt.Errorf("the cap on series must be from 1 to %s", spend.Commas(MostSeries))
	}
	if len(o.By) > maxDimensions {
		return fmt.Errorf("metrics take at most %d dimensions", maxDimensions)
	}
	taken := []string{"workspace", "kind", "le", "sources", "aws"} // by the formats
	for _, name := range o.By {
		label := filter.Dimension(strings.ToLower(labelName(name)))
		_, isLabel := spend.DimNamed(label)
		switch {
		case unbounded(label):
			return UnboundedError{name}
		case label == "" || label[0] < 'a' || len(name) > 64:
			return fmt.Errorf("%q cannot name a dimension; use up to 64 characters, the first a letter from a to z", name)
		case slices.Contains(taken, label) || slices.ContainsFunc(measures[:], func(m measure) bool { return strings.EqualFold(m.name, label) }):
			return fmt.Errorf("the metrics already have something named %s; leave it out", name)
		case isLabel && name != label:
			return fmt.Errorf("write the dimension %s as %s", name, label)
		case !isLabel && slices.Contains(report.Dimensions(), label):
			return fmt.Errorf("%s is for reports alone; metrics go by a call's labels, such as model, agent, purpose, project or team", name)
		}
		taken = append(taken, label)
	}
	return nil
}

// unbounded knows ids, and the like of them, by the words in their names.
func unbounded(label string) bool {
	words := strings.Split(label, "_")
	switch words[len(words)-1] {
	case "id", "uuid", "email":
		return true
	}
	switch words[0] {
	case "user", "users", "username", "userid", "enduser", "run", "runs", "session", "request", "task", "branch", "instructions":
		return true
	}
	return false
}

// labelName spells a dimension as both formats allow.
func labelName(dimension string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, dimension)
}

// MonthlyCost returns how many metrics some combinations of values make at
// CloudWatch, and their list price in us-east-1 if each is sent in every hour.
func MonthlyCost(combinations int64) (metrics int64, cost spend.Money) {
	metrics = combinations * int64(len(measures))
	left := metrics
	for _, tier := range []struct{ size, cents int64 }{{10_000, 30}, {240_000, 10}, {750_000, 5}, {metrics, 2}} {
		billed := min(left, tier.size)
		cost = cost + spend.Money(billed*tier.cents)*spend.Cent
		left = left - billed
	}
	return metrics, cost
}

// values has one for each dimension.
type values [maxDimensions]string

// valuesOf takes each dimension from the first of the labels that has it.
func (o Options) valuesOf(labels ...*spend.Labels) (v values) {
	for i, name := range o.By {
		for j := 0; j < len(labels) && v[i] == ""; j++ {
			v[i] = labels[j].Get(name)
		}
	}
	return v
}

// series holds something for each combination of values, in the order in which
// they came. Those beyond the cap share one, so that sums stay whole.
type series[T any] struct {
	Options
	order []values
	held  map[values]*T
}

func newSeries[T any](o Options) *series[T] { return &series[T]{Options: o, held: map[values]*T{}} }

// admit returns the combination under which v counts, and what is held for it.
func (s *series[T]) admit(v values) (values, *T) {
	if s.held[v] == nil && len(s.held) >= s.MaxSeries {
		for i := range s.By {
			v[i] = other
		}
	}
	if s.held[v] == nil {
		s.order = append(s.order, v)
		s.held[v] = new(T)
	}
	return v, s.held[v]
}

// workspaces keeps each workspace's series apart. Only operators make workspaces.
type workspaces[T any] map[string]*series[T]

func (w workspaces[T]) of(workspace string, o Options) *series[T] {
	if w[workspace] == nil {
		w[workspace] = newSeries[T](o)
	}
	return w[workspace]
}
