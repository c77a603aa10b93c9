package watch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/internal/redact"
)

// watcher is the goroutine that connects and checks a dependency, from its
// launch or a Switch on until a Switch off or the drain.
type watcher struct {
	*Dependency
	driver  *Driver // It is the one that the current round began with.
	pace    *pace
	timeout time.Duration // It bounds the next attempt.
	// failures and excuses count checks in a row, while Up.
	failures, excuses int
	recoverErr        error
	fetched           any // It is the result of the last Fetch that came in time.
}

// launch lets the dependency have a watcher from now on.
func (d *Dependency) launch() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.launched {
		d.launched = true
		d.startWatcher()
	}
}

// startWatcher is called with d.mu held.
func (d *Dependency) startWatcher() {
	if !d.launched || d.State() != Connecting || d.registry.checks.Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(d.registry.checks)
	d.stopWatcher = cancel
	w := &watcher{Dependency: d, pace: newPace(d.Spec), timeout: d.AttemptTimeout}
	d.tasks.Go(func() { w.run(ctx) })
}

func (w *watcher) run(ctx context.Context) {
	if !w.awaitTurn(ctx) {
		return
	}
	w.noteTurn()
	if w.Critical {
		defer w.startClock().Stop()
	}
	for {
		began := time.Now()
		excused, err := w.round(ctx)
		if !w.rest(ctx, w.record(ctx, began, err, excused)) {
			return
		}
	}
}

// awaitTurn waits for a Provided client's hooks, and for those that the
// dependency comes After. One that is Off holds nobody up.
func (w *watcher) awaitTurn(ctx context.Context) bool {
	if w.Immediate {
		return true
	}
	select {
	case <-w.released:
	case <-ctx.Done():
		return false
	}
	for _, name := range w.After {
		before := w.registry.Find(name)
		w.explain(ctx, fmt.Errorf("waiting for %q, which it comes After", name))
		if w.Critical {
			// Its clock has yet to start, so it must not wait out a relapse,
			// which no timeout covers.
			select {
			case <-before.firstUp:
			case <-ctx.Done():
			}
		} else if _, err := before.Wait(ctx); err != nil {
			return false
		}
		w.explain(ctx, nil)
	}
	return ctx.Err() == nil && w.registry.checks.Err() == nil
}

// explain sets why the dependency is still Connecting.
func (w *watcher) explain(ctx context.Context, why error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() == nil {
		w.moveTo(Connecting, why)
	}
}

// round connects if need be, and checks. Busy is not dead: a check that timed
// out is excused if a call succeeded meanwhile.
func (w *watcher) round(ctx context.Context) (excused bool, err error) {
	w.mu.Lock()
	w.driver = w.activeDriver
	w.mu.Unlock()
	if w.Refreshed {
		return false, w.refresh(ctx)
	}
	w.recoverErr = nil
	if w.State() == Down {
		w.repair(ctx)
	}
	s, err := w.open(ctx)
	if s == nil {
		return false, err
	}
	// No check may begin on a retired client, whose watcher has been cancelled.
	if !s.enter() {
		return false, context.Canceled
	}
	defer s.Leave()
	s.proven.Store(false)
	check := w.driver.Check
	err = w.attempt(ctx, "check", w.timeout, func(ctx context.Context) error { return check(ctx, s.client) }, func() {})
	if err != nil && w.recoverErr != nil && w.recoverErr.Error() != err.Error() {
		err = fmt.Errorf("%w (Recover: %s)", err, w.recoverErr.Error())
	}
	return timedOut(err) && s.proven.Load(), err
}

func timedOut(err error) bool { return errors.Is(err, context.DeadlineExceeded) }

// record applies a round's result, and returns the wait before the next.
func (w *watcher) record(ctx context.Context, began time.Time, err error, excused bool) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil || w.driver != w.activeDriver {
		return 0
	}
	w.attempts++
	w.lastCheck = time.Now()
	w.checkTook = w.lastCheck.Sub(began)
	up := w.State() == Up

	switch {
	case err == nil:
		w.failures, w.excuses, w.timeout, w.lastUp = 0, 0, w.AttemptTimeout, w.lastCheck
		// The graph may take an Eager client at any moment from here on.
		w.keepClient = w.keepClient || (w.Eager && w.Handle != nil)
		if w.fetched != nil {
			// Under the lock, this never follows a Switch off, and is ahead of whoever waits for Up.
			w.driver.Publish(w.fetched)
		}
		w.moveTo(Up, nil)
		return w.pace.healthy()
	case up && excused && w.excuses < w.DownAfter:
		w.excuses++
		w.moveTo(Up, nil)
		return w.pace.healthy()
	case up && w.failures+1 < w.DownAfter:
		w.failures++
		w.moveTo(Up, nil)
		return w.pace.retry()
	}

	if up {
		w.closeFailed.Store(false)
	}
	w.moveTo(Down, redact.Error(err))
	starting := w.Critical && !isClosed(w.firstUp)
	if IsMisconfigured(err) {
		if starting {
			w.stopWatcher() // A late success must not undo the failure.
			w.registry.failStart()
		}
		return w.pace.slowest()
	}
	if !starting {
		return w.pace.retry()
	}
	if timedOut(err) {
		w.timeout = max(w.timeout, min(2*w.timeout, w.Timeout))
	}
	// Do not sleep through the end of the timeout.
	return min(w.pace.retry(), max(time.Until(w.startBy)/2, w.MinBackoff))
}

// rest waits between two rounds, and reports whether there is to be another.
func (w *watcher) rest(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-w.wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
