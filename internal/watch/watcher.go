package watch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/internal/pause"
)

// leastPause is more than a machine loses that is only busy.
const leastPause = 250 * time.Millisecond

// watcher is the goroutine that connects and checks a dependency, from its
// launch or a Switch on until a Switch off or the close.
type watcher struct {
	*Dependency
	driver  *Driver // It is the one that the current round began with.
	pace    *pace
	timeout time.Duration // It bounds the next attempt.
	// lastFailed is set unless the last round passed, after which repliesAtLastCheck
	// of the service's calls had been answered.
	lastFailed         bool
	repliesAtLastCheck uint64
	recoverErr         error
	fetched            any // It is the result of the last Fetch that came in time.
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
	ctx, cancel := context.WithCancel(forCheck(d.registry.checks))
	d.stopWatcher = cancel
	w := &watcher{Dependency: d, pace: newPace(d.Spec), timeout: d.AttemptTimeout}
	d.tasks.Go(func() { w.run(ctx) })
}

func (w *watcher) run(ctx context.Context) {
	lifetime, end := context.WithCancel(forCheck(w.registry.serving))
	defer end()
	ctx = context.WithValue(ctx, lifetimeKey{}, lifetime)
	if !w.awaitTurn(ctx) {
		return
	}
	w.noteTurn()
	if w.Critical {
		defer w.startClock(ctx).Stop()
	}
	for {
		r := result{began: time.Now(), repliesBefore: w.evidence.replies.Load()}
		began := r.began
		w.checkingSince.Store(&began)
		if lost := pause.During(func() { r.err = w.round(ctx) }); timedOut(r.err) && lost > max(w.timeout/2, leastPause) {
			r.err = Inconclusive(fmt.Errorf("this process was paused or throttled for %v: %w", lost.Round(time.Millisecond), r.err))
		}
		w.checkingSince.CompareAndSwap(&began, nil) // The watchers that Switch starts can overlap.
		if !w.rest(ctx, r.began, w.record(ctx, r)) {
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
		} else if state, _ := before.Wait(ctx); state != Up && state != Off {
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

// round connects if need be, and checks.
func (w *watcher) round(ctx context.Context) error {
	w.mu.Lock()
	w.driver = w.activeDriver
	w.mu.Unlock()
	if w.Refreshed {
		return w.refresh(ctx)
	}
	w.recoverErr = nil
	if w.State() == Down {
		w.repair(ctx)
	}
	err := w.check(ctx)
	if !hasMark[lost](err) {
		return err
	}
	if !w.retireLost(ctx, err) {
		// Waiting cannot repair this, so it must not pass for an outage that ends by itself.
		return Misconfigured(fmt.Errorf("%w (the service holds this client, so it cannot be replaced: "+
			"restart the service, and use a driver through its handle, without Eager)", err))
	}
	return w.check(ctx)
}

// check checks the current client, and opens one if there is none.
func (w *watcher) check(ctx context.Context) error {
	s, err := w.open(ctx)
	if s == nil {
		if IsWarning(err) {
			return errors.New(err.Error()) // Without a client, nothing works.
		}
		return err
	}
	// No check may begin on a retired client, whose watcher has been cancelled.
	if !s.enter() {
		return context.Canceled
	}
	defer s.users.leave()
	check := w.driver.Check
	err = w.attempt(ctx, "check", w.timeout, func(ctx context.Context) error { return check(ctx, s.client) }, func() {})
	if err != nil && !IsWarning(err) && w.recoverErr != nil && w.recoverErr.Error() != err.Error() {
		err = fmt.Errorf("%w (Recover: %s)", err, w.recoverErr.Error())
	}
	return err
}

func timedOut(err error) bool { return errors.Is(err, context.DeadlineExceeded) }

// rest waits between two rounds, and reports whether there is to be another. The
// last round began at began.
func (w *watcher) rest(ctx context.Context, began time.Time, wait time.Duration) bool {
	ended := time.Now()
	timer := time.NewTimer(wait)
	defer timer.Stop()
	for prompted, wanted := w.prompted, w.wanted; ; {
		early := wait
		select {
		case <-timer.C:
			return ctx.Err() == nil
		case <-w.wake:
			return ctx.Err() == nil
		case <-ctx.Done():
			return false
		case <-prompted:
			prompted, early = nil, w.pace.whenPrompted(w.lastFailed && w.State() == Up)
		case <-wanted:
			if v := w.view.Load(); v.State == Down && !v.Misconfigured {
				wanted, early = nil, w.pace.whenWanted(ended.Sub(began))
			}
		}
		if early < wait {
			wait = early
			timer.Reset(wait - time.Since(ended))
		}
	}
}
