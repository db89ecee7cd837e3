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

// countReader reads the token counts of one record, and remembers a bad one.
type countReader struct{ err error }

// count reads a number in any of the three types that senders use for one.
func (c *countReader) count(value pcommon.Value) int64 {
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

// number returns NaN for a value that is not a number.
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

// positive scales and rounds an optional figure. It returns zero if the figure is out of range.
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

// scalar returns a string, integer or boolean as text, and "" for any other type.
func scalar(value pcommon.Value) string {
	switch value.Type() {
	case pcommon.ValueTypeStr, pcommon.ValueTypeInt, pcommon.ValueTypeBool:
		return value.AsString()
	default:
		return ""
	}
}

func instant(t pcommon.Timestamp) spend.Instant { return spend.Instant(t / 1e6) }

// A sender's clock may drift, or be set to the wrong time zone.
const (
	maxDrift = 5 * time.Minute
	maxAhead = 48 * time.Hour
)

var errFuture = errors.New(
	"a call is dated in the future; check the sender's clock, and that its times are in nanoseconds")

// clampToNow returns the time at which to book a record. A time in the near future
// becomes now, and one in the far future is an error.
func clampToNow(at, now spend.Instant) (spend.Instant, error) {
	switch {
	case at > now.Add(maxAhead):
		return 0, errFuture
	case at > now.Add(maxDrift):
		return now, nil
	}
	return at, nil
}

// splitInput returns the usage of a call whose input count includes the cache.
func splitInput(input, read, written, output int64) spend.Usage {
	return spend.Usage{Input: max(input-read-written, 0), CacheRead: read, CacheWrite5m: written, Output: output}
}
