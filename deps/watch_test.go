package deps_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
)

func TestTransitions(t *testing.T) {
	bubble(t, "a whole life", func(t *testing.T) {
		var f fake
		f.open.set(fail(errRefused))
		a := started(t, deps.Optional("events", f.dialling()))
		f.open.set(succeed)
		pass(time.Minute)
		f.check.set(fail(errRefused))
		pass(time.Minute)
		f.check.set(succeed)
		pass(time.Minute)
		noError(t, a.registry.Switch("events", false))
		noError(t, a.registry.Switch("events", true))
		pass(time.Second)
		noError(t, a.stop())
		a.wantChanges("events", "down up down up off connecting up stopped")
		equal(t, "unclosed", f.unclosed(), 0)
		equal(t, "closed twice", f.closedTwice.Load(), 0)
	})
	bubble(t, "not up before the first check passes", func(t *testing.T) {
		var f fake
		var h *handle
		f.check.set(slow(2 * time.Second))
		option, line := deps.Optional("events", f.dialling()), here()
		began := time.Now()
		a := started(t, option, fx.Populate(&h))
		want := deps.Status{Name: "events", Declared: line, Severity: "ticket", State: deps.Connecting, Since: began}
		equal(t, "status", h.Status(), want)
		wantError(t, h.Do(t.Context(), returning(nil)), "connecting")
		pass(time.Second)
		want.State, want.Since, want.LastUp, want.LastCheck = deps.Up, time.Now(), time.Now(), time.Now()
		equal(t, "status", a.status("events"), want)
	})
	for failures, want := range map[int]string{2: "up", 3: "up down up down up"} {
		bubble(t, fmt.Sprint(failures, " failures in a row, twice"), func(t *testing.T) {
			var f fake
			f.check.set(func(context.Context) error {
				if n := f.check.calls() - 1; n < 2*(failures+1) && n%(failures+1) != 0 {
					return errRefused
				}
				return nil
			})
			a := started(t, deps.Critical("db", time.Second, f.building()))
			pass(time.Minute)
			a.wantChanges("db", want)
			equal(t, "severity", a.status("db").Severity, "page")
		})
	}
}

func TestHungCheck(t *testing.T) {
	bubble(t, "goes down, holds three goroutines, and is still recovered", func(t *testing.T) {
		var f fake
		a := started(t, deps.Optional("events", f.recovering()))
		mute, drop := context.WithCancel(t.Context())
		defer drop()
		f.check.set(stuck(mute))
		pass(time.Hour)
		equal(t, "hung checks", f.check.running.Load(), 3)
		wantError(t, a.status("events").Err, "3 abandoned attempts")
		f.recover.set(func(context.Context) error { f.check.set(succeed); drop(); return nil })
		pass(time.Minute)
		a.wantChanges("events", "up down up")
		equal(t, "dials", f.open.calls(), 1)
	})
	bubble(t, "a hung Recover holds one goroutine, and shows", func(t *testing.T) {
		var f fake
		f.check.set(fail(errRefused))
		f.recover.set(stuck(t.Context()))
		a := started(t, deps.Optional("events", f.recovering()))
		pass(time.Hour)
		equal(t, "hung", f.recover.running.Load(), 1)
		wantError(t, a.status("events").Err, "connection refused", "Recover", "abandoned")
		f.check.set(succeed)
		pass(time.Minute)
		a.wantChanges("events", "down up")
	})
	bubble(t, "hung closes are bounded", func(t *testing.T) {
		var f fake
		f.check.set(fail(errRefused))
		f.close.set(stuck(t.Context()))
		a := started(t, deps.Optional("events", f.dialling()))
		pass(time.Hour)
		between(t, "hung", int(f.close.running.Load()), 1, 17)
		wantError(t, a.status("events").Err, "still closing")
	})
}

func TestLateConnectionIsClosed(t *testing.T) {
	for _, after := range []time.Duration{3*time.Second + time.Millisecond, 20 * time.Second} {
		bubble(t, after.String(), func(t *testing.T) {
			var f fake
			f.open.set(late(after))
			a := started(t, deps.Optional("events", f.dialling()))
			pass(time.Minute)
			wantError(t, a.status("events").Err)
			noError(t, a.stop())
			pass(time.Minute)
			equal(t, "opened", int(f.opened.Load()), f.open.calls())
			equal(t, "unclosed", f.unclosed(), 0)
			equal(t, "checks", f.check.calls(), 0)
			a.wantChanges("events", "down stopped")
		})
	}
}

func TestPace(t *testing.T) {
	gaps := func(t *testing.T, check behaviour, opts ...deps.Option) (gaps []time.Duration) {
		var f fake
		f.check.set(check)
		started(t, deps.Optional("events", f.building(), opts...))
		pass(5 * time.Minute)
		times := f.check.times()
		for i := range times[1:] {
			gaps = append(gaps, times[i+1].Sub(times[i]))
		}
		return gaps
	}
	within := func(t *testing.T, gaps []time.Duration, least, most time.Duration) {
		t.Helper()
		between(t, "shortest", slices.Min(gaps), least, most)
		between(t, "longest", slices.Max(gaps), slices.Min(gaps)+1, most) // with jitter
	}
	bubble(t, "healthy", func(t *testing.T) { within(t, gaps(t, succeed), 4500*time.Millisecond, 5501*time.Millisecond) })
	bubble(t, "failing", func(t *testing.T) {
		gaps := gaps(t, fail(errRefused))
		between(t, "first", gaps[0], 50*time.Millisecond, 61*time.Millisecond)
		within(t, gaps[10:], 3*time.Second, 5*time.Second)
	})
	bubble(t, "misconfigured", func(t *testing.T) {
		within(t, gaps(t, fail(deps.Misconfigured(errRefused)), deps.Backoff(time.Second, 10*time.Second)), 6*time.Second, 10*time.Second)
	})
	bubble(t, "as good as never", func(t *testing.T) {
		for range 10 {
			equal(t, "later checks", len(gaps(t, succeed, deps.CheckEvery(math.MaxInt64))), 0)
		}
	})
}
