// Package pause measures the time that this process has lost to being frozen,
// throttled or swapped out. A deadline that passes meanwhile says nothing about
// a dependency or a loop.
package pause

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// tickEvery is also the most by which a pause is underestimated.
	tickEvery = 50 * time.Millisecond
	// ordinaryDelay is how late a timer may be on a machine that is only busy.
	ordinaryDelay = 10 * time.Millisecond
	// extraWatch spares most calls of Watch the lock.
	extraWatch = time.Second
)

// Meter adds up how late its timer fires. It has one only while somebody is
// watching. The zero value is ready, and it is safe for concurrent use.
type Meter struct {
	mu      sync.Mutex
	reading atomic.Pointer[reading] // It is written under mu.
}

type reading struct {
	lost  time.Duration
	due   time.Time // It is zero if there is no timer.
	until time.Time
}

func (r *reading) lostBy(now time.Time) time.Duration {
	switch {
	case r == nil:
		return 0
	case r.due.IsZero():
		return r.lost
	}
	return r.lost + max(now.Sub(r.due)-ordinaryDelay, 0)
}

// Lost returns the time lost so far. It includes a pause that has only just ended,
// whose timers have yet to run.
func (m *Meter) Lost(now time.Time) time.Duration { return m.reading.Load().lostBy(now) }

// Watch keeps the meter running for span from now, and returns [Meter.Lost].
func (m *Meter) Watch(now time.Time, span time.Duration) time.Duration {
	if r := m.reading.Load(); r != nil && !r.due.IsZero() && r.until.Sub(now) >= span {
		return r.lostBy(now)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var next reading
	if r := m.reading.Load(); r != nil {
		next = *r
	}
	if until := now.Add(span).Add(extraWatch); until.After(next.until) {
		next.until = until
	}
	if next.due.IsZero() {
		next.due = now.Add(tickEvery)
		time.AfterFunc(tickEvery, m.tick)
	}
	m.reading.Store(&next)
	return next.lostBy(now)
}

// During calls fn, and returns the time that the process has lost meanwhile.
func During(fn func()) time.Duration {
	var m Meter
	m.reading.Store(&reading{due: time.Now().Add(tickEvery), until: time.Now().Add(math.MaxInt64)})
	defer time.AfterFunc(tickEvery, m.tick).Stop()
	fn()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reading.Swap(new(reading)).lostBy(time.Now()) // A later tick finds nobody watching.
}

func (m *Meter) tick() {
	m.mu.Lock()
	defer m.mu.Unlock()
	now, r := time.Now(), m.reading.Load()
	next := reading{lost: r.lostBy(now), until: r.until}
	if now.Before(r.until) {
		next.due = now.Add(tickEvery)
		time.AfterFunc(tickEvery, m.tick)
	}
	m.reading.Store(&next)
}
