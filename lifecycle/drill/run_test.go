package drill_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"github.com/open-feature/go-sdk/openfeature/memprovider"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/admin"
	"github.com/readyfx/readyfx/lifecycle/drill"
	"github.com/readyfx/readyfx/lifecycle/grpchealth"
)

// wantScenes runs a drill, and holds it to the scenes in which the service ran.
func wantScenes(t *testing.T, app func() fx.Option, want []string, opts ...drill.Option) {
	t.Helper()
	var got []string
	drill.Run(t, app, append(opts, drill.Check(func(_ *testing.T, s drill.Scene) {
		got = append(got, strings.Join(s.Faulted, "+")+" "+s.Fault.String())
	}))...)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("scenes:\n got %q\nwant %q", got, want)
	}
}

// scenes lists those of the critical and optional names, which come sorted.
func scenes(critical, optional string) (list []string) {
	for name := range strings.FieldsSeq(critical) {
		list = append(list, name+" dying")
	}
	names := strings.Fields(optional)
	if len(names) > 1 {
		names = append(names, strings.Join(names, "+"))
	}
	for _, name := range names {
		list = append(list, name+" refusing", name+" hanging", name+" panicking", name+" dying")
	}
	return list
}

func everyKind(s *server) fx.Option {
	named := deps.Named()
	return fx.Options(
		lifecycle.Module(lifecycle.Config{}),
		fx.Supply(s),
		deps.Critical("new", time.Minute, s.lazy(), deps.FailsReadiness()),
		deps.Critical("dial", time.Minute, s.dialled(), deps.After("new")),
		deps.Critical("eager", time.Minute, deps.From((*server).lazy), named, deps.Eager(), deps.After("new")),
		deps.Critical("provided", time.Minute, provided(), named),
		fx.Provide(fx.Annotated{Name: "provided", Target: func() *conn { return &conn{s} }}),
		deps.Optional("first", deps.From((*server).dialled), named, deps.After("dial")),
		deps.Optional("second", s.lazy(), named, deps.After("first")),
		deps.Optional("unused", deps.Driver[int]{Off: true}),
		deps.Refreshed("value", 1, func(context.Context) (int, error) { return 2, s.answer() }),
		fx.Invoke(func(r *deps.Registry, _ *conn) error {
			_, errCritical := deps.AddCritical(r, "added", time.Minute, s.dialled(), deps.Eager())
			_, errOptional := deps.AddOptional(r, "extra", s.lazy())
			return errors.Join(errCritical, errOptional)
		}),
	)
}

func TestEveryKindOfDeclaration(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]*server{"with servers": {}, "without": {absent: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var registry *deps.Registry
			wantScenes(t, func() fx.Option { return fx.Options(everyKind(s), fx.Populate(&registry)) },
				scenes("added dial eager new provided", "extra first second value"),
				drill.Check(func(t *testing.T, scene drill.Scene) {
					for _, status := range registry.Snapshot() {
						heldBack := status.Name == "second" && scene.Faulted[0] == "first" && scene.Fault != drill.Dying
						wantUp := !slices.Contains(scene.Faulted, status.Name) && !heldBack && status.Name != "unused"
						if (status.State == deps.Up) != wantUp {
							t.Errorf("%s is %v", status.Name, status.State)
						}
					}
					if scene.URL != "" {
						t.Errorf("URL is %q with no Addr", scene.URL)
					}
				}))
			if opened, closed := s.opened.Load(), s.closed.Load(); opened == 0 || opened != closed {
				t.Errorf("opened %d clients and closed %d", opened, closed)
			}
		})
	}
}

func TestEagerDialAndReplacedClients(t *testing.T) {
	t.Parallel()
	stub := &conn{new(server)}
	wantScenes(t, func() fx.Option {
		return fx.Options(lifecycle.Module(lifecycle.Config{}),
			deps.Critical("eager", time.Minute, new(server).dialled(), deps.Eager()),
			deps.Critical("replaced", time.Minute, (&server{absent: true}).lazy()), fx.Replace(stub),
			fx.Invoke(func(b *broker, c *conn) error { return errors.Join(b.server.answer(), c.server.answer()) }))
	}, scenes("eager replaced", ""))
}

func TestFallbacksRun(t *testing.T) {
	t.Parallel()
	cfg := flags.Config{
		Pins: []byte(`{"version": 1, "flags": {"source": {"value": "pin"}}}`), Domain: t.Name(), Timeout: time.Minute,
		Provider: func(context.Context) (openfeature.FeatureProvider, error) {
			return memprovider.NewInMemoryProvider(map[string]memprovider.InMemoryFlag{
				"source": {State: memprovider.Enabled, DefaultVariant: "on", Variants: map[string]any{"on": "live"}},
			}), nil
		},
	}
	route := func(db *deps.Handle[*conn], events *deps.Handle[*broker], client *openfeature.Client) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, ping(r.Context(), db) == nil, ping(r.Context(), events) == nil, " ",
				client.String(r.Context(), "source", "default", openfeature.EvaluationContext{}))
		}
	}
	wantScenes(t, func() fx.Option {
		return service(flags.Module(cfg), fx.Provide(route), lifecycle.Serve[http.HandlerFunc]())
	}, scenes("db", "events flags"), drill.Check(func(t *testing.T, s drill.Scene) {
		want := map[string]string{
			"db": "200 false true live", "events": "200 true false live", "flags": "200 true true pin", "events+flags": "200 true false pin",
		}[strings.Join(s.Faulted, "+")]
		if got := get(t, http.DefaultClient, s.URL); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}))
}

func TestADialWithNoServerIsUpAndRefusesCalls(t *testing.T) {
	t.Parallel()
	absent := &server{absent: true}
	var events *deps.Handle[*broker]
	wantScenes(t, func() fx.Option {
		return fx.Options(lifecycle.Module(lifecycle.Config{}), fx.Populate(&events),
			flags.Module(flags.Config{Pins: []byte(`{"version": 1, "flags": {}}`), Domain: t.Name()}),
			deps.Critical("db", time.Minute, new(server).lazy()), deps.Optional("events", absent.dialled()))
	}, scenes("db", "events"), drill.Check(func(t *testing.T, _ drill.Scene) {
		if err := ping(t.Context(), events); !errors.Is(err, deps.ErrUnavailable) {
			t.Errorf("call: got %v, want a refusal", err)
		}
	}))
	if hits := absent.hits.Load(); hits != 1 {
		t.Errorf("the absent server was tried %d times, want once", hits)
	}
}

func TestPortsAreFreeOnesWhateverTheConfig(t *testing.T) {
	t.Parallel()
	taken := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(taken.Close)
	addr := taken.Listener.Addr().String()
	cfg := lifecycle.Config{Addr: addr, DrainDelay: time.Hour, ReadyPath: "/up", Server: func(s *http.Server) { s.TLSConfig = taken.TLS.Clone() }}
	for name, wiring := range map[string]fx.Option{
		"ModuleFrom": fx.Options(fx.Supply(&cfg), lifecycle.ModuleFrom(func(c *lifecycle.Config) lifecycle.Config { return *c })),
		"Replace":    fx.Options(lifecycle.Module(lifecycle.Config{}), fx.Replace(cfg)),
		"Decorate":   fx.Options(lifecycle.Module(lifecycle.Config{}), fx.Decorate(func(lifecycle.Config) lifecycle.Config { return cfg })),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var status *admin.Handler
			var health *grpchealth.Port
			wantScenes(t, func() fx.Option {
				return fx.Options(wiring, deps.Critical("db", time.Minute, new(server).lazy()), fx.StopTimeout(2*time.Hour),
					admin.Module(admin.Config{Addr: addr}), grpchealth.Module(grpchealth.Config{Addr: addr}), fx.Populate(&status, &health))
			}, scenes("db", ""), drill.Check(func(t *testing.T, s drill.Scene) {
				if got := get(t, taken.Client(), s.URL+"/up"); got != "200 OK" {
					t.Errorf("readiness: %s", got)
				}
				if got := get(t, http.DefaultClient, "http://"+status.Addr().String()+"/status"); !strings.Contains(got, "broken by the test") {
					t.Errorf("the status lacks the fault: %s", got)
				}
				if !health.Addr().(*net.TCPAddr).IP.IsLoopback() {
					t.Errorf("the health port is on %v", health.Addr())
				}
			}))
		})
	}
}

func TestWaitingInTheBackgroundOrBrieflyPasses(t *testing.T) {
	t.Parallel()
	worker := func(lc fx.Lifecycle, s *lifecycle.Service, db *deps.Handle[*conn], events *deps.Handle[*broker]) {
		var running sync.WaitGroup
		lc.Append(fx.StartStopHook(func(ctx context.Context) error {
			running.Go(func() { _ = events.Wait(ctx) })
			running.Go(func() {
				_ = events.Run(ctx, func(ctx, _ context.Context, _ *broker) error {
					heartbeat := s.Heartbeat("consumer", time.Minute)
					defer heartbeat.Stop()
					for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
						heartbeat.Beat()
					}
					return nil
				})
			})
			brief, cancel := context.WithTimeout(ctx, 400*time.Millisecond)
			defer cancel()
			_ = events.Wait(brief)
			return ping(ctx, db)
		}, running.Wait))
	}
	wantScenes(t, func() fx.Option {
		return fx.Options(lifecycle.Module(lifecycle.Config{}), fx.Invoke(worker),
			deps.Critical("db", time.Minute, new(server).lazy()), deps.Optional("events", new(server).dialled()))
	}, scenes("db", "events"))
}

func TestASlowHookThatAnnouncesItselfPasses(t *testing.T) {
	t.Parallel()
	var migrate sync.Once
	hook := func(lc fx.Lifecycle, events *deps.Handle[*broker]) {
		lc.Append(fx.StartHook(func(ctx context.Context) {
			_ = ping(ctx, events)
			migrate.Do(func() { time.Sleep(2200 * time.Millisecond) })
			_ = ping(ctx, events)
		}))
	}
	wantScenes(t, func() fx.Option {
		return fx.Options(lifecycle.Module(lifecycle.Config{}), deps.Optional("events", (&server{absent: true}).dialled()), fx.Invoke(hook))
	}, scenes("", "events"))
}

// docs/testing.md gives the time that this takes.
func TestTenDependencies(t *testing.T) {
	t.Parallel()
	wantScenes(t, func() fx.Option {
		options := []fx.Option{lifecycle.Module(lifecycle.Config{Addr: "127.0.0.1:0"})}
		for _, name := range strings.Fields("a b c") {
			options = append(options, deps.Critical(name, time.Minute, (&server{absent: true}).lazy(), deps.Named()))
		}
		for _, name := range strings.Fields("d e f g h i j") {
			options = append(options, deps.Optional(name, (&server{absent: true}).dialled(), deps.Named()))
		}
		return fx.Options(options...)
	}, scenes("a b c", "d e f g h i j"))
}

func TestExampleOfRun(t *testing.T) {
	t.Parallel()
	testDrill(t)
}

func TestALoopThatBeatsOnFailedRoundsPasses(t *testing.T) {
	t.Parallel()
	const brisk = 10 * time.Millisecond
	for name, loop := range map[string]struct{ within, pause, backoff time.Duration }{
		"short limit": {2 * time.Second, brisk, brisk},
		"backs off":   {time.Minute, brisk, 3 * time.Second},
		"long limit":  {time.Hour, brisk, brisk},
		"slow loop":   {time.Hour, 20 * time.Minute, 20 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			poll := looping(loop.within, func(heartbeat *lifecycle.Heartbeat, db *deps.Handle[*conn]) time.Duration {
				heartbeat.Beat()
				if ping(context.Background(), db) != nil {
					return loop.backoff
				}
				return loop.pause
			})
			wantScenes(t, func() fx.Option { return service(poll) }, scenes("db", "events"))
		})
	}
}
