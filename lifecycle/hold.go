package lifecycle

import (
	"slices"
	"sync"
	"time"

	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
)

type readinessHold struct {
	reason string
	since  time.Time
}

// Hold fails readiness until release is called, for a warm-up. Routes are
// still served. Holds may overlap, and release may be called more than once.
// The reason goes to the log and the admin port, never to a probe.
func (s *Service) Hold(reason string) (release func()) {
	reason = redact.Text(reason)
	h := &readinessHold{reason: reason, since: time.Now()}
	endStep := func(error) {}
	if !s.wasReady() {
		endStep = s.timeline.begin(status.Hold, reason)
	}
	s.note(status.OfHold, reason, "held", nil)
	s.state.mu.Lock()
	s.holds = append(s.holds, h)
	holds := s.held.Add(1)
	s.state.mu.Unlock()
	s.log().Info("readiness is held", "reason", reason, "holds", holds)

	return sync.OnceFunc(func() {
		endStep(nil)
		s.note(status.OfHold, reason, "released", nil)
		s.state.mu.Lock()
		s.holds = slices.DeleteFunc(s.holds, func(other *readinessHold) bool { return other == h })
		holds := s.held.Add(-1)
		s.state.mu.Unlock()
		s.log().Info("readiness hold is released", "reason", reason, "held", time.Since(h.since), "holds", holds, "ready", s.ready())
	})
}

// holdReasons returns the reasons of the unreleased holds, oldest first.
func (s *Service) holdReasons() []string {
	s.state.mu.Lock()
	defer s.state.mu.Unlock()
	reasons := make([]string, len(s.holds))
	for i, h := range s.holds {
		reasons[i] = h.reason
	}
	return reasons
}
