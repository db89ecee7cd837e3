// Package report is the one door for reads. It answers from the rollups and
// the runs' totals, and opens calls only where those are too coarse.
package report

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gasto-dev/gasto/internal/rules/fault"
	"github.com/gasto-dev/gasto/internal/rules/filter"
	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// Reader is safe for concurrent use.
type Reader struct{ db *store.DB }

// New returns a reader of db.
func New(db *store.DB) *Reader { return &Reader{db} }

// Query selects spend.
type Query struct {
	Workspace string
	// Since is the first moment that counts, and Until the first that does not.
	Since, Until spend.Instant
	// Now is the present, in the zone in which days are cut.
	Now time.Time
	// Where narrows the spend.
	Where filter.Filter
}

// Filter is a query as people write it. Any part may be empty.
type Filter struct {
	Since, Until, Zone string
	Where              []string // each DIM=VALUE or DIM!=VALUE
}

// Query reads the filter. Without a zone of its own it uses that of now.
func (f Filter) Query(workspace string, now time.Time) (q Query, err error) {
	if f.Zone != "" {
		zone, err := time.LoadLocation(f.Zone)
		if err != nil {
			return q, fault.Invalid("%q is not a time zone; name one like Europe/Madrid or UTC", f.Zone)
		}
		now = now.In(zone)
	}
	q = Query{Workspace: workspace, Until: math.MaxInt64, Now: now}
	if f.Since != "" {
		if q.Since, _, err = parsePeriod(f.Since, now); err != nil {
			return q, err
		}
	}
	if f.Until != "" {
		if _, q.Until, err = parsePeriod(f.Until, now); err != nil {
			return q, err
		}
	}
	if q.Since >= q.Until {
		return q, fault.Invalid("the period ends (%s) before it begins (%s); swap the two", f.Until, f.Since)
	}
	if q.Where, err = filter.Parse(f.Where); err != nil {
		return q, fault.Invalid("%v", err)
	}
	return q, nil
}

// parsePeriod returns the start and end of a day or month, or a moment twice.
func parsePeriod(text string, now time.Time) (start, end spend.Instant, err error) {
	days := func(t time.Time, offset int) (start, end spend.Instant, err error) {
		return spend.StartOfDay(t.Year(), t.Month(), t.Day()+offset, now.Location()),
			spend.StartOfDay(t.Year(), t.Month(), t.Day()+offset+1, now.Location()), nil
	}
	if n, err := strconv.ParseUint(text[:len(text)-1], 10, 16); err == nil && n > 0 {
		switch text[len(text)-1] {
		case 'h':
			start = spend.InstantOf(now.Add(-time.Duration(n) * time.Hour))
			return start, start, nil
		case 'd':
			return days(now, 1-int(n))
		case 'w':
			return days(now, 1-7*int(n))
		}
	}
	switch text {
	case "today":
		return days(now, 0)
	case "yesterday":
		return days(now, -1)
	}
	for _, layout := range []string{time.DateOnly, "20060102"} {
		if t, err := time.Parse(layout, text); err == nil {
			return days(t, 0)
		}
	}
	if t, err := time.Parse("2006-01", text); err == nil {
		return spend.StartOfDay(t.Year(), t.Month(), 1, now.Location()), spend.StartOfDay(t.Year(), t.Month()+1, 1, now.Location()), nil
	}
	for _, layout := range []string{time.RFC3339, MinuteLayout, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return spend.InstantOf(t), spend.InstantOf(t), nil
		}
	}
	return 0, 0, fault.Invalid("%q is not a time; write it like 2026-12-01, 2026-12, 2026-12-01T09:30, today or 7d", text)
}
