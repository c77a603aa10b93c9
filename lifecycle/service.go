package lifecycle

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/pause"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle/internal/httpdrain"
)

// Service is the running application as balancers and orchestrators see it.
// [Module] puts it in the graph. It is safe for concurrent use.
type Service struct {
	state    *state
	cfg      Config
	registry *watch.Registry
	fail     func(error)
	revision []string // It is kept as a header's value, so that a probe allocates nothing.
	draining chan struct{}
	requests httpdrain.Requests
	shed     shedCount
	noRoutes sync.Once // It logs the first request that finds no handler.
	timeline timeline

	// Probes read these, so that they need no lock.
	held       atomic.Int32
	stalled    atomic.Int32
	pauses     pause.Meter
	firstReady atomic.Pointer[time.Time]

	wraps   atomic.Bool // Wrap has been called.
	asked   atomic.Bool // Ready has been called.
	handler atomic.Pointer[http.Handler]
	port    atomic.Pointer[httpdrain.Port]

	// These are guarded by state.mu, since what is done with them depends on the phase.
	holds      []*readinessHold
	heartbeats []*Heartbeat
	attached   []*attachedServer
}

// newService returns a Service that answers from state. It calls fail when a server
// dies before its shutdown.
func newService(cfg Config, state *state, registry *watch.Registry, fail func(error)) (*Service, error) {
	cfg = cfg.filled()
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	s := &Service{state: state, cfg: cfg, registry: registry, fail: fail, revision: []string{cfg.Revision}, draining: make(chan struct{})}
	s.requests.Limit = cfg.MaxInFlight
	registry.Recorder().Report(s.report)
	return s, nil
}

// Addr returns the listener's address, with the port that ":0" was given. It
// is nil before the start or an Eager dependency's wait, and if Config.Addr is empty.
func (s *Service) Addr() net.Addr {
	if port := s.port.Load(); port != nil {
		return port.Addr()
	}
	return nil
}

// Ready reports whether the readiness probe passes: the service has started
// and is not draining, nothing holds it, no dependency declared with
// FailsReadiness is Down and, under Config.UnreadyWhenFull, it is not full.
// It first passes only while every critical dependency is Up.
//
// The caller may be answering a balancer, so once Ready has been called, the stop
// waits for Config.DrainDelay.
func (s *Service) Ready() bool {
	s.asked.Store(true)
	return s.ready()
}

func (s *Service) ready() bool {
	if s.phase() != serving || s.held.Load() > 0 || s.registry.Unready() || s.unreadyAsFull() {
		return false
	}
	if s.firstReady.Load() == nil {
		// A hold may have outlasted the start, and a critical dependency gone Down since.
		if !s.registry.CriticalUp() {
			return false
		}
		now := time.Now()
		s.firstReady.CompareAndSwap(nil, &now)
	}
	return true
}

func (s *Service) unreadyAsFull() bool {
	return s.cfg.UnreadyWhenFull && s.requests.Full()
}

// Live reports whether the liveness probe passes. Only a missed [Heartbeat]
// fails it; a dependency never does.
func (s *Service) Live() bool {
	return s.stalled.Load() == 0 || s.phase() != serving
}

// Draining returns a channel that is closed when the drain begins. Long
// streams should end then, so that their clients move to another replica.
func (s *Service) Draining() <-chan struct{} { return s.draining }

func (s *Service) phase() phase { return s.state.phase() }

// serve ends the start, and reports false if that has been cancelled.
func (s *Service) serve(start context.Context) bool {
	s.state.mu.Lock()
	defer s.state.mu.Unlock()
	if start.Err() != nil || !s.state.moveLocked(serving) {
		return false
	}
	for _, h := range s.heartbeats {
		h.startClock()
	}
	for _, a := range s.attached {
		a.start(s)
	}
	s.note(status.OfService, "", string(status.Serving), nil)
	s.noteReadiness()
	return true
}

// beginDrain fails readiness for good. It is idempotent.
func (s *Service) beginDrain() {
	s.state.mu.Lock()
	defer s.state.mu.Unlock()
	s.noteReadiness()
	if !s.state.moveLocked(draining, aborting) {
		return
	}
	for _, h := range s.heartbeats {
		h.stopClock()
	}
	s.note(status.OfService, "", string(status.Draining), nil)
	close(s.draining)
}

// takesTraffic reports whether a balancer may be sending requests here.
func (s *Service) takesTraffic() bool { return s.asked.Load() || s.runsServers() }

// runsServers reports whether the service listens, wraps or attaches anything.
func (s *Service) runsServers() bool {
	s.state.mu.Lock()
	defer s.state.mu.Unlock()
	return s.cfg.Addr != "" || s.wraps.Load() || len(s.attached) > 0
}

// wasReady reports whether a balancer may ever have seen the service ready.
func (s *Service) wasReady() bool { return s.ready() || s.firstReady.Load() != nil }

// noteReadiness keeps wasReady right in a service that nobody probes.
func (s *Service) noteReadiness() { s.ready() }

func (s *Service) log() *slog.Logger { return s.registry.Log() }
