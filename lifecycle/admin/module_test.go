package admin_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

func TestServesStatusAndMetrics(t *testing.T) {
	url := urlOf(run(t, admin.Module(onLoopback), deps.Critical("db", patience/3, driverOf[int](passes))))
	wantParts(t, get(t, url+"/status"), `"phase": "serving"`, `"revision": "abc123"`, `"name": "db"`)
	wantParts(t, get(t, url+"/metrics"), "\nreadyfx_ready 1\n", "\ngo_goroutines ", "\nprocess_start_time_seconds ")
}

// jam blocks its callers until it is released.
type jam struct{ reached, released chan struct{} }

func newJam() jam { return jam{make(chan struct{}, 1), make(chan struct{})} }

func (j jam) block(context.Context) error {
	select {
	case j.reached <- struct{}{}:
	default:
	}
	<-j.released
	return nil
}

// during calls look while action is stuck in the jam.
func (j jam) during(t *testing.T, action func(context.Context) error, look func()) {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- action(context.Background()) }()
	select {
	case <-j.reached:
	case err := <-done:
		t.Fatalf("it was never stuck, and returned %v", err)
	}
	look()
	close(j.released)
	must(t, <-done)
}

func hook(h fx.Hook) fx.Option { return fx.Invoke(func(lc fx.Lifecycle) { lc.Append(h) }) }

func wantClosed(t *testing.T, h *admin.Handler) {
	t.Helper()
	if conn, err := net.Dial("tcp", h.Addr().String()); err == nil {
		conn.Close()
		t.Error("the admin port is still open")
	}
}

func TestExplainsAStuckStart(t *testing.T) {
	for reason, stuck := range map[string]func(jam) fx.Option{
		`critical dependency \"db\" has not answered`: func(j jam) fx.Option { return deps.Critical("db", patience, driverOf[int](j.block)) },
		"is still running":                            func(j jam) fx.Option { return hook(fx.Hook{OnStart: j.block}) },
		`critical dependency \"eager\" has not answered`: func(j jam) fx.Option {
			return fx.Options(deps.Critical("eager", patience, driverOf[int](j.block), deps.Eager()), fx.Invoke(func(*client[int]) {}))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			var handler *admin.Handler
			var app *fx.App
			j := newJam()
			j.during(t, func(ctx context.Context) error {
				app = newApp(admin.Module(onLoopback), fx.Populate(&handler), stuck(j))
				return app.Start(ctx)
			}, func() {
				await(t, func() bool { return handler.Addr() != nil }) // an Eager check begins before the wait for it
				wantParts(t, get(t, urlOf(handler)+"/status"), `"phase": "starting"`, reason, `"held_readiness": true`)
				wantParts(t, get(t, urlOf(handler)+"/metrics"), "\nreadyfx_ready 0\n", "\nreadyfx_time_to_ready_seconds 0\n")
				wantParts(t, get(t, urlOf(handler)), "Starting", "holds readiness")
			})
			must(t, app.Stop(t.Context()))
		})
	}
}

func TestOpensForAnEagerDependencyInAnEarlierModule(t *testing.T) {
	var handler *admin.Handler
	var app *fx.App
	j := newJam()
	j.during(t, func(ctx context.Context) error {
		app = newApp(
			fx.Module("test", fx.Populate(&handler)),
			fx.Module("store", deps.Critical("db", patience, driverOf[int](j.block), deps.Eager()), fx.Invoke(func(*client[int]) {})),
			admin.Module(onLoopback))
		return app.Start(ctx)
	}, func() {
		await(t, func() bool { return handler.Addr() != nil })
		wantParts(t, get(t, urlOf(handler)+"/status"), "has not answered")
	})
	must(t, app.Stop(t.Context()))
}

func TestAnswersThroughAStuckStop(t *testing.T) {
	for name, stuck := range map[string]func(jam) fx.Option{
		"OnStop": func(j jam) fx.Option { return hook(fx.Hook{OnStop: j.block}) },
		"Close": func(j jam) fx.Option {
			driver := driverOf[int](passes)
			driver.Close = func(ctx context.Context, _ *client[int]) error { return j.block(ctx) }
			return deps.Critical("db", patience, driver)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var handler *admin.Handler
			j := newJam()
			app := newApp(stuck(j), admin.Module(onLoopback), fx.Populate(&handler))
			must(t, app.Start(t.Context()))
			j.during(t, app.Stop, func() {
				wantParts(t, get(t, urlOf(handler)+"/status"), `"phase": "draining"`, "the service is stopping")
				culprit := map[string]string{"OnStop": "OnStop hook admin_test.jam.block", "Close": `dependency \"db\" is still closing`}
				wantParts(t, get(t, urlOf(handler)+"/status"), culprit[name])
				wantParts(t, get(t, urlOf(handler)+"/metrics"), `readyfx_phase{phase="draining"} 1`)
				wantParts(t, get(t, urlOf(handler)), "Stopping")
			})
			wantClosed(t, handler)
		})
	}
}

// jammedLog blocks on the line that says a dependency is up.
type jammedLog struct{ jam }

func (l jammedLog) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "dependency is up") {
		return len(line), l.block(context.Background())
	}
	return len(line), nil
}

func TestAnswersWhileTheLogIsBlocked(t *testing.T) {
	var handler *admin.Handler
	j := newJam()
	app := newApp(admin.Module(onLoopback), fx.Populate(&handler), deps.Critical("db", patience, driverOf[int](passes)),
		fx.Replace(slog.New(slog.NewTextHandler(jammedLog{j}, nil))))
	j.during(t, app.Start, func() {
		await(t, func() bool { return statusAt(t, urlOf(handler)).Ready })
		wantParts(t, get(t, urlOf(handler)+"/status"), `"state": "up"`)
	})
	must(t, app.Stop(t.Context()))
}

func TestAMuteClientDoesNotHoldTheStop(t *testing.T) {
	var handler *admin.Handler
	app := newApp(admin.Module(onLoopback), fx.Populate(&handler))
	must(t, app.Start(t.Context()))
	conn, err := net.Dial("tcp", handler.Addr().String())
	must(t, err)
	defer conn.Close()
	get(t, urlOf(handler)) // so the silent one has been accepted
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()
	must(t, app.Stop(ctx))
	must(t, conn.SetReadDeadline(time.Now().Add(4*time.Second)))
	if _, err := conn.Read(make([]byte, 1)); err == nil || strings.Contains(err.Error(), "timeout") {
		t.Errorf("the connection is still open: %v", err)
	}
}

func TestAFailureClosesThePort(t *testing.T) {
	errBroken := errors.New("broken")
	var handler *admin.Handler
	// The port opens inside fx.New only if there is something to wait for.
	onceOpen := func(context.Context) error {
		if handler.Addr() == nil {
			return errors.New("the port is not open yet")
		}
		return nil
	}
	for name, failing := range map[string]fx.Option{
		"start":  hook(fx.Hook{OnStart: func(context.Context) error { return errBroken }}),
		"fx.New": fx.Options(deps.Critical("db", patience, driverOf[int](onceOpen), deps.Eager()), fx.Invoke(func(*client[int]) error { return errBroken })),
	} {
		t.Run(name, func(t *testing.T) {
			if err := newApp(admin.Module(onLoopback), fx.Module("first", fx.Populate(&handler)), failing).Start(t.Context()); !errors.Is(err, errBroken) {
				t.Fatalf("got %v", err)
			}
			wantClosed(t, handler)
		})
	}
}

func TestConfigComesFromTheGraph(t *testing.T) {
	type settings struct{ addr string }
	get(t, urlOf(run(t, fx.Supply(settings{onLoopback.Addr}), admin.ModuleFrom(func(s settings) admin.Config { return admin.Config{Addr: s.addr} }))))
	get(t, urlOf(run(t, admin.Module(admin.Config{Addr: "no address"}), fx.Replace(onLoopback))))
	if addr := run(t, admin.Module(admin.Config{})).Addr(); addr != nil {
		t.Errorf("an empty Addr listens on %v", addr)
	}
}

func TestMisuseNamesTheRemedy(t *testing.T) {
	taken := run(t, admin.Module(onLoopback)).Addr().String()
	for want, app := range map[string]*fx.App{
		"add lifecycle.Module":        fx.New(fx.NopLogger, admin.Module(onLoopback)),
		"got a nil function":          newApp(admin.ModuleFrom[int](nil)),
		`admin.Config.Addr "9090"`:    newApp(admin.Module(admin.Config{Addr: "9090"})),
		`admin.Config.Addr "` + taken: newApp(admin.Module(admin.Config{Addr: taken})),
	} {
		if err := app.Start(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
