package server

import "sync"

// runningHandlers lets a server wait for its handlers, which net/http does not do
// once it has cut their connections.
type runningHandlers struct{ running sync.RWMutex }

// enter reports false once close has begun.
func (r *runningHandlers) enter() bool { return r.running.TryRLock() }

func (r *runningHandlers) leave() { r.running.RUnlock() }

// close returns when every handler that entered has left.
func (r *runningHandlers) close() { r.running.Lock() }
