package poolcheck

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Tally keeps the [Stats] of a client that has a pool for each server, and reports only their
// events. It ignores those of a pool that it does not know. The zero value is ready, and safe for
// concurrent use.
type Tally struct {
	mu    sync.Mutex
	pools map[string]*Stats
	// totals holds those of all the pools, which must not fall when another becomes the busiest.
	totals Stats
}

// Add notes a new pool of at most limit connections, or of any number if that is zero.
func (t *Tally) Add(address string, limit int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pools == nil {
		t.pools = map[string]*Stats{}
	}
	t.pools[address] = &Stats{Max: limit}
}

// Remove forgets a pool.
func (t *Tally) Remove(address string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.pools, address)
}

// Opened notes that a pool has gained n connections, or lost some if n is negative.
func (t *Tally) Opened(address string, n int) { t.update(address, func(s *Stats) { s.Idle += n }) }

// Taken notes that a call has got a connection, after a wait.
func (t *Tally) Taken(address string, waited time.Duration) {
	t.update(address, func(s *Stats) {
		s.Idle, s.InUse, t.totals.Uses = s.Idle-1, s.InUse+1, t.totals.Uses+1
		if s.full() { // In a pool with room, the wait was for a login.
			t.totals.Waits, t.totals.WaitTime = t.totals.Waits+1, t.totals.WaitTime+waited
		}
	})
}

// Returned notes that a call has given its connection back.
func (t *Tally) Returned(address string) {
	t.update(address, func(s *Stats) { s.Idle, s.InUse = s.Idle+1, s.InUse-1 })
}

// GaveUp notes that a call has stopped waiting for a connection.
func (t *Tally) GaveUp(address string) { t.update(address, func(*Stats) { t.totals.GaveUp++ }) }

func (t *Tally) update(address string, change func(*Stats)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.pools[address]; s != nil {
		change(s)
	}
}

// Busiest returns the counts of the pool with the most connections in use, and the totals of all.
func (t *Tally) Busiest() Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	busiest := t.totals
	for _, s := range t.pools {
		if s.InUse > busiest.InUse || s.InUse == busiest.InUse && s.Idle >= busiest.Idle {
			busiest.Max, busiest.Idle, busiest.InUse = s.Max, s.Idle, s.InUse
		}
	}
	return busiest
}

// InUse counts the connections in use, in all the pools.
func (t *Tally) InUse() (n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.pools {
		n += s.InUse
	}
	return n
}

// Addresses lists the servers that have a pool.
func (t *Tally) Addresses() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.pools))
}
