package deps_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
)

func TestClose(t *testing.T) {
	bubble(t, "one that fails or hangs skips no other", func(t *testing.T) {
		var hung, failing, panicking, last fake
		hung.close.set(stuck(t.Context()))
		failing.close.set(fail(errors.New("flush failed")))
		panicking.close.set(panics)
		last.close.set(slow(time.Second))
		a := started(t,
			deps.Critical("hung", time.Second, hung.dialling(), deps.Named(), deps.After("failing")),
			deps.Critical("failing", time.Second, failing.dialling(), deps.Named(), deps.After("panicking")),
			deps.Critical("panicking", time.Second, panicking.dialling(), deps.Named(), deps.After("last")),
			deps.Critical("last", time.Second, last.dialling()))
		wantError(t, a.stop(), `"hung"`, "abandoned", `"failing"`, "flush failed", `"panicking"`, "driver bug")
		equal(t, "closed", last.closed.Load(), 1)
		noError(t, a.status("last").Err)
		a.wantLogged(3, "level=WARN", "dependency did not close cleanly")
	})
	bubble(t, "an optional flush gets the time that is left, and its loss is an error", func(t *testing.T) {
		var fits, tooLong fake
		fits.close.set(slow(14 * time.Second))
		tooLong.close.set(slow(time.Minute))
		a := started(t, deps.Optional("fits", fits.dialling()), deps.Optional("too long", tooLong.dialling(), deps.Named()))
		wantError(t, a.stop(), `"too long"`, "did not close cleanly")
		noError(t, a.status("fits").Err)
	})
	bubble(t, "a hung optional one with nothing to flush holds no other up", func(t *testing.T) {
		var db, events fake
		events.close.set(stuck(t.Context()))
		db.close.set(slow(11 * time.Second))
		a := started(t, deps.Critical("db", time.Second, db.dialling()), deps.Optional("events", events.dialling(), deps.Named(), deps.After("db")))
		noError(t, a.stop())
		noError(t, a.status("db").Err)
	})
	bubble(t, "a hung optional one that was used may have lost data", func(t *testing.T) {
		var f fake
		f.close.set(stuck(t.Context()))
		a, h := optionalHandle(t, f.dialling())
		noError(t, h.Do(t.Context(), returning(nil)))
		wantError(t, a.stop(), `"events"`, "abandoned")
	})
	bubble(t, "one that is Down and was never used costs one AttemptTimeout", func(t *testing.T) {
		var f fake
		f.check.set(fail(errRefused))
		f.close.set(hang)
		a, _ := optionalHandle(t, f.building())
		between(t, "stop", timed(func() { noError(t, a.stop()) }), 2*time.Second, 3*time.Second)
	})
	bubble(t, "After closes in reverse, and takes no time from an optional flush", func(t *testing.T) {
		var db, events fake
		events.close.set(slow(2 * time.Second))
		a := started(t, deps.Critical("db", time.Second, db.dialling()), deps.Optional("events", events.dialling(), deps.Named(), deps.After("db")))
		noError(t, a.stop())
		noError(t, a.status("events").Err)
		equal(t, "db's turn", db.close.times()[0].Sub(events.close.times()[0]), 2*time.Second)
	})
	bubble(t, "After holds for one with a shorter AttemptTimeout", func(t *testing.T) {
		var tunnel, events fake
		events.close.set(slow(time.Second))
		a := started(t, deps.Optional("tunnel", tunnel.dialling(), deps.AttemptTimeout(200*time.Millisecond)),
			deps.Optional("events", events.dialling(), deps.Named(), deps.After("tunnel")))
		noError(t, a.stop())
		equal(t, "tunnel's turn", tunnel.close.times()[0].Sub(events.close.times()[0]), time.Second)
	})
	for flush, want := range map[time.Duration]time.Duration{8 * time.Second: 8 * time.Second, time.Hour: 14650 * time.Millisecond} {
		bubble(t, "what a failed start has written gets the stop timeout for a flush of "+flush.String(), func(t *testing.T) {
			var f fake
			f.close.set(slow(flush))
			a := build(t, fx.StartTimeout(time.Hour), deps.Optional("events", f.dialling()), fx.Invoke(func(lc fx.Lifecycle, h *handle) {
				lc.Append(fx.StartHook(func(ctx context.Context) error { return errors.Join(h.Do(ctx, returning(nil)), errRefused) }))
			}))
			equal(t, "start", timed(func() { wantError(t, a.start(), "OnStart hook") }), want)
		})
	}
	bubble(t, "a failed fx.New ends consumers, though nothing was opened", func(t *testing.T) {
		var f fake
		returned := make(chan error, 1)
		build(t, deps.Optional("events", f.dialling()), fx.Invoke(func(h *handle) error {
			go func() { returned <- h.Run(t.Context(), func(_, _ context.Context, _ *conn) error { return nil }) }()
			return errRefused
		}))
		noError(t, <-returned)
	})
	for name, fails := range map[string]bool{"Check": false, "Recover": true} {
		bubble(t, "lets a cancelled "+name+" return first", func(t *testing.T) {
			var f fake
			windUp := func(ctx context.Context) error {
				err := hang(ctx)
				time.Sleep(time.Millisecond)
				equal(t, "closed under it", f.closed.Load(), 0)
				return err
			}
			f.check.set(windUp)
			f.recover.set(windUp)
			if fails {
				f.check.set(fail(errRefused))
			}
			a := started(t, deps.Optional("events", f.recovering()))
			pass(time.Second)
			noError(t, a.registry.Switch("events", false))
			pass(time.Second)
			equal(t, "closed", f.closed.Load(), 1)
		})
	}
	bubble(t, "waits for a running call", func(t *testing.T) {
		var f fake
		var h *handle
		a := started(t, deps.Optional("events", f.dialling()), fx.Populate(&h))
		_, done, err := h.Acquire(t.Context())
		noError(t, err)
		time.AfterFunc(13*time.Second, func() { equal(t, "closed under a call", f.closed.Load(), 0); done(nil) })
		equal(t, "stop", timed(func() { noError(t, a.stop()) }), 13*time.Second)
		wantError(t, h.Do(t.Context(), returning(nil)), "stopped")
	})
	bubble(t, "checks go on through the drain, so an OnStop hook gets one that has come back", func(t *testing.T) {
		var f fake
		var h *handle
		f.check.set(fail(errRefused))
		a := started(t, deps.Optional("events", f.dialling()), fx.Populate(&h),
			fx.Invoke(func(lc fx.Lifecycle) {
				lc.Append(fx.StopHook(func(ctx context.Context) error {
					f.check.set(succeed)
					time.Sleep(6 * time.Second)
					return h.Do(ctx, returning(nil))
				}))
			}))
		pass(time.Minute)
		noError(t, a.stop())
	})
}
