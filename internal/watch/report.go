package watch

import (
	"fmt"
	"time"

	"github.com/readyfx/readyfx/internal/status"
)

// Recorder returns the recorder of the application's status.
func (r *Registry) Recorder() *status.Recorder { return &r.recorder }

func (r *Registry) report(s *status.Snapshot) {
	for _, d := range r.All() {
		now, v := d.Status(), d.view.Load()
		step := status.Step{Kind: status.StepKind(d.Class()), Name: d.Name, Began: v.firstTried, Ended: v.firstSettled}

		var cause, warning string
		if now.Warning != nil {
			warning = now.Warning.Error()
		}
		if now.Err != nil {
			cause = now.Err.Error() // It is masked already, which is too slow to repeat for each scrape.
		}
		s.Dependencies = append(s.Dependencies, status.Dependency{
			Name: d.Name, Declared: d.Declared, Class: d.Class(), Severity: d.Severity,
			State: now.State.String(), Breaker: now.Breaker.String(), Misconfigured: now.Misconfigured, Error: cause,
			Since: now.Since, LastUp: now.LastUp, LastCheck: now.LastCheck,
			CheckTook: status.In(v.checkTook), CheckWithin: d.checkWithin(),
			Calls: d.counts.report(), Warning: warning, Consumers: int(d.consumers.Load()),
		})
		if d.FailsReadiness && now.State == Down && !step.Ended.IsZero() {
			s.NotReady = append(s.NotReady, fmt.Sprintf("dependency %q, which fails readiness, is down: %s", d.Name, cause))
		}
		if n := d.consumers.Load(); n > 0 && r.serving.Err() != nil {
			s.NotReady = append(s.NotReady, fmt.Sprintf("consumers of dependency %q are finishing the work in hand: %d running", d.Name, n))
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

// noteTurn notes the first attempt, which begins the dependency's step of the start.
func (d *Dependency) noteTurn() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if v := *d.view.Load(); v.firstAttempt.IsZero() {
		if v.firstAttempt = time.Now(); !isClosed(d.firstUp) {
			v.firstTried = v.firstAttempt
		}
		d.view.Store(&v)
	}
}
