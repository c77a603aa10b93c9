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

// guardable is a fake whose clients have a seam.
func (f *fake) guardable() deps.Driver[*conn] {
	d := f.building()
	d.Guard = func(c *conn, calls *deps.Calls) error { c.guard = calls; return nil }
	d.Placeholder = func() *conn { return &conn{} }
	return d
}

// query is a call on the bare client.
func (c *conn) query(ctx context.Context, server behaviour) error {
	ctx, done, err := c.guard.Admit(ctx)
	if err == nil {
		err = server(ctx)
		done(err)
	}
	return err
}

func wantRefused(t *testing.T, err error, parts ...string) {
	t.Helper()
	if wantError(t, err, parts...); !errors.Is(err, deps.ErrUnavailable) {
		t.Errorf("%v does not match ErrUnavailable", err)
	}
}

func guardedClasses(d deps.Driver[*conn], opts ...deps.Option) map[string]fx.Option {
	opts = append(opts, deps.Guarded())
	return map[string]fx.Option{"critical": deps.Critical("db", 10*time.Second, d, opts...), "optional": deps.Optional("db", d, opts...)}
}

func TestAGuardedClientFollowsItsDependency(t *testing.T) {
	for _, class := range []string{"critical", "optional"} {
		bubble(t, class, func(t *testing.T) {
			var f fake
			var c *conn
			a := started(t, guardedClasses(f.guardable())[class], fx.Populate(&c))
			noError(t, c.query(t.Context(), succeed))

			f.check.set(fail(errRefused))
			pass(10 * time.Second)
			wantRefused(t, c.query(t.Context(), succeed), `"db"`, "down")

			f.check.set(succeed)
			pass(10 * time.Second)
			noError(t, c.query(t.Context(), succeed))

			for range 5 {
				wantError(t, c.query(t.Context(), fail(errRefused)), "connection refused")
			}
			if err := c.query(t.Context(), succeed); !errors.Is(err, breaker.ErrOpen) {
				t.Errorf("after five failures: %v, want an open circuit", err)
			}
			noError(t, a.stop())
			equal(t, "clients", f.opened.Load(), 1)
			equal(t, "unclosed", f.unclosed(), 0)
		})
	}
}

func TestAGuardSetsOnlyTheDeadlineThatItWasGiven(t *testing.T) {
	limited := deps.Breaker(breaker.Config{Timeout: time.Second})
	for name, c := range map[string]struct {
		option         deps.Option
		deadline, want time.Duration
	}{
		"by default":               {nil, 0, time.Minute},
		"with another setting":     {deps.Breaker(breaker.Config{Failures: 2}), 0, time.Minute},
		"with a timeout":           {limited, 0, time.Second},
		"with a deadline and both": {limited, 30 * time.Second, 30 * time.Second},
	} {
		for _, class := range []string{"critical", "optional"} {
			bubble(t, name+", "+class, func(t *testing.T) {
				var client *conn
				started(t, guardedClasses(new(fake).guardable(), c.option)[class], fx.Populate(&client))
				ctx := t.Context()
				if c.deadline > 0 {
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, c.deadline)
					defer cancel()
				}
				equal(t, "the call took", timed(func() { _ = client.query(ctx, slow(time.Minute)) }), c.want)
			})
		}
	}
}

func TestGuardedOptionalClients(t *testing.T) {
	bubble(t, "stay the same across Switch", func(t *testing.T) {
		var f fake
		var c *conn
		var h *handle
		a := started(t, deps.Optional("db", f.guardable(), deps.Guarded()), fx.Populate(&c, &h))
		runs := 0
		go func() {
			_ = h.Run(t.Context(), func(intake, _ context.Context, _ *conn) error { <-intake.Done(); runs++; return nil })
		}()
		for round := 1; round <= 2; round++ {
			pass(time.Second)
			noError(t, h.Do(t.Context(), func(ctx context.Context, _ *conn) error {
				noError(t, a.registry.Switch("db", false))
				return c.query(ctx, succeed)
			}))
			wantRefused(t, c.query(t.Context(), succeed), "off")
			pass(time.Minute)
			equal(t, "ended runs", runs, round)
			noError(t, a.registry.Switch("db", true))
			pass(time.Second)
			noError(t, c.query(t.Context(), succeed))
			equal(t, "client", clientOf(t, h), c)
			equal(t, "closed", f.closed.Load(), 0)
		}
		noError(t, a.registry.Switch("db", false))
		noError(t, a.stop())
		equal(t, "closed", f.closed.Load(), 1)
	})
	for name, open := range map[string]behaviour{"fails": fail(errors.New("malformed address")), "panics": panics, "hangs": late(time.Minute)} {
		bubble(t, "exist though New "+name, func(t *testing.T) {
			var f fake
			var c *conn
			f.open.set(open)
			a := started(t, deps.Optional("db", f.guardable(), deps.Guarded()), fx.Populate(&c))
			pass(2 * time.Minute)
			wantRefused(t, c.query(t.Context(), succeed), "down")
			equal(t, "misconfigured", a.status("db").Misconfigured, true)
			equal(t, "checks", f.check.calls(), 0)
		})
	}
	bubble(t, "exist while Off", func(t *testing.T) {
		var c *conn
		d := new(fake).guardable()
		d.Off, d.New = true, nil
		started(t, deps.Optional("db", d, deps.Guarded()), fx.Populate(&c))
		wantRefused(t, c.query(t.Context(), succeed), "off")
	})
	for name, c := range map[string]struct {
		check   behaviour
		refused bool
		took    time.Duration
	}{"healthy": {slow(300 * time.Millisecond), false, 300 * time.Millisecond}, "hung": {hang, true, time.Second}} {
		bubble(t, "give a constructor the first contact with a server that is "+name, func(t *testing.T) {
			var f fake
			f.check.set(c.check)
			started(t, deps.Optional("db", f.guardable(), deps.Guarded()), fx.Invoke(func(client *conn) {
				var err error
				equal(t, "two calls took", timed(func() { _ = client.query(t.Context(), succeed); err = client.query(t.Context(), succeed) }), c.took)
				equal(t, "refused", errors.Is(err, deps.ErrUnavailable), c.refused)
			}))
		})
	}
}

func TestWhatPassesAGuard(t *testing.T) {
	bubble(t, "a constructor's call, checks and the flush", func(t *testing.T) {
		var f fake
		d := f.guardable()
		d.Check = func(ctx context.Context, c *conn) error { return c.query(ctx, f.check.run) }
		d.Close = func(ctx context.Context, c *conn) error { return c.query(ctx, f.close.run) }
		a := started(t, deps.Critical("db", time.Second, d, deps.Guarded()), fx.Invoke(func(c *conn) error { return c.query(t.Context(), succeed) }))
		for _, check := range []behaviour{fail(errRefused), succeed, fail(errRefused)} {
			f.check.set(check)
			pass(20 * time.Second)
		}
		noError(t, a.stop())
		a.wantChanges("db", "up down up down stopped")
		equal(t, "flushes", f.close.calls(), 1)
	})
	bubble(t, "a call inside Do, which counts once", func(t *testing.T) {
		var h *handle
		a := started(t, deps.Optional("db", new(fake).guardable(), deps.Guarded(), deps.Breaker(breaker.Config{MaxConcurrent: 1, Failures: 2})), fx.Populate(&h))
		wantError(t, h.Do(t.Context(), func(ctx context.Context, c *conn) error { return c.query(ctx, fail(errRefused)) }), "connection refused")
		equal(t, "circuit", a.status("db").Breaker, breaker.Closed)
	})
	bubble(t, "an open stream does not hold the stop up", func(t *testing.T) {
		var c *conn
		a := started(t, deps.Critical("db", time.Second, new(fake).guardable(), deps.Guarded()), fx.Populate(&c))
		_, done, err := c.guard.AdmitStream(t.Context())
		noError(t, err)
		defer done(nil)
		equal(t, "the stop took", timed(func() { noError(t, a.stop()) }), 0)
	})
}

func TestAProvidedClientIsGuardedOnceItsHooksHaveRun(t *testing.T) {
	bubble(t, "optional", func(t *testing.T) {
		var f fake
		var c *conn
		f.check.set(fail(errRefused))
		d := f.watching()
		d.Guard = f.guardable().Guard
		ping := func() error { return c.query(t.Context(), succeed) }
		a := started(t, deps.Optional("db", deps.Provided(d), deps.Guarded()),
			fx.Provide(func(lc fx.Lifecycle) *conn { c = new(conn); lc.Append(fx.StartHook(ping)); return c }))
		wantRefused(t, ping(), "down")
		noError(t, a.stop())
		noError(t, ping())
	})
}

func TestGuardedIsRefusedWithoutASeam(t *testing.T) {
	var f fake
	change := func(change func(*deps.Driver[*conn])) deps.Driver[*conn] { d := f.guardable(); change(&d); return d }
	failing := func(d *deps.Driver[*conn]) { d.Guard = func(*conn, *deps.Calls) error { return errors.New("no hook") } }
	for name, c := range map[string]struct {
		source deps.Source[*conn]
		want   string
	}{
		"no Guard":       {f.building(), "*deps.Handle[*deps_test.conn]"},
		"Provided":       {deps.Provided(f.watching()), "deps.Replaces()"},
		"a failed Guard": {change(failing), "no hook"},
		"no Placeholder": {change(func(d *deps.Driver[*conn]) { d.Placeholder = nil }), "Placeholder"},
		"dialled":        {change(func(d *deps.Driver[*conn]) { d.New, d.Dial = nil, f.dial }), "give the driver a New"},
		"Off and empty":  {deps.Driver[*conn]{Off: true}, "set Off beside them"},
	} {
		bubble(t, name, func(t *testing.T) {
			var provided []fx.Option
			if name == "Provided" {
				provided = append(provided, fx.Supply(new(conn)))
			}
			wantError(t, build(t, append(provided, deps.Optional("db", c.source, deps.Guarded()))...).Err(), `"db" (guard_test.go:`, c.want)
		})
	}
}

func TestSheddingIsAWarningWhileItLasts(t *testing.T) {
	bubble(t, "guarded, with deadlines of its callers", func(t *testing.T) {
		var c *conn
		a := started(t, deps.Critical("db", time.Second, new(fake).guardable(), deps.Guarded()), fx.Populate(&c))
		pool := make(chan struct{}, 4)
		query := func(ctx context.Context) error {
			select {
			case pool <- struct{}{}:
				defer func() { <-pool }()
				return slow(50 * time.Millisecond)(ctx)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		for range 1000 {
			go func() {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				_ = c.query(ctx, query)
			}()
			time.Sleep(5 * time.Millisecond)
		}
		wantError(t, a.status("db").Warning, "calls are being shed")
		equal(t, "circuit", a.status("db").Breaker, breaker.Closed)
		pass(time.Minute)
		noError(t, a.status("db").Warning)
		a.wantLogged(1, "calls are being shed")
	})
}
