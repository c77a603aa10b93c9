package lifecycle

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/readyfx/readyfx/lifecycle/internal/httpdrain"
)

// finishWork shuts the servers down side by side, and waits for running handlers and
// consumers. What still runs at cutoff, or when ctx ends, is cut off. Endless streams
// get only half of that time. The error is that of attached servers.
func (s *Service) finishWork(ctx context.Context, cutoff time.Time) error {
	requests, consumers := int(s.requests.InFlight()), s.registry.Consumers()
	if !s.runsServers() && consumers == 0 {
		return nil
	}
	began := time.Now()
	ctx, cancel := context.WithDeadline(ctx, cutoff)
	defer cancel()
	s.log().Info("finishing requests and consumers", "running", requests+consumers, "requests", requests, "consumers", consumers,
		"within", max(cutoff.Sub(began), 0).Round(time.Millisecond))

	var shutdowns sync.WaitGroup
	port, attached := s.port.Load(), s.startedServers()
	errs := make([]error, len(attached))
	for i, a := range attached {
		shutdowns.Go(func() { errs[i] = a.shutDown(ctx) })
	}
	var cutConsumers []string
	shutdowns.Go(func() { cutConsumers = s.registry.AwaitConsumers(ctx, errWorkCutOff) })
	if port != nil && !s.phase().neverServed() {
		port.AnswerLateProbes()
	}
	finished := make(chan struct{})
	working, workIsOver := context.WithCancel(ctx)
	go func() {
		defer close(finished)
		defer workIsOver()
		httpdrain.Finish(ctx, &s.requests, port)
		shutdowns.Wait()
	}()

	streams := httpdrain.CutEndless(working, &s.requests, port, began.Add(cutoff.Sub(began)/2), errStreamCutOff)
	if streams > 0 {
		s.log().Warn("WebSockets or event streams were cut off, to leave time for the rest of the stop: end them on Service.Draining", "streams", streams)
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
	if len(cutConsumers) > 0 {
		s.log().Warn("consumers outlasted the drain, and their work was cut off: return once intake has ended, or raise fx.StopTimeout",
			"dependencies", strings.Join(cutConsumers, ", "))
	}
	s.reportShed()
	s.log().Info("requests and consumers are finished", "took", time.Since(began).Round(time.Millisecond), "cut_off", streams+cut+len(cutConsumers))
	return errors.Join(errs...)
}

// closeListener is the last step of the stop.
func (s *Service) closeListener(deadline time.Time) {
	if port := s.port.Load(); port != nil {
		port.Close(deadline)
	}
}
