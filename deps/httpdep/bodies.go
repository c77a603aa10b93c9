package httpdep

import (
	"sync"
	"time"
)

// A body that nobody is reading gives its place back to the dependency within a second, at its
// fourth sweep. Code that forgets to close its bodies works with the plain client, and must not use
// up a guarded one.
const (
	sweepEvery  = 250 * time.Millisecond
	unreadAfter = 4
)

// openBodies holds the responses that still have a place. They share one timer, which runs while
// there are any, since setting a timer can wake another thread. The zero value is ready.
type openBodies struct {
	mu       sync.Mutex
	sweeps   map[*exchange]int // It counts those that each has seen.
	sweeping bool
}

func (all *openBodies) add(e *exchange) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.sweeps == nil {
		all.sweeps = make(map[*exchange]int)
	}
	if all.sweeps[e] = 0; !all.sweeping {
		all.sweeping = true
		time.AfterFunc(sweepEvery, all.sweep)
	}
}

func (all *openBodies) remove(e *exchange) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.sweeps, e)
}

func (all *openBodies) sweep() {
	var unread []*exchange
	all.mu.Lock()
	for e := range all.sweeps {
		if all.sweeps[e]++; all.sweeps[e] >= unreadAfter && !e.reading.Load() {
			unread = append(unread, e)
		}
	}
	if all.sweeping = len(all.sweeps) > len(unread); all.sweeping {
		time.AfterFunc(sweepEvery, all.sweep)
	}
	all.mu.Unlock()
	for _, e := range unread {
		e.succeed()
	}
}
