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

// cellError says what is wrong with a cell. It quotes only the start of the cell, which may be prose.
func (r *row) cellError(f field, err error) error {
	name := f.String()
	if f < firstAttribute && usualNames[f] == "" && r.from[f] != nil {
		name = spend.CleanName(r.from[f].name)
	}
	return fmt.Errorf("%s %.32q %w", name, r.cells[f], err)
}

// add puts a row's call or totals into a batch, with its run.
func (t *Table) add(batch *spend.Batch, r *row, seen keyCounter) error {
	r.cells[timestamp] = r.timeText()
	if r.cells[timestamp] == "" {
		return errors.New("a row with no timestamp")
	}
	m, err := parseTime(r.cells[timestamp])
	if err != nil {
		return r.cellError(timestamp, err)
	}
	at, err := m.in(t.options.DateOrder, t.options.Zone)
	if err != nil {
		return r.cellError(timestamp, err)
	}
	written, _ := m.in(t.options.DateOrder, time.UTC) // a date that is valid in one zone is valid in all

	s := &spend.Sighting{
		Source: spend.Import, At: spend.InstantOf(at), Labels: t.labels(r), Revision: t.options.Revision + r.line,
	}
	n, err := t.setAmounts(s, r)
	if err != nil {
		return err
	}
	t.setService(s, r)
	if t.Format != nil && t.Format.Statement {
		return t.addStatementRow(batch, s, r, seen)
	}
	if err := seen.identify(s, r, written, &n); err != nil {
		return err
	}
	if t.Format != nil && s.Kind == spend.Single {
		s.Session = "" // the session id of a proxy or a tracer is not the client's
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

// addStatementRow puts a row of a provider's totals into a batch. All the rows of an
// import have the same revision, so that together they replace those of the import before.
func (t *Table) addStatementRow(batch *spend.Batch, s *spend.Sighting, r *row, seen keyCounter) error {
	if s.Billed == nil && s.Usage == (spend.Usage{}) {
		return errors.New("a row with no dollars and no count that gasto can price; " +
			"the provider's cost export has its dollars")
	}
	s.Kind = spend.Statement
	s.Revision = t.options.Revision
	s.Run = statement.RunOf(t.Format.provider, s.At.Truncate(statement.Day))
	timeAndService := fmt.Sprint(int64(s.At), s.Service)
	s.Key = "stated-" + seen.next(timeAndService, s.Labels[spend.Model], s.Labels[spend.Attributes], r.cells[rowKind])
	batch.Sightings = append(batch.Sightings, s)
	return nil
}

// setService reads how a row's calls were served.
func (t *Table) setService(s *spend.Sighting, r *row) {
	s.Service.SetTier(storableName(r.cells[tier]))
	s.Service.Fast = isOneOf(r.cells[speed], "fast")
	s.Service.USOnly = isOneOf(r.cells[region], "us")
	// For a short context, Anthropic writes "≤ 200k" or "0-200k".
	window := strings.ToLower(r.cells[contextWindow])
	startsAt200k := strings.HasPrefix(window, "200k") && len(window) > len("200k")
	s.Service.LongContext = strings.HasPrefix(window, ">") || startsAt200k
	if r.uncounted != nil && s.Billed == nil {
		s.Service.NoteUnknown("column " + r.uncounted.name)
	}
}

// setAmounts sets a sighting's usage, cost and duration. It returns the counts as written.
func (t *Table) setAmounts(s *spend.Sighting, r *row) (n counts, err error) {
	if r.cells[prompt] != "" || r.cells[uncached] != "" {
		r.cells[input] = "" // the more specific column is used
	}
	for f := input; f <= requests; f++ {
		if r.cells[f] == "" || f == durationMillis {
			continue
		}
		n[f], err = parseCount(r.cells[f], t.decimalOf(r, f))
		if err != nil {
			return n, r.cellError(f, err)
		}
	}
	s.Billed, err = t.billed(r)
	if err != nil {
		return n, err
	}
	s.Requests = n[requests]
	// An invalid duration is ignored, since rejecting the row would lose its cost.
	millis, err := strconv.ParseFloat(normalizeNumber(r.cells[durationMillis], t.options.Decimal), 64)
	if err == nil && millis > 0 && millis < 1e10 {
		s.DurationMillis = int64(millis)
	}
	if s.Billed == nil && t.hasOutput && r.cells[output] == "" {
		s.Quality = spend.Partial
	}
	s.Usage, err = t.usage(r, &n)
	return n, err
}

// usage converts a row's counts, some of which may include others, to counts that do not overlap.
func (t *Table) usage(r *row, n *counts) (spend.Usage, error) {
	u := spend.Usage{
		CacheRead:    max(n[cacheRead], n[cachedInput]),
		CacheWrite5m: max(n[cacheWrite]-n[cacheWrite1h], n[cacheWrite5m]),
		CacheWrite1h: n[cacheWrite1h],
		Output:       n[output] + n[reasoning],
		WebSearches:  n[webSearches],
		Images:       n[images],
	}
	switch {
	case r.cells[uncached] != "":
		u.Input = n[uncached]
	case r.cells[prompt] != "" || r.cells[cachedInput] != "":
		u.Input = n[prompt] + n[input] - u.Prompt()
		if u.Input < 0 && t.Format != nil { // a proxy passed on a provider's input count that excludes the cache
			u.Input = n[prompt] + n[input]
		}
		if u.Input < 0 {
			return u, errors.New("more cached tokens than the input that holds them; " +
				"if the table counts them apart, add --column uncached_input_tokens=COLUMN")
		}
	default:
		u.Input = n[input]
	}
	if t.Format == nil && t.options.Mapping.named[images] == "" && u.Tokens() > 0 {
		u.Images = 0 // in a row with tokens, these may be images in the prompt, which have no fee
	}
	for each := range spend.UnknownCalls {
		if count := n[unit(each)]; count != 0 {
			u.Set(each, count)
			// If a part is greater than its whole, the table counts it separately.
			if whole := u.ParentCount(each); whole != nil && count > *whole {
				*whole += count
			}
		}
	}
	return u, u.Check(spend.MaxTotalsCount)
}

// decimalOf returns the decimal mark of a count.
func (t *Table) decimalOf(r *row, f field) Decimal {
	if mark, ambiguous := decimalMarkIn(stripUnits(r.cells[f])); ambiguous && t.wholeCounts[f] {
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
		return nil, r.cellError(currency, errNotDollars)
	}
	var sum spend.Money
	for _, f := range [...]field{cost, ownKeyCost} {
		if r.cells[f] == "" {
			continue
		}
		amount, err := parseCost(r.cells[f], t.options.Decimal)
		if err != nil {
			return nil, r.cellError(f, err)
		}
		sum += amount
	}
	return &sum, nil
}

// runOf returns what a row says about its run. It also sets the sighting's mode and
// purpose, if the row has none.
func runOf(s *spend.Sighting, r *row) spend.Run {
	run := spend.Run{
		RunKey: s.Run, Parent: spend.RunKey{ID: normalizeID(r.cells[parentID])},
		Trigger: spend.Trigger(strings.ToLower(storableName(r.cells[trigger]))),
		State:   stateOf(r), ErrorCode: storableName(r.cells[errorCode]),
		Started: s.At, Ended: s.At + spend.Instant(s.DurationMillis),
	}
	mode := spend.Automated
	purpose := spend.PurposeMain
	defaultTrigger := spend.Automation
	if run.Trigger == spend.Chat || s.Labels[spend.Mode] == spend.Interactive {
		mode = spend.Interactive
		defaultTrigger = spend.Chat
	}
	if run.Parent.ID != "" {
		purpose = spend.PurposeSubagent
		defaultTrigger = spend.Delegation
	}
	run.Trigger = cmp.Or(run.Trigger, defaultTrigger)
	s.Labels = s.Labels.Or(spend.Labels{spend.Mode: mode, spend.Purpose: purpose})
	run.Labels = s.Labels
	// These labels belong to this call only. The run's other calls must not inherit them.
	run.Labels[spend.Model] = ""
	run.Labels[spend.Provider] = ""
	run.Labels[spend.Purpose] = ""
	return run
}

func stateOf(r *row) spend.State {
	word := normalizeName(r.cells[state])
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
