package watch

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/status"
)

// Calls counts a dependency's calls by outcome, across its clients.
type Calls struct {
	success, failure, cancelled, refused atomic.Uint64
}

// Refused counts a call that was not made.
func (c *Calls) Refused() { c.refused.Add(1) }

// Cancelled counts a call whose context had ended before it was made.
func (c *Calls) Cancelled() { c.cancelled.Add(1) }

// Panicked counts a call that did not return.
func (c *Calls) Panicked() { c.failure.Add(1) }

func (c *Calls) failed(ctx context.Context) {
	if ctx.Err() == context.Canceled {
		c.cancelled.Add(1)
	} else {
		c.failure.Add(1)
	}
}

// Recorder returns the recorder of the application's status.
func (r *Registry) Recorder() *status.Recorder { return &r.recorder }

func (r *Registry) report(s *status.Snapshot) {
	for _, d := range r.All() {
		// This does not take d.mu, which a watcher holds while it writes to a log that may block.
		now, v := d.Status(), d.view.Load()
		step := status.Step{Kind: status.StepKind(d.Class()), Name: d.Name, Began: v.firstTried, Ended: v.firstSettled}

		var cause string
		if now.Err != nil {
			cause = now.Err.Error() // It is masked already, which is too slow to repeat for each scrape.
		}
		s.Dependencies = append(s.Dependencies, status.Dependency{
			Name: d.Name, Declared: d.Declared, Class: d.Class(), Severity: d.Severity,
			State: now.State.String(), Breaker: now.Breaker.String(), Misconfigured: now.Misconfigured, Error: cause,
			Since: now.Since, LastUp: now.LastUp, LastCheck: now.LastCheck,
			CheckTook: status.In(v.checkTook), CheckWithin: d.checkWithin(),
			Calls: status.Calls{
				Success: d.Calls.success.Load(), Failure: d.Calls.failure.Load(),
				Cancelled: d.Calls.cancelled.Load(), Refused: d.Calls.refused.Load(),
			},
		})
		if d.FailsReadiness && now.State == Down && !step.Ended.IsZero() {
			s.NotReady = append(s.NotReady, fmt.Sprintf("dependency %q, which fails readiness, is down: %s", d.Name, cause))
		}
		if isClosed(d.closing) && now.State != Stopped && now.State != Off {
			s.NotReady = append(s.NotReady, fmt.Sprintf("dependency %q is still closing", d.Name))
		}
		if step.Ended.IsZero() {
			step.Error = cause
		}
		if !step.Began.IsZero() {
			s.Start = append(s.Start, step)
		}
	}
}

// checkWithin is the longest wait, and then a round of Recover, Dial and Check.
func (s *Spec) checkWithin() status.Seconds {
	return max(status.In(s.CheckEvery)*(1+checkJitter), status.In(s.MaxBackoff)) + 3*status.In(s.AttemptTimeout)
}

// noteTurn begins the dependency's step of the start.
func (d *Dependency) noteTurn() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if v := *d.view.Load(); v.firstTried.IsZero() && !isClosed(d.firstUp) {
		v.firstTried = time.Now()
		d.view.Store(&v)
	}
}
