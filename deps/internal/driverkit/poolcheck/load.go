package poolcheck

import (
	"fmt"
	"time"
)

const (
	// A pool is starved if a check has waited longWait for a connection, or calls meanWait on average.
	longWait = 500 * time.Millisecond
	meanWait = 250 * time.Millisecond
	// A pool has grown if it has doubled, and gained manyConns, in a run of checks with no fall.
	manyConns = 20
	// settledAfter is after how many checks with no rise a pool's size counts as its usual one.
	settledAfter = 12
)

// load follows a pool's statistics from check to check.
type load struct {
	last     Stats
	observed bool
	// The connections in use have risen from usual at that many checks, and at none of the last steady.
	usual, rises, steady int
}

// observe returns what is wrong with the pool, if anything. A check has waited for a connection
// for so long, and failing says that the server gives cause for concern.
func (l *load) observe(pool *Pool, now Stats, waited time.Duration, failing bool) error {
	last := l.last
	if !l.observed {
		last = now
	}
	l.last, l.observed = now, true
	if now.taken() > last.taken() {
		l.rises, l.steady = l.rises+1, 0
	} else if l.steady++; now.taken() < last.taken()-1 || l.rises == 0 || l.steady > settledAfter {
		l.usual, l.rises = now.taken(), 0 // The check's own borrowing can explain a fall of one.
	}

	waits := now.Waits - last.Waits
	switch {
	case now.Max == 0 && now.taken() >= 2*l.usual+manyConns && (failing || l.rises > 1):
		return fmt.Errorf("the pool has no limit, and has grown to %d connections in use: give calls a deadline, %s, and set %s",
			now.taken(), pool.Release, pool.LimitSetting)
	case now.full() && waited >= longWait:
		return fmt.Errorf("all %d of the pool's connections are in use and none comes free, so they are leaked or held by slow calls: "+
			"%s, give calls a deadline, or raise %s", now.Max, pool.Release, pool.LimitSetting)
	case failing:
	case now.full() && now.GaveUp > last.GaveUp, waits > 0 && (now.WaitTime-last.WaitTime)/time.Duration(waits) >= meanWait && now.Max > 0:
		return fmt.Errorf("calls starve for one of the pool's %d connections: %s, shorten slow calls, or raise %s",
			now.Max, pool.Release, pool.LimitSetting)
	}
	return nil
}
