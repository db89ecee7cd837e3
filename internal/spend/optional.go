package spend

import "time"

// TimeOrNil returns the time, or nil for the zero instant. JSON then shows null.
func (i Instant) TimeOrNil() *time.Time {
	if i == 0 {
		return nil
	}
	return new(i.Time())
}
