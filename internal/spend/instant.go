package spend

import (
	"fmt"
	"time"
)

// Instant is a moment in milliseconds since 1970 UTC. Zero means unknown.
type Instant int64

// InstantOf returns the instant of t.
func InstantOf(t time.Time) Instant { return Instant(t.UnixMilli()) }

// ParseInstant reads an RFC 3339 time, as the clients write it.
func ParseInstant(text []byte) (Instant, error) {
	var t time.Time
	if err := t.UnmarshalText(text); err != nil || t.Unix() <= 0 {
		return 0, fmt.Errorf("%.40q is not a time like 2026-12-01T10:00:00Z", text)
	}
	return InstantOf(t), nil
}

// Time returns the instant in UTC.
func (i Instant) Time() time.Time { return time.UnixMilli(int64(i)).UTC() }

// Add returns the instant d later.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d.Milliseconds()) }

// Sub returns the time from earlier to i.
func (i Instant) Sub(earlier Instant) time.Duration {
	return time.Duration(i-earlier) * time.Millisecond
}

// Truncate rounds down to a multiple of d since 1970.
func (i Instant) Truncate(d time.Duration) Instant { return i - i%Instant(d.Milliseconds()) }

// Earliest returns the earlier of two instants, and ignores one that is zero.
func Earliest(a, b Instant) Instant {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// TimeOrNil returns the time, or nil for the zero instant. JSON then shows null.
func (i Instant) TimeOrNil() *time.Time {
	if i == 0 {
		return nil
	}
	return new(i.Time())
}
