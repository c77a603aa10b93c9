package lifecycle

import (
	"slices"
	"sync"
	"time"

	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
)

// longestPauseWatch bounds how long after a beat the pauses of the process are measured.
const longestPauseWatch = time.Hour

// Heartbeat ties liveness to a loop that may get stuck. It comes from
// [Service.Heartbeat], and is safe for concurrent use.
type Heartbeat struct {
	service *Service
	name    string
	within  time.Duration

	mu       sync.Mutex
	clock    *time.Timer // It is nil unless the clock runs.
	lastBeat time.Time
	// lostAtBeat is the time that the process had lost to pauses by the last beat.
	lostAtBeat time.Duration
	stalled    bool
}

// Heartbeat fails liveness whenever Beat has not been called for longer than
// within, and until it is called again. The clock runs only between the end of
// the start and the drain, and not while the process is paused. If within is not positive, there is no clock, and a
// warning says so.
//
// Beat on every round of the loop, also on those that fail or find no work. A
// loop that beats only on success turns a database outage into a restart of
// every replica. For the same reason, a function given to deps.Handle.Run, which
// is not called again until an outage ends, makes its own Heartbeat and defers Stop.
func (s *Service) Heartbeat(name string, within time.Duration) *Heartbeat {
	name = redact.Text(name)
	h := &Heartbeat{service: s, name: name, within: within}
	if within <= 0 {
		s.log().Warn("heartbeat has no time limit, and never fails liveness: give it a positive one", "heartbeat", name, "within", within)
		return h
	}
	s.state.mu.Lock()
	defer s.state.mu.Unlock()
	s.heartbeats = append(s.heartbeats, h)
	if s.phase() == serving {
		h.startClock()
	}
	return h
}

// Beat says that the loop is running, whether or not its work succeeds.
func (h *Heartbeat) Beat() {
	h.mu.Lock()
	previous := h.lastBeat
	h.noteBeat()
	recovered := h.setStalled(false)
	if recovered {
		h.clock.Reset(h.within)
	}
	h.mu.Unlock()
	if recovered {
		h.service.note(status.OfHeartbeat, h.name, "beating", nil)
		h.service.log().Info("heartbeat is back", "heartbeat", h.name, "silent", time.Since(previous), "live", h.service.Live())
	}
}

// Stop ends the heartbeat for good, when its loop ends on purpose. It no longer
// fails liveness, even if it was stalled. Stop may be called more than once.
func (h *Heartbeat) Stop() {
	s := h.service
	s.state.mu.Lock()
	s.heartbeats = slices.DeleteFunc(s.heartbeats, func(other *Heartbeat) bool { return other == h })
	s.state.mu.Unlock()
	if wasStalled := h.stopClock(); wasStalled {
		s.note(status.OfHeartbeat, h.name, "stopped", nil)
		s.log().Info("stalled heartbeat is stopped", "heartbeat", h.name, "live", s.Live())
	}
}

// noteBeat is called with h.mu held.
func (h *Heartbeat) noteBeat() {
	h.lastBeat = time.Now()
	h.lostAtBeat = h.service.pauses.Watch(h.lastBeat, min(h.within, longestPauseWatch))
}

func (h *Heartbeat) startClock() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.noteBeat()
	h.clock = time.AfterFunc(h.within, h.check)
}

func (h *Heartbeat) stopClock() (wasStalled bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.clock != nil {
		h.clock.Stop()
		h.clock = nil
	}
	return h.setStalled(false)
}

// check moves the timer on, so that Beat need not.
func (h *Heartbeat) check() {
	h.mu.Lock()
	stalled := false
	if h.clock != nil {
		now := time.Now()
		paused := h.service.pauses.Lost(now) - h.lostAtBeat
		if left := h.within - (now.Sub(h.lastBeat) - paused); left > 0 {
			h.service.pauses.Watch(now, min(left, longestPauseWatch))
			h.clock.Reset(left)
		} else {
			stalled = h.setStalled(true)
		}
	}
	h.mu.Unlock()
	if stalled {
		h.service.note(status.OfHeartbeat, h.name, "stalled", nil)
		h.service.log().Error("heartbeat is stalled, and liveness fails", "heartbeat", h.name, "within", h.within)
	}
}

// setStalled is called with h.mu held.
func (h *Heartbeat) setStalled(stalled bool) (changed bool) {
	if h.stalled == stalled {
		return false
	}
	h.stalled = stalled
	if stalled {
		h.service.stalled.Add(1)
	} else {
		h.service.stalled.Add(-1)
	}
	return true
}

// heartbeatStatuses lists the heartbeats that are not stopped, oldest first.
func (s *Service) heartbeatStatuses() []status.Heartbeat {
	s.state.mu.Lock()
	defer s.state.mu.Unlock()
	all := make([]status.Heartbeat, len(s.heartbeats))
	for i, h := range s.heartbeats {
		h.mu.Lock()
		all[i] = status.Heartbeat{Name: h.name, Within: status.In(h.within), LastBeat: h.lastBeat, Stalled: h.stalled}
		h.mu.Unlock()
	}
	return all
}
