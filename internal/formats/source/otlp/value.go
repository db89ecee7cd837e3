package otlp

import (
	"errors"
	"math"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/gasto-dev/gasto/internal/spend"
)

var errBadCount = errors.New("a token count is not a whole number from 0 to a billion")

// counter reads the token counts of one record, and remembers a bad one.
type counter struct{ err error }

// count reads a number in any of the three types that senders use for one.
func (c *counter) count(value pcommon.Value) int64 {
	if value.Type() == pcommon.ValueTypeEmpty {
		return 0
	}
	n := number(value)
	if n != math.Trunc(n) || n < 0 || n > spend.MaxCallCount {
		c.err = errBadCount
		return 0
	}
	return int64(n)
}

// number returns NaN for a value that is none.
func number(value pcommon.Value) float64 {
	switch value.Type() {
	case pcommon.ValueTypeInt:
		return float64(value.Int())
	case pcommon.ValueTypeDouble:
		return value.Double()
	case pcommon.ValueTypeStr:
		if n, err := strconv.ParseFloat(value.Str(), 64); err == nil {
			return n
		}
	default:
	}
	return math.NaN()
}

// positive returns a figure that a call can do without, or zero if it is absurd.
func positive(value pcommon.Value, scale float64, limit int64) int64 {
	if n := math.Round(number(value) * scale); n > 0 && n <= float64(limit) {
		return int64(n)
	}
	return 0
}

// dollars returns an amount to the nearest nano-dollar, which undoes the
// rounding of the sender's floats.
func dollars(value pcommon.Value) spend.Money {
	return spend.Money(positive(value, float64(spend.Dollar), int64(spend.MaxMoney)))
}

// scalar returns a string, whole number or truth value as text, and "" for the rest.
func scalar(value pcommon.Value) string {
	switch value.Type() {
	case pcommon.ValueTypeStr, pcommon.ValueTypeInt, pcommon.ValueTypeBool:
		return value.AsString()
	default:
		return ""
	}
}

func instant(t pcommon.Timestamp) spend.Instant { return spend.Instant(t / 1e6) }

// A sender's clock may drift, or be wrong by a zone.
const (
	maxDrift = 5 * time.Minute
	maxAhead = 48 * time.Hour
)

var errAhead = errors.New("a call is dated in the future; check the sender's clock, and that its times are in nanoseconds")

// notAhead returns the time under which to book what a sender dates at.
func notAhead(at, now spend.Instant) (spend.Instant, error) {
	switch {
	case at > now.Add(maxAhead):
		return 0, errAhead
	case at > now.Add(maxDrift):
		return now, nil
	}
	return at, nil
}

// inclusive returns the usage of a call whose input count includes the cache.
func inclusive(input, read, written, output int64) spend.Usage {
	return spend.Usage{Input: max(input-read-written, 0), CacheRead: read, CacheWrite5m: written, Output: output}
}
