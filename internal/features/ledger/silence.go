package ledger

import (
	"sync"
	"time"

	"github.com/gasto-dev/gasto/internal/spend"
	"github.com/gasto-dev/gasto/internal/store"
)

// maxGap is the most that the time between two looks at the holders counts
// for. In a longer one the database may have been away for them too.
const maxGap = 2 * time.Second

// silences time how long each holder of a shared database has not renewed its
// lease while it could have. They compare no two machines' clocks.
type silences struct {
	mutex sync.Mutex
	of    map[int64]silence
}

type silence struct {
	lease  spend.Instant // only its changes matter
	looked spend.Instant
	lasted time.Duration
}

// look returns the holders that have been silent for long enough: to a reader
// for half a lease, which calls for a writer, and to a writer for a whole one.
// Only writers time the second half, since a database may read and not write.
func (s *silences) look(holders []store.Holder, now spend.Instant, writing bool) map[int64]bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	enough := holderLease / 2
	if writing {
		enough = holderLease
	}
	listed := make(map[int64]silence, len(holders))
	silent := map[int64]bool{}
	for _, h := range holders {
		timed := s.of[h.ID]
		if timed.lease != h.LeaseUntil {
			timed = silence{lease: h.LeaseUntil, looked: now}
		} else if timed.lasted < enough {
			timed.lasted = timed.lasted + min(max(now.Sub(timed.looked), 0), maxGap)
			timed.looked = now
		}
		listed[h.ID] = timed
		silent[h.ID] = timed.lasted >= enough
	}
	s.of = listed
	return silent
}
