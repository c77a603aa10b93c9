package deps_test

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
)

const bakedIn = -1

type value = deps.Value[int]

// parameter is a scriptable store. A fetch returns what it held when the fetch
// began, even beside an error.
type parameter struct {
	step
	holds atomic.Int64
}

func (p *parameter) fetch(ctx context.Context) (int, error) {
	held := int(p.holds.Load())
	return held, p.run(ctx)
}

func (p *parameter) serve(n int64, b behaviour) {
	p.holds.Store(n)
	p.set(b)
}

func refreshing(t *testing.T, p *parameter, opts ...deps.Option) (*app, *value) {
	t.Helper()
	var v *value
	a := started(t, deps.Refreshed("limit", bakedIn, p.fetch, opts...), fx.Populate(&v))
	return a, v
}

func TestRefreshedFollowsItsSource(t *testing.T) {
	bubble(t, "from the start, at the pace of CheckEvery, and keeps it after the stop", func(t *testing.T) {
		var p parameter
		var v *value
		p.serve(1, slow(time.Second))
		declaration, line := deps.Refreshed("limit", bakedIn, p.fetch, deps.CheckEvery(time.Minute)), here()
		a := build(t, declaration, fx.Populate(&v))
		pass(time.Minute)
		equal(t, "fetches before the start", p.calls(), 0)
		equal(t, "start", timed(func() { noError(t, a.start()) }), 0)
		equal(t, "before the first answer", v.Get(), bakedIn)
		noError(t, v.Wait(t.Context()))
		equal(t, "after Wait", v.Get(), 1)
		equal(t, "status", v.Status(), deps.Status{
			Name: "limit", Declared: line, Severity: "ticket", State: deps.Up,
			Since: time.Now(), LastUp: time.Now(), LastCheck: time.Now(),
		})
		equal(t, "the registry's status", a.status("limit"), v.Status())

		p.serve(2, succeed)
		pass(53 * time.Second)
		equal(t, "before the next refresh", v.Get(), 1)
		pass(14 * time.Second)
		equal(t, "after it", v.Get(), 2)

		p.serve(3, succeed)
		noError(t, a.stop())
		pass(time.Hour)
		equal(t, "after the stop", v.Get(), 2)
		equal(t, "Wait is refused", errors.Is(v.Wait(t.Context()), deps.ErrUnavailable), true)
		a.wantChanges("limit", "up stopped")
	})
}

func TestRefreshedOutlastsFaults(t *testing.T) {
	for name, fault := range map[string]struct {
		behaviour
		cause string
	}{
		"refusal":       {fail(errRefused), "connection refused"},
		"secret":        {fail(errors.New("GET https://app:hunter2@store failed")), "@store failed"},
		"misconfigured": {fail(deps.Misconfigured(errors.New("no such parameter"))), "no such parameter"},
		"panic":         {panics, "panic: driver bug"},
		"hang":          {hang, "fetch timed out after 3s"},
		"just late":     {late(3*time.Second + time.Millisecond), "fetch timed out after 3s"},
		"far too late":  {late(5 * time.Second), "fetch timed out after 3s"},
	} {
		bubble(t, name, func(t *testing.T) {
			var p parameter
			p.serve(1, fault.behaviour)
			a, v := refreshing(t, &p)
			pass(time.Minute)
			equal(t, "after a fault from the start", v.Get(), bakedIn)
			equal(t, "never fetched", v.Status().LastUp.IsZero(), true)

			p.serve(2, succeed)
			noError(t, v.Wait(t.Context()))
			p.serve(3, fault.behaviour)
			pass(time.Minute)
			equal(t, "in an outage", v.Get(), 2)
			wantError(t, v.Status().Err, fault.cause)
			a.wantLogged(3, "dependency=limit", fault.cause) // It was Down twice, once after a Warning.
			a.wantLogged(0, "hunter2")

			p.serve(4, succeed)
			pass(15 * time.Second)
			equal(t, "after the outage", v.Get(), 4)
			a.wantChanges("limit", "down up down up")
		})
	}
}

func TestRefreshedDiscardsUnwantedResults(t *testing.T) {
	bubble(t, "one that comes after a newer one", func(t *testing.T) {
		var p parameter
		p.serve(1, late(time.Minute))
		_, v := refreshing(t, &p, deps.CheckEvery(time.Hour))
		p.serve(2, succeed)
		pass(2 * time.Minute)
		equal(t, "fetches", p.calls(), 2)
		equal(t, "value", v.Get(), 2)
	})
	bubble(t, "one that comes in time, but after Switch off", func(t *testing.T) {
		var p parameter
		p.serve(1, succeed)
		a, v := refreshing(t, &p, deps.CheckEvery(time.Hour))
		restart := func(n int64, b behaviour) {
			noError(t, a.registry.Switch("limit", false))
			p.serve(n, b)
			noError(t, a.registry.Switch("limit", true))
			pass(0)
		}
		restart(2, late(time.Millisecond))
		noError(t, a.registry.Switch("limit", false))
		pass(2 * time.Hour)
		equal(t, "while Off", v.Get(), 1)
		equal(t, "fetches", p.calls(), 2)

		restart(3, late(time.Second))
		restart(4, succeed)
		pass(time.Minute)
		equal(t, "switched on again", v.Get(), 4)
	})
	bubble(t, "one that comes after the stop, which does not wait for it", func(t *testing.T) {
		var p parameter
		p.serve(1, late(time.Second))
		a, v := refreshing(t, &p)
		between(t, "stop", timed(func() { noError(t, a.stop()) }), 0, 100*time.Millisecond)
		pass(time.Minute)
		equal(t, "value", v.Get(), bakedIn)
	})
	bubble(t, "those that never come hold three goroutines", func(t *testing.T) {
		var p parameter
		p.serve(1, stuck(t.Context()))
		_, v := refreshing(t, &p)
		pass(time.Hour)
		equal(t, "fetches", p.calls(), 3)
		wantError(t, v.Status().Err, "3 abandoned attempts")
	})
}

func TestRefreshedInTheGraph(t *testing.T) {
	constant := func(n int) func(context.Context) (int, error) {
		return func(context.Context) (int, error) { return n, nil }
	}
	bubble(t, "Named tells two of one type apart", func(t *testing.T) {
		var p parameter
		var first, second *value
		p.serve(2, succeed)
		started(t, fx.Supply(&p), named("first", &first), named("second", &second),
			fx.Module("settings", deps.Refreshed("first", 0, constant(1), deps.Named())),
			deps.RefreshedFrom("second", 0, func(ctx context.Context, p *parameter) (int, error) { return p.fetch(ctx) }, deps.Named()))
		equal(t, "values", [2]int{first.Get(), second.Get()}, [2]int{1, 2})
	})
	bubble(t, "it fetches through a declared client, After it", func(t *testing.T) {
		var f fake
		var v *value
		f.open.set(slow(time.Second))
		a := started(t, fx.Populate(&v), deps.Optional("store", f.dialling()),
			deps.RefreshedFrom("limit", bakedIn, func(ctx context.Context, h *handle) (int, error) {
				return deps.Call(ctx, h, func(_ context.Context, c *conn) (int, error) { return int(c.id), nil })
			}, deps.After("store")))
		noError(t, v.Wait(t.Context()))
		equal(t, "value", v.Get(), 1)
		a.wantChanges("limit", "up")
	})
	bubble(t, "applications share an option and no state", func(t *testing.T) {
		var p parameter
		var first, second *value
		option := deps.Refreshed("limit", bakedIn, p.fetch)
		p.serve(1, succeed)
		a := started(t, option, fx.Populate(&first))
		b := build(t, option, fx.Populate(&second))
		equal(t, "the second before its start", second.Get(), bakedIn)
		noError(t, a.stop())
		p.serve(2, succeed)
		noError(t, b.start())
		noError(t, second.Wait(t.Context()))
		equal(t, "values", [2]int{first.Get(), second.Get()}, [2]int{1, 2})
	})
	bubble(t, "READYFX_OFF keeps the initial value", func(t *testing.T) {
		t.Setenv("READYFX_OFF", "limit")
		var p parameter
		_, v := refreshing(t, &p)
		equal(t, "fetches", p.calls(), 0)
		equal(t, "value", v.Get(), bakedIn)
		wantError(t, v.Wait(t.Context()), `"limit" is unavailable: it is off`)
	})
	bubble(t, "refusals", func(t *testing.T) {
		one := deps.Refreshed("one", 0, constant(1))
		wantError(t, build(t, deps.Refreshed("limit", 0, nil)).Err(), `"limit" (`+here(), "nil fetch function")
		wantError(t, build(t, deps.RefreshedFrom[*conn]("limit", 0, nil)).Err(), "nil fetch function")
		wantError(t, build(t, deps.Refreshed("limit", 0, constant(1), deps.Eager())).Err(), "cannot be Eager")
		wantError(t, build(t, one, deps.Refreshed("two", 0, constant(2))).Err(), `"one"`, `"two"`, "*deps.Value[int]", "deps.Named()")
		wantError(t, build(t, one, fx.Provide(func(*value) *sql.DB { return nil })).Err(), "*sql.DB", "not a declared dependency")
		wantError(t, fx.New(fx.NopLogger, one).Err(), "without lifecycle.Module")
	})
}

func TestValueGet(t *testing.T) {
	type pair struct{ a, b int64 }
	var rounds atomic.Int64
	var v *deps.Value[pair]
	declaration := deps.Refreshed("pair", pair{}, func(context.Context) (pair, error) {
		n := rounds.Add(1)
		return pair{n, n}, nil
	}, deps.CheckEvery(time.Millisecond))

	bubble(t, "allocates nothing, and is whole beside a refresh", func(t *testing.T) {
		a := build(t, declaration, fx.Populate(&v))
		var last pair
		equal(t, "allocations", testing.AllocsPerRun(1000, func() { last = v.Get() }), 0)
		noError(t, a.start())
		for last.a < 100 {
			got := v.Get()
			if got.a != got.b || got.a < last.a {
				t.Fatalf("got %v after %v", got, last)
			}
			last = got
			time.Sleep(time.Millisecond / 3)
		}
	})
}
