package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// slowHook is how long an OnStart hook may block without a warning.
	slowHook = time.Second
	// hookGrace lets a cancelled OnStart hook return its own error.
	hookGrace = 10 * time.Millisecond
)

// start is the first OnStart hook.
func (c *conductor) start(given context.Context) error {
	if !c.freeze() {
		return fmt.Errorf("lifecycle.Module (%s) cannot be started a second time, since its clients are closed: build a new application with fx.New", c.line)
	}
	c.step.Lock()
	defer c.step.Unlock()
	c.began = time.Now()
	c.service.timeline.start()
	c.failures.forget(c)

	// Services keep using an OnStart context after the hook has returned, so
	// this one is cancelled only if the start fails.
	ctx, abort := context.WithCancelCause(given)
	c.starting = &budget{ctx: ctx, given: given, deadline: deadlineBefore(given, marginOfStart)}
	c.signals = listenForSignals(c, abort)

	var allowed time.Duration
	stopTimer := func() bool { return true }
	if deadline, ok := given.Deadline(); ok {
		allowed = time.Until(c.starting.deadline)
		cause := &startTimeoutError{timeout: time.Until(deadline).Round(10 * time.Millisecond)}
		stopTimer = time.AfterFunc(allowed, func() { abort(cause) }).Stop
	}
	// Once its context has ended, fx calls no more hooks, not even to roll back.
	stopWatching := context.AfterFunc(given, func() {
		c.step.Lock()
		defer c.step.Unlock()
		if !c.serving {
			_ = c.failStart(context.Cause(given)) // fx has returned already; it is logged
		}
	})
	c.starting.release = func() bool { stopWatching(); return stopTimer() }

	c.reached = c.nextToStart(0)
	if err := c.observers.openAll(); err != nil {
		return c.failStart(err)
	}
	if err := c.service.listen(); err != nil {
		return c.failStart(err)
	}
	if err := c.registry.Start(allowed); err != nil {
		return c.failStart(err)
	}
	c.gates = c.planGates()
	return nil
}

// awaitDependencies is the second OnStart hook.
func (c *conductor) awaitDependencies(context.Context) error {
	c.step.Lock()
	defer c.step.Unlock()
	return c.advance(0)
}

// startHook is what fx calls for the OnStart of hook i.
func (c *conductor) startHook(i int) error {
	c.step.Lock()
	defer c.step.Unlock()
	endStep := c.service.timeline.begin(status.Hook, c.hooks[i].startName)
	err := c.runOnStart(c.hooks[i])
	endStep(err)
	if err != nil {
		return c.failStart(err)
	}
	if ctx := c.starting.ctx; ctx.Err() != nil {
		c.reached = i + 1 // it has started, if too late
		return c.failStart(stillRunning(ctx, c.hooks[i]))
	}
	return c.advance(i + 1)
}

func (c *conductor) nextToStart(from int) int {
	for from < len(c.hooks) && c.hooks[from].onStart == nil {
		from++
	}
	return from
}

// advance waits for the dependencies that the next OnStart hook is owed, or
// turns ready if there is no such hook.
func (c *conductor) advance(from int) error {
	ctx := c.starting.ctx
	c.reached = c.nextToStart(from)
	if err := c.registry.Await(ctx, c.gates.open(c.reached)); err != nil {
		return c.failStart(err)
	}
	if c.reached < len(c.hooks) {
		return nil
	}
	if !c.starting.release() {
		<-ctx.Done() // the timer has fired, and is cancelling it
	}
	if !c.signals.handOver(ctx) {
		return c.failStart(fmt.Errorf("the start was not over when %w", context.Cause(ctx)))
	}
	c.serving = true
	c.service.serve()
	message := "service is ready"
	if !c.service.Ready() {
		message = "service has started, but is not ready yet"
	}
	c.log().Info(message, "after", time.Since(c.began).Round(100*time.Microsecond), "revision", c.service.cfg.Revision)
	return nil
}

func (c *conductor) runOnStart(h *hook) error {
	ctx := c.starting.ctx
	if ctx.Err() != nil {
		return fmt.Errorf("OnStart hook %s had not begun when %w", h.startName, context.Cause(ctx))
	}
	defer c.reportWhileBlocked(h)()
	err := bounded.Call(ctx, hookGrace, c.onStartOf(h), func(err error) {
		if err == nil && h.onStop != nil {
			// It started something after all, which nobody else would stop.
			_ = c.runOnStop(context.Background(), h, time.Now().Add(fx.DefaultTimeout)) // it is logged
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

func stillRunning(start context.Context, h *hook) error {
	return fmt.Errorf("OnStart hook %s was still running when %w: if it waits for a server, declare that as a dependency", h.startName, context.Cause(start))
}

// reportWhileBlocked names a slow hook until the function it returns is called.
func (c *conductor) reportWhileBlocked(h *hook) (stop func()) {
	began, done := time.Now(), make(chan struct{})
	warning := time.AfterFunc(slowHook, func() {
		c.log().Warn("an OnStart hook has blocked for over a second: it may be an undeclared dependency", "hook", h.startName)
		for {
			select {
			case <-done:
				return
			case <-time.After(watch.ProgressEvery):
				c.log().Info("start is waiting for a hook", "hook", h.startName, "for", time.Since(began).Round(time.Second))
			}
		}
	})
	return func() { warning.Stop(); close(done) }
}

// failStart rolls the start back. fx's own rollback then finds nothing to do.
func (c *conductor) failStart(cause error) error {
	if c.stopped {
		return cause
	}
	c.starting.release()
	c.service.note(status.OfService, "", "failed", cause)
	c.log().Error("start failed", "error", redact.Error(cause), "after", time.Since(c.began).Round(time.Millisecond))
	return errors.Join(cause, c.unwind(c.starting.given, everything))
}

// withStack masks a hook's error, and adds the stack of a panic.
func withStack(err error) error {
	err = redact.Error(err)
	if panicked, ok := errs.As[*bounded.PanicError](err); ok {
		return fmt.Errorf("%w\n%s", err, panicked.Stack)
	}
	return err
}
