package admission

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/pause"
)

const (
	// noDeadline is the budget of a call that may take any time.
	noDeadline = time.Duration(math.MaxInt64)
	// A call is overdue this long after its deadline, or overdueWithout after it began if
	// it has none. No more are admitted while maxOverdue are, which bounds those that hang
	// for good. Only calls beyond the first followedAbove are followed, as that takes a timer.
	overdueAfter   = time.Second
	overdueWithout = time.Minute
	maxOverdue     = 384
	followedAbove  = 128
	// longestWatch bounds how long pauses are measured for one call.
	longestWatch = 5 * time.Second
)

// load is what a gate knows of the calls that are running, streams aside.
type load struct {
	// unlimited is set if no call is to be refused for the load.
	unlimited bool
	// capped is set if a hard cap bounds the calls that hang.
	capped  bool
	shedder shedder
	overdue atomic.Int64
	pauses  pause.Meter
}

// A share is one call's part in the load.
type share struct {
	place
	held       atomic.Bool
	lostBefore time.Duration
	overdue    *time.Timer
}

// enter admits a call that has budget to finish in. Unless it fails, leave must follow.
func (l *load) enter(s *share, now time.Time, budget time.Duration) bool {
	if !l.unlimited {
		if l.overdue.Load() >= maxOverdue {
			return false
		}
		var admitted bool
		if s.place, admitted = l.shedder.enter(now, budget); !admitted {
			return false
		}
		s.held.Store(true)
	}
	if s.ahead >= followedAbove && !l.capped {
		after := overdueWithout
		if budget < noDeadline-overdueAfter {
			after = budget + overdueAfter
		}
		s.overdue = time.AfterFunc(after, func() { l.overdue.Add(1) })
	}
	s.lostBefore = l.pauses.Watch(now, min(budget, longestWatch))
	return true
}

// leave may be called more than once.
func (l *load) leave(s *share) {
	if !s.held.Swap(false) {
		return
	}
	l.shedder.leave()
	if s.overdue != nil && !s.overdue.Stop() {
		l.overdue.Add(-1)
	}
}

// wasPaused reports whether the process has lost a good part of a call's time.
func (l *load) wasPaused(s *share, began, now time.Time) bool {
	return l.pauses.Lost(now)-s.lostBefore > now.Sub(began)/4
}

// noteAnswer takes a call that has succeeded.
func (l *load) noteAnswer(s *share, began, now time.Time) {
	if !s.held.Load() {
		return
	}
	nth := l.shedder.answered.Add(1)
	if l.shedder.learnsFrom(s.place) && !l.wasPaused(s, began, now) {
		l.shedder.noteAnswer(s.place, nth, began, now)
	}
}
