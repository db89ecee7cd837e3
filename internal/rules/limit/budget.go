package limit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/spend"
)

// Period is how often a budget starts again.
type Period string

// The periods. A week begins on Monday.
const (
	Day   Period = "day"
	Week  Period = "week"
	Month Period = "month"
)

// Thresholds are the percentages of a budget at which an alert is raised.
var Thresholds = []int64{75, 95}

// Budget is a limit on the spend that matches a filter, in each period.
type Budget struct {
	Name  string
	Limit spend.Money
	Per   Period
	Zone  spend.Zone
	Where filter.Filter
	// Each names a label of which every value has the whole limit to itself.
	// Without it the budget is pooled.
	Each string
	// Strict admits only what fits at its worst.
	Strict bool
	// From is the start of the first period whose spend is counted.
	From spend.Instant
	// Counted is the filter.Version by which its spend was counted.
	Counted int `json:",omitempty"`
}

// Check refuses a budget that cannot be kept.
func (b *Budget) Check() error {
	switch {
	case b.Name == "" || b.Name != spend.Name(b.Name):
		return fmt.Errorf("a budget needs a name of up to %d bytes of plain text", spend.MaxNameBytes)
	case b.Limit < 0 || b.Limit > spend.MaxMoney:
		return errors.New("a budget's limit must be from $0 to " + spend.MaxMoney.String())
	case b.Per != Day && b.Per != Week && b.Per != Month:
		return fmt.Errorf("%.64q is not a period; use day, week or month", string(b.Per))
	}
	return cmp.Or(b.CheckScope(), b.Zone.Check())
}

// CheckScope refuses a filter or an Each that the budget cannot keep to.
func (b *Budget) CheckScope() error {
	if b.Strict && (b.Where.Uses(filter.FromLogs...) || slices.Contains(filter.FromLogs, b.Each)) {
		return errors.New("a call's skill, plugin and MCP server are known only after it is made, so a budget on them cannot be strict; use --strict=false")
	}
	return cmp.Or(filter.CheckLabel(cmp.Or(b.Each, "user")), b.Where.Check())
}

// Span returns the start and the end of the period that holds a moment.
func (b *Budget) Span(at spend.Instant) (start, end spend.Instant) {
	zone := b.Zone.Location()
	t := at.Time().In(zone)
	year, month, day := t.Date()
	switch b.Per {
	case Month:
		return spend.StartOfDay(year, month, 1, zone), spend.StartOfDay(year, month+1, 1, zone)
	case Week:
		day -= (int(t.Weekday()) + 6) % 7
		return spend.StartOfDay(year, month, day, zone), spend.StartOfDay(year, month, day+7, zone)
	}
	return spend.StartOfDay(year, month, day, zone), spend.StartOfDay(year, month, day+1, zone)
}

// Covers reports whether spend with these labels counts, and for which value
// of Each.
func (b *Budget) Covers(labels *spend.Labels) (value string, covered bool) {
	covered = b.Where.Matches(labels)
	if covered && b.Each != "" {
		value = filter.Value(b.Each, labels.Get(b.Each))
	}
	return value, covered
}

// Title names the budget, or one value's part of it, in a sentence.
func (b *Budget) Title(value string) string {
	if b.Each == "" {
		return "budget " + b.Name
	}
	return fmt.Sprintf("budget %s for %s %s", b.Name, b.Each, cmp.Or(value, "(none)"))
}

// Current names the present period in a sentence.
func (b *Budget) Current() string {
	if b.Per == Day {
		return "today"
	}
	return "this " + string(b.Per)
}

// Crossed returns the thresholds that spend passes in going from before to after.
func (b *Budget) Crossed(before, after spend.Money) (percents []int64) {
	for _, threshold := range Thresholds {
		if mark := b.Limit / 100 * spend.Money(threshold); before < mark && after >= mark {
			percents = append(percents, threshold)
		}
	}
	return percents
}

// paceOver returns the time over which a pace is taken: a twentieth of the
// period at least, so that one early call is no trend.
func paceOver(start, end, now spend.Instant) time.Duration {
	return max(now.Sub(start), end.Sub(start)/20)
}

// Forecast returns what a period's spend comes to at the pace so far.
func Forecast(spent spend.Money, start, end, now spend.Instant) spend.Money {
	return spent + spend.Money(float64(spent)*float64(max(end.Sub(now), 0))/float64(paceOver(start, end, now)))
}

// RunsOut returns when a limit is reached at the pace so far, or zero if not
// before the period ends.
func RunsOut(limit, spent spend.Money, start, end, now spend.Instant) spend.Instant {
	if spent >= limit {
		return now
	}
	left := float64(paceOver(start, end, now)) * (limit - spent).USD() / spent.USD()
	if spent <= 0 || left >= float64(end.Sub(now)) {
		return 0
	}
	return now.Add(time.Duration(left))
}

// Distinguishes reports whether two sets of labels differ in any that the
// budget looks at.
func (b *Budget) Distinguishes(one, other *spend.Labels) bool {
	return b.Where.Distinguishes(one, other) || b.Each != "" && one.Get(b.Each) != other.Get(b.Each)
}
