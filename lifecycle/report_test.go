package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/status"
)

func sleepFor(d time.Duration) fx.Hook {
	return fx.Hook{OnStart: func(context.Context) error { time.Sleep(d); return nil }}
}

func stepsOf(s status.Snapshot) (steps []string) {
	for _, step := range s.Start {
		end := "…"
		if !step.Ended.IsZero() {
			end = step.Ended.Sub(s.Started).String()
		}
		steps = append(steps, fmt.Sprintf("%s %v-%s %t", step.Kind, step.Began.Sub(s.Started), end, step.HeldReadiness))
	}
	return steps
}

func (r *harness) wantTexts(got []string, want ...string) {
	r.Helper()
	if !slices.EqualFunc(got, want, func(text, part string) bool { return holdsAll(text, []string{part}) }) {
		r.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestVitalsExplainTheStart(t *testing.T) {
	withHarness(t, func(r *harness) {
		var recorder *status.Recorder
		r.build(r.criticalDB(), deps.Optional("queue", refusedDriver[queueClient](r, "queue")),
			appending(sleepFor(3*time.Second), sleepFor(2*time.Second)), fx.Populate(&recorder))
		release := r.service.Hold("warming")
		started := make(chan error)
		go func() { started <- r.start() }()

		time.Sleep(500 * time.Millisecond)
		r.wantTexts(recorder.Snapshot().NotReady, "held: warming", `critical dependency "db" has not answered`)
		release()
		time.Sleep(time.Second)
		s := recorder.Snapshot()
		r.wantTexts(s.NotReady, "OnStart hook lifecycle_test.")
		r.wantTexts(stepsOf(s), "critical 0s-1s false", "optional 0s-… false", "hold 0s-500ms false", "hook 1s-… true")

		r.must(<-started)
		s = recorder.Snapshot()
		r.wantTexts(stepsOf(s), "critical 0s-1s false", "optional 0s-… false", "hold 0s-500ms false", "hook 1s-4s true", "hook 4s-6s false")
		if s.Phase != status.Serving || !s.Ready || len(s.NotReady) > 0 || s.FirstReady.Sub(s.Started) != 6*time.Second {
			r.Errorf("got %+v", s)
		}
		r.must(r.stop())
		r.wantTexts(recorder.Snapshot().NotReady, "stopping")
	})
}

func TestVitalsSayWhyProbesFail(t *testing.T) {
	withHarness(t, func(r *harness) {
		var recorder *status.Recorder
		driver, brokenAt := notingDriver[dbClient](r, "db", 0), time.Now().Add(time.Second)
		driver.Check = func(context.Context, *dbClient) error {
			if time.Now().After(brokenAt) {
				return errors.New("dial postgres://app:hunter2@db: refused")
			}
			return nil
		}
		r.build(deps.Critical("db", time.Second, driver, deps.FailsReadiness()), fx.Populate(&recorder))
		r.must(r.start())
		r.service.Heartbeat("loop", time.Second)
		r.service.Heartbeat("amqp://app:hunter2@queue", time.Hour)
		time.Sleep(10 * time.Second)

		s := recorder.Snapshot()
		r.wantTexts(s.NotReady, `"db", which fails readiness, is down: dial postgres://`)
		r.wantTexts(s.NotLive, `heartbeat "loop" has not beaten within 1s`)
		var changes []string
		for _, change := range s.Changes {
			changes = append(changes, fmt.Sprint(change.Kind, " ", change.To))
		}
		r.wantTexts(changes, "dependency up", "service serving", "heartbeat stalled", "warning raised", "dependency down")
		if text := fmt.Sprintf("%+v", s); holdsAll(text, []string{"hunter2"}) {
			r.Errorf("a password shows in %s", text)
		}
		for range 200 {
			r.service.Hold("again")()
		}
		if s = recorder.Snapshot(); len(s.Changes) != 100 || len(s.Start) != 1 {
			r.Errorf("%d changes and %d steps are kept, want 100 and 1", len(s.Changes), len(s.Start))
		}
		r.must(r.stop())
	})
}

func TestShedCallsAreCountedAmongTheRefused(t *testing.T) {
	withHarness(t, func(r *harness) {
		var recorder *status.Recorder
		var queue *deps.Handle[*queueClient]
		driver := notingDriver[queueClient](r, "queue", 0)
		driver.Check = func(context.Context, *queueClient) error { return deps.Warn(errors.New("the pool is full")) }
		r.build(deps.Optional("queue", driver, deps.Breaker(breaker.Config{MaxConcurrent: 1})), fx.Populate(&recorder, &queue))
		r.must(r.start())
		_, done, err := queue.Acquire(r.Context())
		r.must(err)
		_, _, err = queue.Acquire(r.Context())
		done(nil)
		got := recorder.Snapshot().Dependencies[0]
		if want := (status.Calls{Success: 1, Refused: 1, Shed: 1}); got.Calls != want || !holdsAll(got.Warning, []string{"shed", "the pool is full"}) {
			r.Errorf("after %v: got %+v with the warning %q, want %+v", err, got.Calls, got.Warning, want)
		}
		r.must(r.stop())
	})
}

func TestCallsAreCountedByOutcome(t *testing.T) {
	withHarness(t, func(r *harness) {
		var recorder *status.Recorder
		var queue *deps.Handle[*queueClient]
		errMissing := errors.New("no such key")
		guard := breaker.Config{Failures: 2, Benign: func(err error) bool { return errors.Is(err, errMissing) }}
		r.build(deps.Optional("queue", notingDriver[queueClient](r, "queue", 0), deps.Breaker(guard)), fx.Populate(&recorder, &queue))
		call := func(ctx context.Context, fn func() error) {
			defer func() { _ = recover() }()
			_ = queue.Do(ctx, func(context.Context, *queueClient) error { return fn() })
		}
		succeed := func() error { return nil }

		call(r.Context(), succeed) // refused: still connecting
		r.must(r.start())
		synctest.Wait()
		call(r.Context(), succeed)
		call(r.Context(), func() error { return errMissing })
		ctx, cancel := context.WithCancel(r.Context())
		call(ctx, func() error { cancel(); return errRefused })
		call(ctx, succeed)
		_, done, err := queue.Acquire(r.Context())
		r.must(err)
		done(errRefused)
		call(r.Context(), func() error { panic("boom") })
		call(r.Context(), succeed) // refused: the circuit is open

		got := recorder.Snapshot().Dependencies[0]
		if want := (status.Calls{Success: 2, Failure: 2, Cancelled: 2, Refused: 2}); got.Calls != want || got.Breaker != "open" {
			r.Errorf("got %+v with the circuit %s, want %+v and open", got.Calls, got.Breaker, want)
		}

		time.Sleep(40 * time.Second)
		call(r.Context(), succeed)
		time.Sleep(30 * time.Second)
		if got := recorder.Snapshot().Dependencies[0].RecentCalls; got != (status.Calls{Success: 1}) {
			r.Errorf("the last minute has %+v, want the one success", got)
		}
		r.must(r.stop())
	})
}

func TestAFailedCallIsMendedOnlyByTheEndOfItsOwnFault(t *testing.T) {
	for name, c := range map[string]struct {
		checksFailAfter, checksFailFor time.Duration
		want                           bool
	}{
		"checks failed with it": {0, time.Minute, true},
		"checks never failed":   {0, 0, false},
		"checks failed later":   {time.Minute, time.Minute, false},
	} {
		t.Run(name, func(t *testing.T) {
			withHarness(t, func(r *harness) {
				var recorder *status.Recorder
				var queue *deps.Handle[*queueClient]
				from := time.Now().Add(time.Second + c.checksFailAfter)
				r.build(fx.Populate(&recorder, &queue), deps.Optional("queue", deps.Driver[*queueClient]{
					New: func() (*queueClient, error) { return new(queueClient), nil },
					Check: func(context.Context, *queueClient) error {
						if since := time.Since(from); since >= 0 && since < c.checksFailFor {
							return errRefused
						}
						return nil
					},
				}))
				r.must(r.start())
				time.Sleep(time.Second)
				for range 10 {
					_ = queue.Do(r.Context(), func(context.Context, *queueClient) error { return errRefused })
				}
				time.Sleep(5 * time.Minute)
				if got := recorder.Snapshot().Dependencies[0].LastFailure; got == nil || got.Mended != c.want {
					r.Errorf("got %+v, want mended to be %t", got, c.want)
				}
				r.must(r.stop())
			})
		})
	}
}

func (r *harness) observer(openErr error) fx.Option {
	return fx.Supply(fx.Annotated{Group: "readyfx.observers", Target: status.Observer{
		Open:  func() error { r.events.add("open observer"); return openErr },
		Close: func(context.Context) { r.events.add("close observer") },
	}})
}

func TestObserversSpanTheStartAndTheStop(t *testing.T) {
	whole := []string{"open observer", "up db", "start a", "stop a", "close db", "close observer"}
	for name, opts := range map[string][]deps.Option{"lazy": nil, "eager": {deps.Eager()}} {
		t.Run(name, func(t *testing.T) {
			withHarness(t, func(r *harness) {
				r.build(r.criticalDB(opts...), appending(r.notingHook("a")), r.observer(nil))
				r.startAndStop()
				r.events.want(r.T, whole...)
			})
		})
	}
	withHarness(t, func(r *harness) {
		r.build(r.observer(errRefused), appending(r.notingHook("a")))
		wantErrorWith(r.T, r.start(), errRefused.Error())
		r.events.want(r.T, "open observer")
	})
}
