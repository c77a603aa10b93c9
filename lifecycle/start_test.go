package lifecycle_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
)

func refusedQueue(r *harness, timeout time.Duration) fx.Option {
	return deps.Critical("queue", timeout, refusedDriver[queueClient](r, "queue"))
}

func TestMissedTimeoutNamesTheDependencyAndClosesAll(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(r.criticalDB(), refusedQueue(r, 2*time.Second), appending(r.notingHook("a")))
		wantErrorWith(r.T, r.takes(2*time.Second, r.start), `"queue" (start_test.go:`, "within 2s", "connection refused")
		r.events.wantCount(r.T, 2, "close")
		r.events.wantCount(r.T, 0, " a")
		r.log.wantCount(r.T, 0, "cannot fit")
	})
}

func TestStartTimeoutNamesTheDependency(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(refusedQueue(r, time.Minute))
		err := r.takes(14*time.Second, r.start)
		wantErrorWith(r.T, err, `"queue"`, "15s (fx.StartTimeout)", "connection refused")
		if !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, errRefused) {
			r.Errorf("%v does not match the deadline and the cause", err)
		}
		r.events.want(r.T, "close queue")
		r.log.wantCount(r.T, 1, "WARN", "cannot fit the start timeout", "dependency=queue")
	})
}

func TestStartTimeoutNamesTheHook(t *testing.T) {
	for name, c := range map[string]struct {
		onStart func(*harness, context.Context) error
		stops   int
	}{
		"deaf":         {(*harness).hang, 0},
		"gives up":     {func(_ *harness, ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, 0},
		"returns nil":  {func(_ *harness, ctx context.Context) error { <-ctx.Done(); return nil }, 1},
		"returns late": {func(*harness, context.Context) error { time.Sleep(time.Minute); return nil }, 1},
	} {
		for place, later := range map[string]fx.Hook{"last": {}, "not last": {OnStart: func(context.Context) error { return errRefused }}} {
			t.Run(name+", "+place, func(t *testing.T) {
				withHarness(t, func(r *harness) {
					r.build(r.criticalDB(), appending(r.notingHook("a")), fx.Invoke(func(lc fx.Lifecycle) {
						lc.Append(fx.Hook{OnStart: func(ctx context.Context) error { return c.onStart(r, ctx) }, OnStop: r.note("undo")})
					}), appending(later))
					wantErrorWith(r.T, r.start(), "(start_test.go:", "still running", "fx.StartTimeout")
					r.events.wantCount(r.T, 1, "stop a")
					r.events.wantCount(r.T, 1, "close db")
					time.Sleep(time.Hour)
					r.events.wantCount(r.T, c.stops, "undo")
					if r.service.Ready() {
						r.Error("ready after a failed start")
					}
				})
			})
		}
	}
}

func TestCancelledStartCleansUp(t *testing.T) {
	for name, blocker := range map[string]func(*harness) fx.Option{
		"on a dependency": func(r *harness) fx.Option { return refusedQueue(r, 10*time.Second) },
		"in a hook":       func(r *harness) fx.Option { return appending(fx.Hook{OnStart: r.hang}) },
	} {
		t.Run(name, func(t *testing.T) {
			withHarness(t, func(r *harness) {
				r.build(r.criticalDB(), appending(fx.Hook{OnStop: func(ctx context.Context) error {
					if ctx.Err() == nil {
						r.events.add("stop with time")
					}
					return nil
				}}), blocker(r))
				ctx, cancel := context.WithCancel(context.Background())
				time.AfterFunc(2*time.Second, cancel)
				wantErrorWith(r.T, r.app.Start(ctx), "context canceled")
				time.Sleep(fx.DefaultTimeout)
				r.events.wantCount(r.T, 1, "stop with time")
				r.events.wantCount(r.T, 1, "close db")
				r.log.wantCount(r.T, 1, "start failed")
			})
		})
	}
}

func TestStopEndsAStartThatWaits(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(refusedQueue(r, 10*time.Second))
		started := make(chan error)
		go func() { started <- r.start() }()
		synctest.Wait()
		r.must(r.takes(0, r.stop))
		r.events.want(r.T, "close queue")
		wantErrorWith(r.T, <-started, "the application was stopped")
	})
}

func TestPanicInOnStartFailsTheStartWithItsStack(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(r.criticalDB(), appending(fx.StartHook(func() { panic("broken") })))
		wantErrorWith(r.T, r.start(), "panic: broken", "start_test.go")
		r.events.want(r.T, "up db", "close db")
	})
}

func TestOnStartContextOutlivesTheStart(t *testing.T) {
	withHarness(t, func(r *harness) {
		var kept context.Context
		r.build(appending(fx.StartHook(func(ctx context.Context) { kept = ctx })))
		r.must(r.start())
		time.Sleep(fx.DefaultTimeout - 1)
		r.must(kept.Err())
		time.Sleep(time.Hour)
		if !r.service.Ready() {
			r.Error("the end of the start's context ended the service")
		}
		r.must(r.stop())
	})
}

func TestHookAppendedDuringStartIsReportedAndHoldsNothingUp(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(fx.Invoke(func(lc fx.Lifecycle) {
			lc.Append(fx.StartHook(func() { lc.Append(r.notingHook("late")) }))
		}))
		r.must(r.start())
		if !r.service.Ready() {
			r.Error("not ready")
		}
		r.must(r.stop())
		r.events.want(r.T)
		r.log.wantCount(r.T, 1, "WARN", "will never run", "start_test.go:")
	})
}

// net/http's client returns a context's cause, and not its Err.
func TestStopDuringAHookCancelsIt(t *testing.T) {
	withHarness(t, func(r *harness) {
		causes, started := make(chan error, 1), make(chan error)
		r.build(appending(fx.StartHook(func(ctx context.Context) { <-ctx.Done(); causes <- context.Cause(ctx) })))
		go func() { started <- r.start() }()
		time.Sleep(time.Second)
		r.must(r.stop())
		wantErrorWith(r.T, <-started, "the application was stopped")
		if cause := <-causes; !errors.Is(cause, context.Canceled) {
			r.Errorf("the cause is %v, want one that matches context.Canceled", cause)
		}
	})
}
