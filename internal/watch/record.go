package watch

import (
	"context"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
)

const (
	// slowCheck is how long a check must take for a stall to have ended during it.
	slowCheck = 50 * time.Millisecond
	// stalledCheck is how long it must take for the status to say that one has.
	stalledCheck = time.Second
)

// result is what one round has found.
type result struct {
	began         time.Time
	repliesBefore uint64 // This many of the service's calls had been answered when it began.
	err           error
}

func (r result) summary() status.CheckResult {
	switch {
	case r.err == nil, IsWarning(r.err):
		return status.CheckPassed
	case IsInconclusive(r.err):
		return status.CheckInconclusive
	case timedOut(r.err):
		return status.CheckTimedOut
	}
	return status.CheckFailed
}

// record applies a round's result, together with what the service's own calls have
// shown, and returns the wait before the next round.
//
//	the check            the calls                    the state
//	passes or warns      any                          Up
//	fails                some succeed                 Up, with a Warning
//	fails, a few times   none succeeds                Up, with a Warning
//	fails, DownAfter     none since the first         Down
//	waits in a queue     are not failing              Up, with a Warning
//	cannot be made       some succeed                 Up
//	cannot be made       none                         as it was, with a Warning
func (w *watcher) record(ctx context.Context, r result) time.Duration {
	passed, inconclusive := r.err == nil || IsWarning(r.err), IsInconclusive(r.err)
	err := redact.Error(r.err)
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil || w.driver != w.activeDriver {
		return 0
	}
	w.attempts++
	w.lastCheck = time.Now()
	w.checkTook, w.checkResult = w.lastCheck.Sub(r.began), r.summary()
	w.checksSawFault = w.checksSawFault || !passed && !inconclusive
	replies := w.evidence.replies.Load()
	defer func() { w.repliesAtLastCheck, w.lastFailed = replies, !passed }()
	if s := w.session; s != nil && !inconclusive {
		s.gate.SetShardsServe(passed && s.client.sharded.Load())
	}

	switch up := w.State() == Up; {
	case passed:
		return w.recordPass(err)
	case inconclusive && up && replies != w.repliesAtLastCheck:
		w.failedChecks, w.lastUp, w.warnings.check = 0, w.lastCheck, nil
		w.moveTo(Up, nil)
		return w.pace.healthy()
	case inconclusive && up:
		w.warnings.check = err
		w.moveTo(Up, nil)
		return w.pace.afterFailureWhileUp()
	case inconclusive && w.State() == Down:
		w.republish()
		return w.nextAttempt(err)
	case inconclusive:
		w.moveTo(Connecting, err)
		return w.nextAttempt(err)
	case up && r.began.Before(w.view.Load().Since) && w.callsOverrule(err):
		// The check began in the outage that a reply has ended since, and is out of date.
		w.moveTo(Up, nil)
		return w.pace.whenPrompted(false)
	case up:
		warning := fmt.Errorf("checks are failing: %w", err)
		if !w.lastFailed {
			w.repliesBeforeRun = r.repliesBefore
		}
		if replies != w.repliesBeforeRun && w.callsOverrule(err) {
			w.overrule(warning)
			return w.pace.afterFailureWhileUp()
		}
		if w.failedChecks++; w.failedChecks < w.DownAfter || IsQueued(r.err) && w.warnings.failing.err == nil {
			w.warnings.check = warning
			w.moveTo(Up, nil)
			return w.pace.afterFailureWhileUp()
		}
		w.closeFailed.Store(false)
	}

	w.moveTo(Down, err)
	if !IsMisconfigured(err) {
		return w.nextAttempt(err)
	}
	if w.starting() {
		w.failStart()
	}
	return w.pace.slowest()
}

func (w *watcher) recordPass(warning error) time.Duration {
	if w.lastFailed || w.State() == Down {
		w.recovered()
	} else if s := w.session; s != nil && (w.checkTook > slowCheck || s.lastCallLostItsConnection()) {
		s.gate.AdmitTrialNow()
	}
	if stalled := w.checkTook > max(stalledCheck, 2*w.view.Load().checkTook); stalled || w.checksSawFault {
		w.noteFaultOver()
	}
	w.lastPassBegan = w.lastCheck.Add(-w.checkTook)
	w.failedChecks, w.timeout, w.lastUp, w.warnings.check = 0, w.AttemptTimeout, w.lastCheck, warning
	// The graph may take an Eager client at any moment from here on.
	w.keepClient = w.keepClient || (w.Eager && w.Handle != nil)
	if w.fetched != nil {
		// Under the lock, this never follows a Switch off, and is ahead of whoever waits for Up.
		w.driver.Publish(w.fetched)
	}
	w.moveTo(Up, nil)
	return w.pace.healthy()
}

func (w *watcher) starting() bool { return w.Critical && !isClosed(w.firstUp) }

// nextAttempt returns the wait after a round that has not brought the dependency Up.
func (w *watcher) nextAttempt(err error) time.Duration {
	if !w.starting() {
		return w.pace.retry()
	}
	if timedOut(err) {
		w.timeout = max(w.timeout, min(2*w.timeout, w.Timeout))
	}
	// A start must not sleep through the end of its timeout.
	return min(w.pace.retry(), max(time.Until(w.startBy)/2, w.MinBackoff))
}
