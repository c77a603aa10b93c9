package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/lifecycle/internal/httpdrain"
)

type attachedServer struct {
	name     string
	serve    func() error
	shutdown func(context.Context) error

	returned chan struct{} // It is nil until the server is started, and guarded by state.mu.
	stopping atomic.Bool
}

// Attach runs another server, such as gRPC or Fiber, in step with the service.
//
// serve must block while the server runs. It is called after the OnStart hooks,
// or at once if they are over, or never if the drain has begun. If it panics or
// returns before shutdown is called, even with nil, the application shuts down
// with a non-zero code.
//
// shutdown is called after Config.DrainDelay, if serve was. It should wait for
// running requests, and break them off when its context ends. Its error, or its
// failure to return, is the stop's error.
func (s *Service) Attach(name string, serve func() error, shutdown func(context.Context) error) {
	if serve == nil || shutdown == nil {
		serve = func() error { return errors.New("its serve or shutdown function is nil: give Service.Attach both") }
		shutdown = func(context.Context) error { return nil }
	}
	a := &attachedServer{name: name, serve: serve, shutdown: shutdown}
	s.state.mu.Lock()
	phase := s.phase()
	if !phase.stopBegun() {
		s.attached = append(s.attached, a)
	}
	if phase == serving {
		a.start(s)
	}
	s.state.mu.Unlock()
	if phase.stopBegun() {
		s.log().Warn("a server was attached during the drain, and is not started", "server", name)
	}
}

func (a *attachedServer) start(s *Service) {
	a.returned = make(chan struct{})
	go func() {
		defer close(a.returned)
		s.log().Info("attached server is starting", "server", a.name)
		err := bounded.Call(context.Background(), 0, func(context.Context) error { return a.serve() }, nil)
		switch {
		case a.stopping.Load():
		case err == nil:
			s.fail(fmt.Errorf("attached server %q returned before its shutdown: its serve function must block while it runs", a.name))
		default:
			s.fail(fmt.Errorf("attached server %q died: %w", a.name, err))
		}
	}()
}

func (a *attachedServer) shutDown(ctx context.Context) error {
	a.stopping.Store(true)
	if err := bounded.Call(ctx, httpdrain.CutoffGrace, a.shutdown, nil); err != nil {
		return fmt.Errorf("shutdown of attached server %q: %w", a.name, redact.Error(err))
	}
	// A serve that outlives a clean shutdown is not worth the rest of the stop.
	ctx, cancel := context.WithTimeout(ctx, httpdrain.CutoffGrace)
	defer cancel()
	select {
	case <-a.returned:
	case <-ctx.Done():
	}
	return nil
}

func (s *Service) startedServers() []*attachedServer {
	s.state.mu.Lock()
	defer s.state.mu.Unlock()
	var started []*attachedServer
	for _, a := range s.attached {
		if a.returned != nil {
			started = append(started, a)
		}
	}
	return started
}
