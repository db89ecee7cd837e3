package ledger

import (
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// maxGap is the most that the time between two checks counts for. During a longer gap
// the database may have been unreachable for the gates too.
const maxGap = 2 * time.Second

// leaseTimers measure how long each gate on a shared database has not renewed its lease
// while it could have. They never compare two machines' clocks.
type leaseTimers struct {
	mutex  sync.Mutex
	byGate map[int64]leaseTimer
}

type leaseTimer struct {
	lease   spend.Instant // only its changes matter
	checked spend.Instant
	elapsed time.Duration
}

// overdue returns the gates that have not renewed for long enough. For a reader that is
// half a lease, after which it should check again as a writer. For a writer it is a whole
// lease. Only writers time the second half, since a database may allow reads and no writes.
func (s *leaseTimers) overdue(holders []store.Holder, now spend.Instant, writing bool) map[int64]bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	enough := gateLease / 2
	if writing {
		enough = gateLease
	}
	timers := make(map[int64]leaseTimer, len(holders))
	isOverdue := map[int64]bool{}
	for _, h := range holders {
		timer := s.byGate[h.ID]
		if timer.lease != h.LeaseUntil {
			timer = leaseTimer{lease: h.LeaseUntil, checked: now}
		} else if timer.elapsed < enough {
			timer.elapsed += min(max(now.Sub(timer.checked), 0), maxGap)
			timer.checked = now
		}
		timers[h.ID] = timer
		isOverdue[h.ID] = timer.elapsed >= enough
	}
	s.byGate = timers
	return isOverdue
}
