package watch

import (
	"fmt"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/internal/status"
)

// Recorder returns the recorder of the application's status.
func (r *Registry) Recorder() *status.Recorder { return &r.recorder }

func (r *Registry) report(s *status.Snapshot) {
	for _, d := range r.All() {
		now, v := d.Status(), d.view.Load()
		step := status.Step{Kind: status.StepKind(d.Class()), Name: d.Name, Began: v.firstTried, Ended: v.firstSettled}

		described := d.describe(now, v)
		cause := described.Error
		s.Dependencies = append(s.Dependencies, described)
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

func (d *Dependency) describe(now Status, v *view) status.Dependency {
	out := status.Dependency{
		Name: d.Name, Declared: d.Declared, Class: d.Class(), Severity: d.Severity, Impact: status.Sentence(d.Impact),
		State: now.State.String(), Breaker: now.Breaker.String(), Misconfigured: now.Misconfigured,
		Since: now.Since, LastUp: now.LastUp, LastCheck: now.LastCheck,
		CheckResult: v.checkResult, CheckTook: status.In(v.checkTook), CheckWithin: d.checkWithin(),
		Calls: d.counts.totals(), RecentCalls: d.counts.recent(), CallsFail: v.callsFail, Consumers: int(d.consumers.Load()),
	}
	// These two are masked already, which is too slow to repeat for each scrape.
	if now.Warning != nil {
		out.Warning = now.Warning.Error()
	}
	if now.Err != nil {
		out.Error = now.Err.Error()
	}
	if began := d.checkingSince.Load(); began != nil {
		out.CheckingSince = *began
	}
	if now.State == Up && now.Breaker != breaker.Closed && v.session != nil {
		if last := v.session.lastFailure.Load(); last != nil {
			out.LastFailure = &status.Failure{At: last.ended, Error: textOf(last.err), Mended: v.session.isMended(last)}
		}
	}
	return out
}

// Checks reports whether the last check passed, and when a fault that the checks had
// seen was last found to be over, which is zero if there was none.
func (d *Dependency) Checks() (pass bool, recoveredAt time.Time) {
	v := d.view.Load()
	return v.checkResult == status.CheckPassed, v.recoveredAt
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
