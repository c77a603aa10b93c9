package deps_test

import (
	"context"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
)

func TestFirstContact(t *testing.T) {
	for name, tc := range map[string]struct {
		dial            behaviour
		patience, waits time.Duration
		refusal         string
	}{
		"a call waits for a healthy one":   {slow(300 * time.Millisecond), time.Hour, 300 * time.Millisecond, ""},
		"a hung one costs one second":      {hang, time.Hour, time.Second, "connecting"},
		"within the caller's own deadline": {hang, 200 * time.Millisecond, 200 * time.Millisecond, "connecting"},
		"a dead one costs nothing":         {fail(errRefused), time.Hour, 0, "down"},
	} {
		bubble(t, name, func(t *testing.T) {
			var db, f fake
			var h *handle
			db.check.set(slow(2 * time.Second))
			f.open.set(tc.dial)
			a := build(t, deps.Critical("db", time.Minute, db.dialling(), deps.Named()),
				deps.Optional("events", f.dialling(), deps.After("db")), fx.Populate(&h))
			equal(t, "before the start", timed(func() { wantError(t, h.Do(t.Context(), returning(nil))) }), 0)
			equal(t, "start", timed(func() { noError(t, a.start()) }), 2*time.Second)

			ctx, cancel := context.WithTimeout(t.Context(), tc.patience)
			defer cancel()
			var err error
			equal(t, "first call", timed(func() { err = h.Do(ctx, returning(nil)) }), tc.waits)
			if tc.refusal == "" {
				noError(t, err)
			} else {
				wantError(t, err, tc.refusal)
			}
			pass(time.Second)
			equal(t, "a later call", timed(func() { _ = h.Do(t.Context(), returning(nil)) }), 0)
		})
	}
}

func TestFirstContactOfOneThatComesLater(t *testing.T) {
	for name, tc := range map[string]struct {
		tunnel, events behaviour
		waits          time.Duration
		admitted       bool
	}{
		"a call waits for both":           {slow(300 * time.Millisecond), slow(300 * time.Millisecond), 600 * time.Millisecond, true},
		"for a second in all":             {slow(700 * time.Millisecond), hang, time.Second, false},
		"and not once the first has died": {fail(errRefused), succeed, 0, false},
	} {
		bubble(t, name, func(t *testing.T) {
			var tunnel, events fake
			var h *handle
			tunnel.open.set(tc.tunnel)
			events.open.set(tc.events)
			started(t, deps.Optional("tunnel", tunnel.dialling(), deps.Named()),
				deps.Optional("events", events.dialling(), deps.After("tunnel")), fx.Populate(&h))
			equal(t, "first call", timed(func() { equal(t, "admitted", h.Do(t.Context(), returning(nil)) == nil, tc.admitted) }), tc.waits)
		})
	}
}

func TestFirstContactOfOneThatStartsOff(t *testing.T) {
	t.Setenv("READYFX_OFF", "events")
	bubble(t, "a hung one costs one second", func(t *testing.T) {
		var f fake
		f.open.set(hang)
		a, h := optionalHandle(t, f.dialling())
		noError(t, a.registry.Switch("events", true))
		for _, want := range []time.Duration{time.Second, 0} {
			equal(t, "call", timed(func() { wantError(t, h.Do(t.Context(), returning(nil)), "connecting") }), want)
		}
	})
}
