package table

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/statement"
	"github.com/gasto-dev/gasto/internal/spend"
)

// counts has a row's numbers by field.
type counts [firstLabel]int64

// bad says what is wrong with a cell. It quotes no more than a value's worth.
func (r *row) bad(f field, err error) error {
	name := f.String()
	if f < firstAttribute && usualNames[f] == "" && r.from[f] != nil {
		name = spend.Name(r.from[f].name)
	}
	return fmt.Errorf("%s %.32q %w", name, r.cells[f], err)
}

// add puts a row's call or totals into a batch, with its run.
func (t *Table) add(batch *spend.Batch, r *row, seen identities) error {
	r.cells[timestamp] = r.when()
	if r.cells[timestamp] == "" {
		return errors.New("a row with no timestamp")
	}
	m, err := parseMoment(r.cells[timestamp])
	if err != nil {
		return r.bad(timestamp, err)
	}
	at, err := m.in(t.options.DateOrder, t.options.Zone)
	if err != nil {
		return r.bad(timestamp, err)
	}
	written, _ := m.in(t.options.DateOrder, time.UTC) // a date is one in any zone

	s := &spend.Sighting{Source: spend.Import, At: spend.InstantOf(at), Labels: t.labels(r), Revision: t.options.Revision + r.line}
	n, err := t.amounts(s, r)
	if err != nil {
		return err
	}
	t.setService(s, r)
	if t.Format != nil && t.Format.Statement {
		return t.addStated(batch, s, r, seen)
	}
	if err := seen.identify(s, r, written, &n); err != nil {
		return err
	}
	if t.Format != nil && s.Kind == spend.Single {
		s.Session = "" // a proxy's or a tracer's is not the client's
		s.Labels.Set(spend.RecorderAttribute, t.Format.Name)
	}
	if err := s.Usage.Check(spend.MaxCallCount); err != nil && s.Kind == spend.Single {
		return err
	}

	run := runOf(s, r)
	switch {
	case !r.hasAmounts() && run.State != spend.Succeeded: // a run may end before it spends
	case !r.hasAmounts():
		return errors.New("a row with neither tokens nor a cost")
	case s.Billed == nil && t.hasInput && cmp.Or(r.cells[input:output]...) == "" && s.Usage.Output > 0:
		return fmt.Errorf("%s is empty, and so is the cost; write 0 if there was no input", input)
	default:
		batch.Sightings = append(batch.Sightings, s)
	}
	batch.Runs = append(batch.Runs, run)
	return nil
}

// addStated puts a row of a provider's totals into a batch. All the rows of a
// reading have one revision, so that they replace all those of the one before.
func (t *Table) addStated(batch *spend.Batch, s *spend.Sighting, r *row, seen identities) error {
	if s.Billed == nil && s.Usage == (spend.Usage{}) {
		return errors.New("a row with no dollars and no count that gasto can price; the provider's cost export has its dollars")
	}
	s.Kind, s.Revision = spend.Statement, t.options.Revision
	s.Run = statement.RunOf(t.Format.provider, s.At.Truncate(statement.Day))
	s.Key = "stated-" + seen.next(fmt.Sprint(int64(s.At), s.Service), s.Labels[spend.Model], s.Labels[spend.Attributes], r.cells[rowKind])
	batch.Sightings = append(batch.Sightings, s)
	return nil
}

// setService reads how a row's calls were served.
func (t *Table) setService(s *spend.Sighting, r *row) {
	s.Service.SetTier(name(r.cells[tier]))
	s.Service.Fast = isOneOf(r.cells[speed], "fast")
	s.Service.USOnly = isOneOf(r.cells[region], "us")
	// Anthropic writes "≤ 200k" or "0-200k" for the others.
	window := strings.ToLower(r.cells[contextWindow])
	s.Service.LongContext = strings.HasPrefix(window, ">") || strings.HasPrefix(window, "200k") && len(window) > len("200k")
	if r.uncounted != nil && s.Billed == nil {
		s.Service.NoteUnknown("column " + r.uncounted.name)
	}
}

// amounts sets a sighting's usage, cost and duration.
func (t *Table) amounts(s *spend.Sighting, r *row) (n counts, err error) {
	if r.cells[prompt] != "" || r.cells[uncached] != "" {
		r.cells[input] = "" // the less exact name
	}
	for f := input; f <= requests; f++ {
		if r.cells[f] != "" && f != durationMillis {
			if n[f], err = parseCount(r.cells[f], t.decimalOf(r, f)); err != nil {
				return n, r.bad(f, err)
			}
		}
	}
	if s.Billed, err = t.billed(r); err != nil {
		return n, err
	}
	s.Requests = n[requests]
	// A duration that cannot be read is not worth the row's money.
	if millis, err := strconv.ParseFloat(standard(r.cells[durationMillis], t.options.Decimal), 64); err == nil && millis > 0 && millis < 1e10 {
		s.DurationMillis = int64(millis)
	}

	u := spend.Usage{CacheRead: max(n[cacheRead], n[cachedInput]), Output: n[output] + n[thoughts], WebSearches: n[webSearches], Images: n[images]}
	u.CacheWrite1h = n[cacheWrite1h]
	u.CacheWrite5m = max(n[cacheWrite]-n[cacheWrite1h], n[cacheWrite5m])
	switch {
	case r.cells[uncached] != "":
		u.Input = n[uncached]
	case r.cells[prompt] != "" || r.cells[cachedInput] != "":
		u.Input = n[prompt] + n[input] - u.Prompt()
		if u.Input < 0 && t.Format != nil { // a proxy passes on the counts of a provider that has the cache apart
			u.Input = n[prompt] + n[input]
		}
		if u.Input < 0 {
			return n, errors.New("more cached tokens than the input that holds them; " +
				"if the table counts them apart, add --column uncached_input_tokens=COLUMN")
		}
	default:
		u.Input = n[input]
	}
	if t.Format == nil && t.options.Mapping.named[images] == "" && u.Tokens() > 0 {
		u.Images = 0 // beside tokens, these may as well be pictures in the prompt
	}
	for each := range spend.UnknownCalls {
		if count := n[unit(each)]; count != 0 {
			u.Set(each, count)
			// A part that is greater than its whole was counted apart from it.
			if whole := u.Whole(each); whole != nil && count > *whole {
				*whole += count
			}
		}
	}
	s.Usage = u
	if s.Billed == nil && t.hasOutput && r.cells[output] == "" {
		s.Quality = spend.Partial
	}
	return n, u.Check(spend.MaxTotalsCount)
}

// decimalOf returns the decimal mark of a count.
func (t *Table) decimalOf(r *row, f field) Decimal {
	if mark, doubtful := markIn(bare(r.cells[f])); doubtful && t.wholeCounts[f] {
		return mark.other()
	}
	return t.options.Decimal
}

// billed returns a row's dollars, or nil if it gives none.
func (t *Table) billed(r *row) (*spend.Money, error) {
	if r.cells[cost] == "" {
		return nil, nil
	}
	if r.cells[currency] != "" && !isOneOf(r.cells[currency], "usd", "$", "us$") {
		return nil, r.bad(currency, errNotDollars)
	}
	var sum spend.Money
	for _, f := range [...]field{cost, ownKeyCost} {
		if r.cells[f] == "" {
			continue
		}
		amount, err := parseCost(r.cells[f], t.options.Decimal)
		if err != nil {
			return nil, r.bad(f, err)
		}
		sum += amount
	}
	return &sum, nil
}

// runOf returns what a row says of its run, and gives the sighting the labels
// that follow from it.
func runOf(s *spend.Sighting, r *row) spend.Run {
	run := spend.Run{
		RunKey: s.Run, Parent: spend.RunKey{ID: identifier(r.cells[parentID])},
		Trigger: spend.Trigger(strings.ToLower(name(r.cells[trigger]))),
		State:   stateOf(r), ErrorCode: name(r.cells[errorCode]),
		Started: s.At, Ended: s.At + spend.Instant(s.DurationMillis),
	}
	mode := spend.Automated
	purpose := spend.PurposeMain
	started := spend.Automation
	if run.Trigger == spend.Chat || s.Labels[spend.Mode] == spend.Interactive {
		mode, started = spend.Interactive, spend.Chat
	}
	if run.Parent.ID != "" {
		purpose, started = spend.PurposeSubagent, spend.Delegation
	}
	run.Trigger = cmp.Or(run.Trigger, started)
	s.Labels = s.Labels.Or(spend.Labels{spend.Mode: mode, spend.Purpose: purpose})
	run.Labels = s.Labels
	// These are a call's own, and must not stand in for another's.
	run.Labels[spend.Model], run.Labels[spend.Provider], run.Labels[spend.Purpose] = "", "", ""
	return run
}

func stateOf(r *row) spend.State {
	word := plain(r.cells[state])
	httpError := len(word) == 3 && isDigits(word) && word >= "400"
	switch {
	case isOneOf(word, "cancelled", "canceled", "aborted", "interrupted", "killed"):
		return spend.Cancelled
	case httpError || isOneOf(word, "failed", "fail", "failure", "error", "errored", "timeout", "timedout", "crashed"):
		return spend.Failed
	case word == "" && r.cells[errorCode] != "" && r.cells[errorCode] != "0":
		return spend.Failed
	}
	return spend.Succeeded
}
