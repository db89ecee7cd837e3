package table

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// DateOrder says how to read a date like 01/02/2026.
type DateOrder byte

// The date orders. Zero means that the order is inferred from the table.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
)

// writtenTime is a time as it was written, before any zone or date order is assumed.
type writtenTime struct {
	year, month, day int
	// mayBeSwapped says that month and day may be the other way round.
	mayBeSwapped bool
	clock        time.Duration
	zone         *time.Location // nil if none was written
}

var errNotTime = errors.New("is not a time; write it like 2026-12-01 09:30 or 2026-12-01T09:30:00Z")

// clockPattern matches the time of day at the end of a date in lower case.
var clockPattern = lazyPattern(`[ t](\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?` + // hour, minute, second
	`(?:([ap])\.? ?m\.?)? ?` + // a.m. or p.m.
	`(z|utc|gmt)? ?(?:([-+])(\d\d?):?(\d\d)?)?(?: utc| \(.*\))?$`) // zone and offset

func parseTime(text string) (m writtenTime, err error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return writtenTimeOf(t, time.UTC), nil
	}
	if n, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil {
		return parseNumericTime(n)
	}
	date := strings.ToLower(text)
	if parts := clockPattern().FindStringSubmatch(date); parts != nil {
		date = strings.TrimSuffix(date, parts[0])
		if !m.setClock(parts[1:]) {
			return m, errNotTime
		}
	}
	if !m.setDate(date) {
		return m, errNotTime
	}
	return m, nil
}

func writtenTimeOf(t time.Time, zone *time.Location) writtenTime {
	t = t.UTC()
	clock := t.Sub(t.Truncate(24 * time.Hour))
	return writtenTime{year: t.Year(), month: int(t.Month()), day: t.Day(), clock: clock, zone: zone}
}

// parseNumericTime reads a spreadsheet's count of days, a date like 20261201, or Unix
// time in any unit. For dates in this century, their ranges do not overlap.
func parseNumericTime(n float64) (writtenTime, error) {
	const (
		spreadsheetDaysTo1970 = 25569
		secondsTo2000         = 946684800
		secondsTo2100         = 4102444800
	)
	seconds := math.Round((n - spreadsheetDaysTo1970) * 86400)
	if seconds >= secondsTo2000 && seconds < secondsTo2100 {
		return writtenTimeOf(time.Unix(int64(seconds), 0), nil), nil
	}
	if n >= 2000_00_00 && n < 2100_00_00 {
		return writtenTime{year: int(n) / 10000, month: int(n) / 100 % 100, day: int(n) % 100}, nil
	}
	for _, perSecond := range [...]float64{1, 1e3, 1e6, 1e9} {
		if seconds := n / perSecond; seconds >= secondsTo2000 && seconds < secondsTo2100 {
			return writtenTimeOf(time.UnixMilli(int64(math.Round(seconds*1000))), time.UTC), nil
		}
	}
	return writtenTime{}, errNotTime
}

// setClock takes the groups of clockPattern, and reports whether they are valid. An absent group counts as zero.
func (m *writtenTime) setClock(parts []string) bool {
	number := func(i int) int {
		n, _ := strconv.Atoi(parts[i])
		return n
	}
	hour := number(0)
	minute := number(1)
	half := parts[3]
	utc := parts[4]
	sign := parts[5]
	seconds, _ := time.ParseDuration(strings.Replace(parts[2], ",", ".", 1) + "s")
	offset := number(6)*3600 + number(7)*60
	if hour > 23 || half != "" && hour > 12 || minute > 59 || seconds > time.Minute || offset > 14*3600 {
		return false
	}
	switch half {
	case "a":
		hour %= 12
	case "p":
		hour = hour%12 + 12
	}
	m.clock = time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute + seconds
	if sign == "-" {
		offset = -offset
	}
	if utc != "" || sign != "" {
		m.zone = time.FixedZone("", offset)
	}
	return true
}

// setDate parses a date in lower case, and reports whether it could.
func (m *writtenTime) setDate(date string) bool {
	var numbers []int
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("-/.,年月日", r) }
	for word := range strings.FieldsFuncSeq(date, isSeparator) {
		if digits := strings.TrimRight(word, "stndrh"); isDigits(digits) && len(digits) <= 4 { // as in 1st
			n, _ := strconv.Atoi(digits)
			numbers = append(numbers, n)
		} else if month := monthNamed(word); month != 0 {
			m.month = month
		} else if word != "at" && !isWeekday(word) {
			return false
		}
	}

	hasMonthName := m.month != 0
	switch {
	case hasMonthName && len(numbers) == 2 && numbers[0] > 31:
		m.year = numbers[0]
		m.day = numbers[1]
	case hasMonthName && len(numbers) == 2:
		m.day = numbers[0]
		m.year = numbers[1]
	case hasMonthName || len(numbers) != 3:
		return false
	case numbers[0] > 99:
		m.year = numbers[0]
		m.month = numbers[1]
		m.day = numbers[2]
	case numbers[2] <= 99 && strings.Contains(date, "-"):
		return false // in 26-12-01, even the year is ambiguous
	default:
		// A date that is written with points always has the day first.
		m.day = numbers[0]
		m.month = numbers[1]
		m.year = numbers[2]
		m.mayBeSwapped = !strings.Contains(date, ".")
	}
	if m.year <= 99 {
		m.year += 2000
	}
	return true
}

func monthNamed(word string) int {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return int(month)
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(word, day.String()) {
			return true
		}
	}
	return false
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

// order returns the date order that a date proves, if any, and whether the date is ambiguous without one.
func (m writtenTime) order() (shown DateOrder, ambiguous bool) {
	switch {
	case !m.mayBeSwapped || m.day == m.month || min(m.day, m.month) > 12:
		return 0, false
	case m.day > 12:
		return DayFirst, false
	case m.month > 12:
		return MonthFirst, false
	}
	return 0, true
}

// in returns the time. It uses order and zone only where the written time leaves them open.
func (m writtenTime) in(order DateOrder, zone *time.Location) (time.Time, error) {
	if shown, ambiguous := m.order(); shown == MonthFirst || ambiguous && order == MonthFirst {
		m.day, m.month = m.month, m.day
	}
	date := time.Date(m.year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC)
	if m.year < 2000 || m.year >= 2100 || int(date.Month()) != m.month || date.Day() != m.day {
		return date, errors.New("is not a date from 2000 to 2099")
	}
	if m.zone != nil {
		zone = m.zone
	}
	t := time.Date(m.year, date.Month(), m.day, 0, 0, int(m.clock/time.Second), int(m.clock%time.Second), zone)
	if m.clock < time.Hour && t.Day() != m.day { // daylight saving time skipped this midnight
		t = t.Add(time.Hour)
	}
	return t, nil
}
