package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/watch"
)

// slowHook is how long an OnStart hook may block without a warning.
const slowHook = time.Second

// start is the first OnStart hook.
func (o *orchestrator) start(given context.Context) error {
	if !o.move(starting) {
		return fmt.Errorf("lifecycle.Module (%s) cannot be started a second time, since its clients are closed: build a new application with fx.New", o.line)
	}
	o.step.Lock()
	defer o.step.Unlock()
	o.began = time.Now()
	o.construction.finish()
	o.service.timeline.start()

	// Services keep using an OnStart context after the hook has returned, so
	// this one is cancelled only if the start fails.
	ctx, abort := context.WithCancelCause(given)
	o.startBudget = &budget{ctx: ctx, given: given, deadline: deadlineBefore(given, marginOfStart)}
	o.abortStart = abort
	o.signals = listenForSignals(o)

	var allowed time.Duration
	stopTimer := func() bool { return true }
	if deadline, ok := given.Deadline(); ok {
		allowed = time.Until(o.startBudget.deadline)
		cause := &startTimeoutError{timeout: time.Until(deadline).Round(10 * time.Millisecond)}
		stopTimer = time.AfterFunc(allowed, func() { abort(cause) }).Stop
	}
	// Once its context has ended, fx calls no more hooks, not even to roll back.
	stopWatching := context.AfterFunc(given, func() {
		o.step.Lock()
		defer o.step.Unlock()
		if o.phase() == starting {
			_ = o.failStart(context.Cause(given)) // fx has returned already, and the error is logged.
		}
	})
	o.startBudget.release = func() bool { stopWatching(); return stopTimer() }

	o.hooksStarted = o.nextToStart(0)
	if err := o.checkReplaced(); err != nil {
		return o.failStart(err)
	}
	if err := o.observers.openAll(); err != nil {
		return o.failStart(err)
	}
	if err := o.service.listen(); err != nil {
		return o.failStart(err)
	}
	if err := o.registry.Start(allowed); err != nil {
		return o.failStart(err)
	}
	o.barriers = o.planBarriers()
	return nil
}

// awaitDependencies is the second OnStart hook.
func (o *orchestrator) awaitDependencies(context.Context) error {
	o.step.Lock()
	defer o.step.Unlock()
	return o.advance(0)
}

// startHook is what fx calls for the OnStart of hook i.
func (o *orchestrator) startHook(i int) error {
	o.step.Lock()
	defer o.step.Unlock()
	endStep := o.service.timeline.begin(status.Hook, o.hooks[i].startName)
	err := o.runOnStart(o.hooks[i])
	endStep(err)
	if err != nil {
		return o.failStart(err)
	}
	if ctx := o.startBudget.ctx; ctx.Err() != nil {
		o.hooksStarted = i + 1 // The hook has started, though too late.
		return o.failStart(stillRunning(ctx, o.hooks[i]))
	}
	return o.advance(i + 1)
}

func (o *orchestrator) nextToStart(from int) int {
	for from < len(o.hooks) && o.hooks[from].onStart == nil {
		from++
	}
	return from
}

// advance waits for the dependencies that the next OnStart hook is owed, or
// turns ready if there is no such hook.
func (o *orchestrator) advance(from int) error {
	ctx := o.startBudget.ctx
	o.hooksStarted = o.nextToStart(from)
	if err := o.registry.Await(ctx, o.barriers.open(o.hooksStarted)); err != nil {
		return o.failStart(err)
	}
	if o.hooksStarted < len(o.hooks) {
		return nil
	}
	if err := o.registry.Await(ctx, o.barriers.critical); err != nil { // One may have gone Down during a hook.
		return o.failStart(err)
	}
	if !o.startBudget.release() {
		<-ctx.Done() // The timer has fired, and is cancelling the context.
	}
	if !o.service.serve(ctx) {
		return o.failStart(fmt.Errorf("the start was not over when %w", context.Cause(ctx)))
	}
	close(o.signals.started)
	message := "service is ready"
	if !o.service.ready() {
		message = "service has started, but is not ready yet"
	}
	o.log().Info(message, "after", time.Since(o.began).Round(100*time.Microsecond), "revision", o.service.cfg.Revision)
	return nil
}

func (o *orchestrator) runOnStart(h *hook) error {
	ctx := o.startBudget.ctx
	if ctx.Err() != nil {
		return fmt.Errorf("OnStart hook %s had not begun when %w", h.startName, context.Cause(ctx))
	}
	defer o.reportWhileBlocked(h)()
	waiting, stopWaiting := o.untilCleanUpIsOver()
	defer stopWaiting()
	err := bounded.Call(waiting, 0, func(context.Context) error { return o.testHooks.onStart(h)(ctx) }, func(err error) {
		if err == nil && h.onStop != nil {
			// It started something after all, which nobody else would stop.
			_ = o.runOnStop(context.Background(), h, o.stopDeadline(context.Background(), 0)) // The error is logged.
		}
	})
	switch {
	case err == nil:
		return nil
	case ctx.Err() == nil:
		return fmt.Errorf("OnStart hook %s failed: %w", h.startName, withStack(err))
	case errors.Is(err, bounded.ErrAbandoned), err.Error() == ctx.Err().Error():
		return stillRunning(ctx, h)
	}
	return fmt.Errorf("OnStart hook %s was still running when %w: %w", h.startName, context.Cause(ctx), withStack(err))
}

// untilCleanUpIsOver returns a context that outlives a cancelled start by the time
// that the running hook has to clean up. A migration, say, must release its lock
// before its database is closed.
func (o *orchestrator) untilCleanUpIsOver() (context.Context, context.CancelFunc) {
	waiting, stopWaiting := context.WithCancel(context.Background())
	stopWatching := context.AfterFunc(o.startBudget.ctx, func() {
		defer stopWaiting()
		select {
		case <-time.After(time.Until(bounded.BeforeTail(o.rollbackDeadline()))):
		case <-o.signals.hurry:
		case <-waiting.Done():
		}
	})
	return waiting, func() { stopWatching(); stopWaiting() }
}

// rollbackDeadline returns when the rollback of a failed start must be over: before
// fx gives up on the start, and within the stop timeout if it was interrupted.
func (o *orchestrator) rollbackDeadline() time.Time {
	deadline := o.stopDeadline(o.startBudget.given, 0)
	sooner := deadline
	if interrupted, ok := errs.As[*interruptedError](context.Cause(o.startBudget.ctx)); ok {
		sooner = interrupted.deadline
	} else if o.startBudget.given.Err() != nil {
		sooner = o.stopDeadline(context.Background(), 0)
	}
	if sooner.Before(deadline) {
		return sooner
	}
	return deadline
}

// interruptStart cancels the start, and reports false if it has succeeded already.
// The lock makes a signal either end the start or lead to a stop, and never fall
// between the two.
func (o *orchestrator) interruptStart(cause canceledError, deadline time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if p := o.phase(); p != starting {
		return p.neverServed()
	}
	o.abortStart(&interruptedError{cause, deadline})
	return true
}

func stillRunning(start context.Context, h *hook) error {
	return fmt.Errorf("OnStart hook %s was still running when %w: if it waits for a server, declare that as a dependency", h.startName, context.Cause(start))
}

// reportWhileBlocked names a slow hook until the function it returns is called.
func (o *orchestrator) reportWhileBlocked(h *hook) (stop func()) {
	began, done := time.Now(), make(chan struct{})
	warning := time.AfterFunc(slowHook, func() {
		o.log().Warn("an OnStart hook has blocked for over a second: it may be an undeclared dependency", "hook", h.startName)
		for {
			select {
			case <-done:
				return
			case <-time.After(watch.ProgressEvery):
				o.log().Info("start is waiting for a hook", "hook", h.startName, "for", time.Since(began).Round(time.Second))
			}
		}
	})
	return func() { warning.Stop(); close(done) }
}

// failStart rolls the start back. fx's own rollback then finds nothing to do.
func (o *orchestrator) failStart(cause error) error {
	if o.phase().over() {
		return cause
	}
	o.startBudget.release()
	o.service.note(status.OfService, "", "failed", cause)
	o.log().Error("start failed", "error", redact.Error(cause), "after", time.Since(o.began).Round(time.Millisecond))
	return errors.Join(cause, o.unwind(o.startBudget.given, everything))
}

// withStack masks a hook's error, and adds the stack of a panic.
func withStack(err error) error {
	err = redact.Error(err)
	if panicked, ok := errs.As[*bounded.PanicError](err); ok {
		return fmt.Errorf("%w\n%s", err, panicked.Stack)
	}
	return err
}
