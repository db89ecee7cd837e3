package meter

import "time"

// servingLockWait is longer than any step of gasto's own imports, and short
// enough that a caller hears of a stuck database at once.
const servingLockWait = 5 * time.Second

// PrepareToServe makes writes give up soon on a lock that another process holds.
func (m *Meter) PrepareToServe() { m.db.SetLockWait(servingLockWait) }

// Locked reports whether writes now fail because another process holds the lock.
func (m *Meter) Locked() bool { return m.db.Locked() }
