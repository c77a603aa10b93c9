package lifecycle_test

import (
	"context"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

func TestBadOnStopIsNamedAndTheRestRun(t *testing.T) {
	for cause, onStop := range map[string]func(*harness, context.Context) error{
		"abandoned":          (*harness).hang,
		"connection refused": func(*harness, context.Context) error { return errRefused },
		"panic: broken":      func(*harness, context.Context) error { panic("broken") },
	} {
		t.Run(cause, func(t *testing.T) {
			withHarness(t, func(r *harness) {
				r.build(takingTraffic(), r.criticalDB(), appending(r.notingHook("a")), fx.Invoke(func(lc fx.Lifecycle) {
					for range 3 {
						lc.Append(fx.StopHook(func(ctx context.Context) error { return onStop(r, ctx) }))
					}
				}))
				r.must(r.start())
				wantErrorWith(r.T, r.stop(), "OnStop hook", "(stop_test.go:", cause)
				r.events.want(r.T, "up db", "start a", "stop a", "close db")
				r.log.wantCount(r.T, 3, "ERROR", "stop_test.go:", cause)
			})
		})
	}
}

func TestHungCloseIsNamedAndTheRestClose(t *testing.T) {
	withHarness(t, func(r *harness) {
		queue := notingDriver[queueClient](r, "queue", 0)
		queue.Close = func(ctx context.Context, _ *queueClient) error { return r.hang(ctx) }
		r.build(r.criticalDB(), deps.Critical("queue", time.Second, queue, deps.After("db")))
		r.must(r.start())
		wantErrorWith(r.T, r.stop(), `"queue"`, "abandoned")
		r.events.wantCount(r.T, 1, "close db")
	})
}

func TestDrainDelayThatCannotFitIsCut(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(fx.StopTimeout(2*time.Second), takingTraffic(), r.criticalDB(), appending(r.notingHook("a")))
		r.startAndStop()
		r.events.want(r.T, "up db", "start a", "stop a", "close db")
		r.log.wantCount(r.T, 1, "WARN", "DrainDelay cannot fit", "fx.StopTimeout")
	})
}

func TestCancelledStopStillCleansUp(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(takingTraffic(), r.criticalDB(), appending(r.notingHook("a"), r.notingHook("b")))
		r.must(r.start())
		ctx, cancel := context.WithCancel(context.Background())
		time.AfterFunc(time.Second, cancel)
		wantErrorWith(r.T, r.app.Stop(ctx), "context canceled")
		time.Sleep(time.Second)
		r.events.want(r.T, "up db", "start a", "start b", "stop b", "stop a", "close db")
	})
}

func TestStartAndStopNeedNoDeadline(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(r.criticalDB(), appending(fx.StartStopHook(func() { time.Sleep(time.Minute) }, r.hang)))
		r.must(r.app.Start(context.Background()))
		wantErrorWith(r.T, r.app.Stop(context.Background()), "abandoned")
		r.events.want(r.T, "up db", "close db")
	})
}

// fx's Shutdowner is not safe for concurrent use, which the race detector would show.
func TestServersThatDieTogetherShutDownWithCodeOne(t *testing.T) {
	const servers = 8
	r := &harness{T: t}
	r.must(r.assemble(lifecycle.Module(lifecycle.Config{DrainDelay: -1})))
	die := make(chan struct{})
	for range servers {
		r.service.Attach("rpc", func() error { <-die; return errRefused }, func(context.Context) error { return nil })
	}
	r.must(r.start())
	signals := r.app.Wait()
	close(die)
	if signal := <-signals; signal.ExitCode != 1 {
		t.Errorf("the exit code is %d, want 1", signal.ExitCode)
	}
	r.must(r.stop())
}
