package drill_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"github.com/open-feature/go-sdk/openfeature/memprovider"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/drill"
)

func quiet(options ...fx.Option) fx.Option {
	return fx.Options(lifecycle.Module(lifecycle.Config{}), fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), fx.Options(options...))
}

func clientOf[T any](t *testing.T, h *deps.Handle[T]) T {
	t.Helper()
	client, err := deps.Call(t.Context(), h, func(_ context.Context, client T) (T, error) { return client, nil })
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestAStubIsUpFromTheStartAndItsDriverIsNeverCalled(t *testing.T) {
	absent := &server{absent: true}
	stub, named := &conn{absent}, deps.Named()
	for name, declaration := range map[string]fx.Option{
		"critical": fx.Options(deps.Critical("x", time.Second, absent.lazy()), fx.Invoke(func(bare *conn) error {
			if bare != stub {
				return errors.New("the bare client is not the stub")
			}
			return nil
		})),
		"eager":    deps.Critical("x", time.Second, absent.lazy(), deps.Eager()),
		"optional": deps.Optional("x", absent.lazy()),
		"from":     fx.Options(fx.Supply(absent), deps.Optional("x", deps.From((*server).lazy))),
		"off":      deps.Optional("x", deps.Driver[*conn]{Off: true}),
		"after":    fx.Options(deps.Optional("x", absent.lazy(), deps.After("y")), deps.Optional("y", (&server{absent: true}).lazy(), named)),
		"provided": fx.Options(deps.Optional("x", provided()), fx.Provide(func() *conn { panic("built") }), fx.Replace(stub)),
		"added":    fx.Provide(func(r *deps.Registry) (*deps.Handle[*conn], error) { return deps.AddOptional(r, "x", absent.lazy()) }),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var h *deps.Handle[*conn]
				app := fxtest.New(t, quiet(declaration, drill.Stub("x", stub), fx.Populate(&h))).RequireStart()
				for range 2 {
					if clientOf(t, h) != stub {
						t.Error("the handle's client is not the stub")
					}
					time.Sleep(time.Hour)
				}
				app.RequireStop()
			})
			if calls := absent.hits.Load() + absent.opened.Load() + absent.closed.Load(); calls != 0 {
				t.Errorf("the driver was called %d times", calls)
			}
		})
	}
}

func TestStubsOfInterfacesDialsAndValues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			clock *deps.Handle[fmt.Stringer]
			queue *broker
			limit *deps.Value[int]
		)
		stub := new(broker)
		defer fxtest.New(t, quiet(
			deps.Optional("clock", deps.Driver[fmt.Stringer]{Off: true}), drill.Stub("clock", time.Second),
			deps.Critical("queue", time.Second, (&server{absent: true}).dialled(), deps.Eager()), drill.Stub("queue", stub),
			deps.Refreshed("limit", 1, func(context.Context) (int, error) { return 2, nil }), drill.Stub("limit", 3),
			fx.Populate(&clock, &queue, &limit),
		)).RequireStart().RequireStop()
		if got := clientOf(t, clock).String(); got != "1s" || queue != stub || limit.Get() != 3 {
			t.Errorf("got %s, %p and %d, want 1s, %p and 3", got, queue, limit.Get(), stub)
		}
	})
}

func TestAStubOfFlagsIsTheirProvider(t *testing.T) {
	t.Parallel()
	var (
		client   *openfeature.Client
		registry *deps.Registry
	)
	app := func() fx.Option {
		return quiet(
			flags.Module(flags.Config{Pins: []byte(`{"version": 1, "flags": {"source": {"value": "pin"}}}`), Domain: t.Name(), Timeout: time.Minute}),
			drill.Stub("flags", memprovider.NewInMemoryProvider(map[string]memprovider.InMemoryFlag{
				"source": {State: memprovider.Enabled, DefaultVariant: "on", Variants: map[string]any{"on": "stub"}},
			})),
			fx.Populate(&client, &registry))
	}
	want := func(t *testing.T, source string) {
		t.Helper()
		if got := client.String(t.Context(), "source", "default", openfeature.EvaluationContext{}); got != source {
			t.Errorf("got %q, want %q", got, source)
		}
	}
	started := fxtest.New(t, app()).RequireStart()
	want(t, "stub")
	drill.Break(t, registry, "flags")
	drill.Mend(t, registry, "flags")
	want(t, "stub")
	started.RequireStop()

	wantScenes(t, app, scenes("", "flags"), drill.Check(func(t *testing.T, _ drill.Scene) { want(t, "pin") }))
}

func TestAStubThatDoesNotFitIsExplained(t *testing.T) {
	s := new(server)
	db := deps.Critical("db", time.Second, s.lazy())
	for want, options := range map[string][]fx.Option{
		`names "bd", which is not declared: name one of db`:      {db, drill.Stub("bd", &conn{})},
		`names "late", which is not declared`:                    {db, drill.Stub("late", &conn{}), fx.Invoke(func(*deps.Registry) {})},
		`"db" .* needs a \*drill_test.conn, and got a string`:    {db, drill.Stub("db", "x")},
		`"from" .* needs a \*drill_test.conn, and got a int`:     {fx.Supply(s), deps.Optional("from", deps.From((*server).lazy)), drill.Stub("from", 1)},
		`is stubbed at stub_test.go:\d+ too`:                     {db, drill.Stub("db", &conn{}), drill.Stub("db", &conn{})},
		`is Provided, .* give the same client to fx.Replace too`: {deps.Optional("db", provided()), fx.Supply(&conn{s}), drill.Stub("db", &conn{})},
		`needs an openfeature.FeatureProvider, and got a int`:    {flags.Module(flags.Config{Pins: []byte(`{"version": 1, "flags": {}}`)}), drill.Stub("flags", 1)},
	} {
		err := fx.New(quiet(options...)).Start(t.Context())
		if !regexp.MustCompile(`drill.Stub \(stub_test.go:\d+\).*` + want).MatchString(fmt.Sprint(err)) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBreakAndMendReturnOnceTheStateHasChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			registry *deps.Registry
			svc      *lifecycle.Service
			events   *deps.Handle[*broker]
		)
		s := new(server)
		app := fxtest.New(t, quiet(
			deps.Critical("db", time.Second, s.lazy(), deps.FailsReadiness()), drill.Stub("db", &conn{}),
			deps.Optional("events", s.dialled(), deps.Backoff(time.Hour, time.Hour)), fx.Populate(&registry, &svc, &events)))
		drill.Break(t, registry, "events")
		app.RequireStart()
		for range 3 {
			time.Sleep(3 * time.Hour)
			if err := ping(t.Context(), events); !errors.Is(err, deps.ErrUnavailable) {
				t.Errorf("call while broken: got %v, want a refusal", err)
			}
			began := time.Now()
			drill.Mend(t, registry, "events")
			clientOf(t, events)
			drill.Break(t, registry, "events")
			drill.Break(t, registry, "db")
			if svc.Ready() || events.Status().State != deps.Down {
				t.Errorf("after Break, ready is %v and events are %v", svc.Ready(), events.Status().State)
			}
			if drill.Mend(t, registry, "db"); !svc.Ready() || time.Since(began) != 0 {
				t.Errorf("after Mend, ready is %v and %v have passed", svc.Ready(), time.Since(began))
			}
		}
		app.RequireStop()
		if opened, closed := s.opened.Load(), s.closed.Load(); opened != 3 || closed != 3 {
			t.Errorf("opened %d clients and closed %d, want one for each Mend", opened, closed)
		}
	})
}

func TestBreakAndMendExplainMisuse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var registry *deps.Registry
		app := fxtest.New(t, quiet(deps.Optional("events", (&server{absent: true}).dialled()),
			deps.Optional("unused", deps.Driver[int]{Off: true}), fx.Populate(&registry))).RequireStart()
		want := func(fn func(testing.TB, *deps.Registry, string), registry *deps.Registry, name, text string) {
			t.Helper()
			if got := fatalOf(t, func(t testing.TB) { fn(t, registry, name) }); !strings.Contains(got, text) {
				t.Errorf("got %q, want %q", got, text)
			}
		}
		want(drill.Break, nil, "events", "nil registry")
		want(drill.Break, registry, "evnets", `"evnets" is unknown: name one of events, unused`)
		want(drill.Break, registry, "unused", "is off")
		want(drill.Mend, registry, "events", "is still down (nobody listens): start its server")
		app.RequireStop()
		want(drill.Mend, registry, "events", "is stopped")
	})
}

func TestACallThatSucceedsDoesNotEndABreak(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h *deps.Handle[*conn]
		var registry *deps.Registry
		app := fxtest.New(t, quiet(deps.Critical("x", time.Second, new(server).lazy()), fx.Populate(&h, &registry)))
		defer app.RequireStart().RequireStop()
		err := h.Do(t.Context(), func(context.Context, *conn) error { drill.Break(t, registry, "x"); return nil })
		if state := h.Status().State; err != nil || state != deps.Down {
			t.Errorf("the call returned %v, and the dependency is %v", err, state)
		}
	})
}
