package spend

import (
	"fmt"
	"sync"
	"time"
)

// StartOfDay returns the first moment of a date. On the day that the clocks change, some
// zones skip midnight and others have it twice. The earliest moment of the date is returned.
func StartOfDay(year int, month time.Month, day int, zone *time.Location) Instant {
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	t := time.Date(year, month, day, 0, 0, 0, 0, zone).Add(-3 * time.Hour)
	for y, m, d := t.Date(); time.Date(y, m, d, 0, 0, 0, 0, time.UTC).Before(date); y, m, d = t.Date() {
		t = t.Add(15 * time.Minute)
	}
	return InstantOf(t)
}

// Zone is the name of a time zone, as it is stored. Empty is UTC.
type Zone string

var locations sync.Map // caches the zones, because loading one reads a file

// Check refuses an unknown name, and "Local", which differs from machine to machine.
func (z Zone) Check() error {
	if _, err := time.LoadLocation(string(z)); err != nil || z == "Local" {
		return fmt.Errorf("%.64q is not a time zone; name one like Europe/Madrid or UTC", string(z))
	}
	return nil
}

// Location returns the zone. It returns UTC for a name that cannot be loaded.
func (z Zone) Location() *time.Location {
	if location, known := locations.Load(z); known {
		return location.(*time.Location)
	}
	location, err := time.LoadLocation(string(z))
	if err != nil {
		return time.UTC
	}
	locations.Store(z, location)
	return location
}
