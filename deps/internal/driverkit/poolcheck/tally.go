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
	// inUse holds the connections that calls have, and whether each call is one of [Tally.Running].
	inUse map[connection]bool
}

type connection struct {
	address string
	id      int64
}

// Add notes a new pool of at most limit connections, or of any number if that is zero.
func (t *Tally) Add(address string, limit int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pools == nil {
		t.pools, t.inUse = map[string]*Stats{}, map[connection]bool{}
	}
	t.pools[address] = &Stats{Max: limit}
}

// Remove forgets a pool.
func (t *Tally) Remove(address string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.pools, address)
	maps.DeleteFunc(t.inUse, func(c connection, _ bool) bool { return c.address == address })
}

// Opened notes that a pool has gained n connections, or lost some if n is negative.
func (t *Tally) Opened(address string, n int) { t.update(address, func(s *Stats) { s.Idle += n }) }

// Taken notes that a call has got a connection, after a wait.
func (t *Tally) Taken(address string, id int64, waited time.Duration) {
	t.update(address, func(s *Stats) {
		t.inUse[connection{address, id}] = false
		s.Idle, s.InUse, t.totals.Uses = s.Idle-1, s.InUse+1, t.totals.Uses+1
		if s.full() { // In a pool with room, the wait was for a login.
			t.totals.Waits, t.totals.WaitTime = t.totals.Waits+1, t.totals.WaitTime+waited
		}
	})
}

// Returned notes that a call has given its connection back.
func (t *Tally) Returned(address string, id int64) {
	t.update(address, func(s *Stats) {
		delete(t.inUse, connection{address, id})
		s.Idle, s.InUse = s.Idle+1, s.InUse-1
	})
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

// Running notes the calls that have a connection now, and returns a function that counts those of
// them that have yet to give it back.
func (t *Tally) Running() (left func() int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for c := range t.inUse {
		t.inUse[c] = true
	}
	return func() (n int) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, noted := range t.inUse {
			if noted {
				n++
			}
		}
		return n
	}
}

// Addresses lists the servers that have a pool.
func (t *Tally) Addresses() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.pools))
}
