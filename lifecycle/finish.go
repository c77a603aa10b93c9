package lifecycle

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/readyfx/readyfx/lifecycle/internal/httpdrain"
)

// finishRequests shuts the servers down side by side and waits for running
// handlers. What still runs at cutoff, or when ctx ends, is cut off. The error
// is that of attached servers.
func (s *Service) finishRequests(ctx context.Context, cutoff time.Time) error {
	if !s.runsServers() {
		return nil
	}
	began := time.Now()
	ctx, cancel := context.WithDeadline(ctx, cutoff)
	defer cancel()
	s.log().Info("finishing requests", "running", s.requests.InFlight(), "within", max(cutoff.Sub(began), 0).Round(time.Millisecond))

	var shutdowns sync.WaitGroup
	port, attached := s.port.Load(), s.startedServers()
	errs := make([]error, len(attached))
	for i, a := range attached {
		shutdowns.Go(func() { errs[i] = a.shutDown(ctx) })
	}
	if port != nil && !s.phase().neverServed() {
		port.AnswerLateProbes()
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		httpdrain.Finish(ctx, &s.requests, port)
		shutdowns.Wait()
	}()

	select {
	case <-finished:
	case <-ctx.Done():
	}
	var cut, stillRunning int
	if ctx.Err() != nil {
		cut, stillRunning = httpdrain.CutOff(&s.requests, port, errCutOff)
	}
	<-finished // Every wait in it ends with ctx, or httpdrain.CutoffGrace later.
	if cut > 0 {
		s.log().Warn("requests outlasted the drain and were cut off: end long ones on Service.Draining, or raise fx.StopTimeout",
			"requests", cut, "still_running", stillRunning)
	}
	s.reportShed()
	s.log().Info("requests are finished", "took", time.Since(began).Round(time.Millisecond), "cut_off", cut)
	return errors.Join(errs...)
}

// closeListener is the last step of the stop.
func (s *Service) closeListener(deadline time.Time) {
	if port := s.port.Load(); port != nil {
		port.Close(deadline)
	}
}
