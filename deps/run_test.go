package deps_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
)

// consume runs a consumer that waits for its intake to end, and then finishes the
// work in hand.
func consume(t *testing.T, h *handle, intake, inHand *step) <-chan error {
	intake.set(hang)
	result := make(chan error, 1)
	go func() {
		result <- h.Run(t.Context(), func(taking, work context.Context, _ *conn) error {
			_ = intake.run(taking)
			return inHand.run(work)
		})
	}()
	pass(0)
	return result
}

func TestRunEndsIntake(t *testing.T) {
	for name, tc := range map[string]struct {
		driver    func(*fake) deps.Driver[*conn]
		whileDown int32
	}{
		"not at Down, if the client recovers": {(*fake).recovering, 1},
		"at Down, if the client is replaced":  {(*fake).dialling, 0},
	} {
		bubble(t, name, func(t *testing.T) {
			var f fake
			var intake, inHand step
			inHand.set(func(work context.Context) error { noError(t, slow(time.Second)(work)); return nil })
			a, h := optionalHandle(t, tc.driver(&f))
			result := consume(t, h, &intake, &inHand)
			want := func(when string, running int32) {
				t.Helper()
				pass(time.Minute)
				equal(t, "taking messages "+when, intake.running.Load(), running)
			}
			want("while Up", 1)
			f.check.set(fail(errRefused))
			want("while Down", tc.whileDown)
			f.check.set(succeed)
			want("once back", 1)
			noError(t, a.registry.Switch("events", false))
			want("while Off", 0)
			noError(t, a.registry.Switch("events", true))
			want("once on", 1)
			equal(t, "runs", intake.calls(), 3-int(tc.whileDown))
			equal(t, "stop", timed(func() { noError(t, a.stop()) }), time.Second)
			noError(t, <-result)
			a.wantLogged(0, "consumer failed")
		})
	}
}

func TestStopWaitsForTheWorkInHand(t *testing.T) {
	for name, tc := range map[string]struct {
		work, stop time.Duration
		cutOff     int
	}{
		"that fits":    {12 * time.Second, 12 * time.Second, 0},
		"until cutoff": {time.Hour, 13750 * time.Millisecond, 1},
	} {
		bubble(t, name, func(t *testing.T) {
			var f fake
			var intake, inHand step
			var h *handle
			inHand.set(func(work context.Context) error {
				err := slow(tc.work)(work)
				equal(t, "cancelled", errors.Is(context.Cause(work), context.Canceled), tc.cutOff == 1)
				return err
			})
			a := started(t, deps.Optional("events", f.dialling()), fx.Populate(&h), fx.Invoke(func(lc fx.Lifecycle) {
				lc.Append(fx.StopHook(func() { equal(t, "working beside an OnStop hook", inHand.running.Load(), 0) }))
			}))
			result := consume(t, h, &intake, &inHand)
			equal(t, "stop", timed(func() { noError(t, a.stop()) }), tc.stop)
			noError(t, <-result)
			a.wantLogged(1, "finishing", "running=1", "consumers=1")
			a.wantLogged(tc.cutOff, "level=WARN", "consumers outlasted the drain", "events")
		})
	}
}

func TestRunRestartsAFailingConsumer(t *testing.T) {
	bubble(t, "with backoff, past the breaker, until its context ends", func(t *testing.T) {
		a, h := optionalHandle(t, new(fake).dialling())
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		calls := 0
		equal(t, "error", h.Run(ctx, func(context.Context, context.Context, *conn) error { calls++; return errRefused }), context.DeadlineExceeded)
		between(t, "calls", calls, 15, 25)
		equal(t, "breaker", h.Status().Breaker, breaker.Closed)
		noError(t, h.Status().Warning)
		a.wantLogged(1, "consumer failed", "connection refused")
	})
	for _, takes := range []time.Duration{0, 10 * time.Second} {
		bubble(t, "with one Warning, if it fails after "+takes.String(), func(t *testing.T) {
			var consumer step
			consumer.set(func(context.Context) error { time.Sleep(takes); return errors.New("stream not found") })
			a, h := optionalHandle(t, new(fake).dialling())
			go func() {
				_ = h.Run(t.Context(), func(intake, _ context.Context, _ *conn) error { return consumer.run(intake) })
			}()
			pass(10 * time.Minute)
			wantError(t, h.Status().Warning, "consumer keeps failing", "stream not found")
			consumer.set(hang)
			pass(time.Minute)
			noError(t, h.Status().Warning)
			a.wantLogged(1, "has a warning")
			a.wantLogged(1, "warning is over")
		})
	}
}

func TestErrorOfTheWorkInHandIsLogged(t *testing.T) {
	for want, err := range []error{context.Canceled, errors.New("commit refused")} {
		bubble(t, err.Error(), func(t *testing.T) {
			var intake, inHand step
			inHand.set(fail(err))
			a, h := optionalHandle(t, new(fake).dialling())
			result := consume(t, h, &intake, &inHand)
			noError(t, a.stop())
			noError(t, <-result)
			a.wantLogged(want, "level=WARN", "consumer failed", err.Error())
		})
	}
}

func TestAFailingConsumersWarningHasItsLatestError(t *testing.T) {
	bubble(t, "once the cause has changed", func(t *testing.T) {
		_, h := optionalHandle(t, new(fake).building())
		changesAt := time.Now().Add(10 * time.Second)
		go func() {
			_ = h.Run(t.Context(), func(_, _ context.Context, _ *conn) error { // It ends with the test.
				if time.Now().Before(changesAt) {
					return errRefused
				}
				return errors.New("no such queue")
			})
		}()
		pass(20 * time.Second)
		wantError(t, h.Status().Warning, "no such queue")
	})
}
