package lifecycle

import (
	"slices"
	"sync"
	"sync/atomic"
)

// phase is where an application stands. The orchestrator moves it, and the Service
// answers from it.
//
//	building → starting → serving → draining → stopped
//	    │          │
//	    └──────────┴────→ aborting → aborted
type phase int32

const (
	building phase = iota // fx.New is running, or Start has not been called.
	starting
	serving
	draining
	stopped
	aborting // The application stops without ever having served.
	aborted
)

var nextPhases = map[phase][]phase{
	building: {starting, aborting},
	starting: {serving, aborting},
	serving:  {draining},
	draining: {stopped},
	aborting: {aborted},
}

func (p phase) beforeServing() bool { return p <= starting }
func (p phase) stopBegun() bool     { return p >= draining }
func (p phase) neverServed() bool   { return p == aborting || p == aborted }
func (p phase) over() bool          { return p == stopped || p == aborted }

// state holds the phase. Probes read it without the lock.
type state struct {
	current atomic.Int32
	// mu is held for each move, and by whatever must happen wholly within one phase.
	mu sync.Mutex
}

func (s *state) phase() phase { return phase(s.current.Load()) }

// move makes the first of the given moves that is allowed, and reports whether one was.
func (s *state) move(to ...phase) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.moveLocked(to...)
}

func (s *state) moveLocked(to ...phase) bool {
	for _, next := range to {
		if slices.Contains(nextPhases[s.phase()], next) {
			s.current.Store(int32(next))
			return true
		}
	}
	return false
}
