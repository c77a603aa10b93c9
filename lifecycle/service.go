package lifecycle

import (
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/watch"
)

// The phases of a Service. It only ever moves down this list.
const (
	phaseStarting int32 = iota
	phaseServing
	phaseDraining
	phaseAborted // draining, without ever having served
)

// Service is the running application as balancers and orchestrators see it.
// [Module] puts it in the graph. It is safe for concurrent use.
type Service struct {
	cfg      Config
	registry *watch.Registry
	fail     func(error)
	revision []string // as a header's value
	draining chan struct{}
	requests requestList
	shed     shedCount
	noRoutes sync.Once // logs the first request that finds no handler
	timeline timeline

	// Probes read these, so that they need no lock.
	phase      atomic.Int32 // changes under mu
	held       atomic.Int32
	stalled    atomic.Int32
	firstReady atomic.Pointer[time.Time]

	wraps   atomic.Bool
	handler atomic.Pointer[http.Handler]
	server  atomic.Pointer[ownServer]
	late    atomic.Pointer[lateServer]

	mu         sync.Mutex
	holds      []*readinessHold
	heartbeats []*Heartbeat
	attached   []*attachedServer
}

// newService returns a Service that is starting. It calls fail when a server
// dies before its shutdown.
func newService(cfg Config, registry *watch.Registry, fail func(error)) (*Service, error) {
	cfg = cfg.filled()
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	s := &Service{cfg: cfg, registry: registry, fail: fail, revision: []string{cfg.Revision}, draining: make(chan struct{})}
	registry.Recorder().Report(s.report)
	return s, nil
}

// Addr returns the listener's address, with the port that ":0" was given. It
// is nil before the start, and if Config.Addr is empty.
func (s *Service) Addr() net.Addr {
	if server := s.server.Load(); server != nil {
		return server.listener.Addr()
	}
	return nil
}

// Ready reports whether the readiness probe passes: the service has started
// and is not draining, nothing holds it, no dependency declared with
// FailsReadiness is Down and, under Config.UnreadyWhenFull, it is not full.
func (s *Service) Ready() bool {
	ready := s.phase.Load() == phaseServing && s.held.Load() == 0 && !s.registry.Unready() && !s.unreadyAsFull()
	if ready && s.firstReady.Load() == nil {
		now := time.Now()
		s.firstReady.CompareAndSwap(nil, &now)
	}
	return ready
}

func (s *Service) unreadyAsFull() bool {
	return s.cfg.UnreadyWhenFull && s.requests.full(s.cfg.MaxInFlight)
}

// Live reports whether the liveness probe passes. Only a missed [Heartbeat]
// fails it; a dependency never does.
func (s *Service) Live() bool {
	return s.stalled.Load() == 0 || s.phase.Load() != phaseServing
}

// Draining returns a channel that is closed when the drain begins. Long
// streams should end then, so that their clients move to another replica.
func (s *Service) Draining() <-chan struct{} { return s.draining }

// serve ends the start, unless the drain has begun.
func (s *Service) serve() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase.Load() != phaseStarting {
		return
	}
	for _, h := range s.heartbeats {
		h.startClock()
	}
	for _, a := range s.attached {
		a.start(s)
	}
	s.phase.Store(phaseServing)
	s.note(status.OfService, "", string(status.Serving), nil)
	s.noteReadiness()
}

// beginDrain fails readiness for good. It is idempotent.
func (s *Service) beginDrain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteReadiness()
	if !s.phase.CompareAndSwap(phaseServing, phaseDraining) && !s.phase.CompareAndSwap(phaseStarting, phaseAborted) {
		return
	}
	for _, h := range s.heartbeats {
		h.stopClock()
	}
	s.note(status.OfService, "", string(status.Draining), nil)
	close(s.draining)
}

// takesTraffic reports whether the service listens, wraps or attaches anything.
func (s *Service) takesTraffic() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cfg.Addr != "" || s.wraps.Load() || len(s.attached) > 0
}

// wasReady reports whether a balancer may ever have seen the service ready.
func (s *Service) wasReady() bool { return s.Ready() || s.firstReady.Load() != nil }

// noteReadiness keeps wasReady right in a service that nobody probes.
func (s *Service) noteReadiness() { s.Ready() }

func (s *Service) log() *slog.Logger { return s.registry.Log() }
