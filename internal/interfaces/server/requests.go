package server

import "sync"

// requests lets a server wait for its handlers, which net/http does not do
// once it has cut their connections.
type requests struct{ running sync.RWMutex }

// enter reports false once close has begun.
func (r *requests) enter() bool { return r.running.TryRLock() }

func (r *requests) leave() { r.running.RUnlock() }

// close returns when every handler that entered has left.
func (r *requests) close() { r.running.Lock() }
